package main

import (
	"testing"

	"github.com/binlane/binlane/internal/dev/bank"
)

func eachWriteback(t *testing.T, test func(t *testing.T, sections []string)) {
	t.Parallel()
	for name, writeback := range map[string]string{"with marks": withMarks, "without marks": withoutMarks} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, []string{writeback})
		})
	}
}

func TestARejectionIsWrittenBackAndRetryStartsAnew(t *testing.T) {
	eachWriteback(t, func(t *testing.T, sections []string) {
		s := newScene(t, setting{bank: firstCalls("1", bank.Reject(), bank.Reject()), sections: sections})
		s.serve("run")
		s.insert("PREPARATION", 7)
		s.drain(7)
		s.awaitRejected("1")

		// The retry enters one entry and its move another, but they bring one call.
		wantWords(t, s.command(0, "retry", "1").Output(), "will be sent")
		s.awaitEntries("1", "rejected,rejected,skipped")
		s.awaitRejected("1")
		s.wantCalls("1", 2)

		s.move("1", "PREPARATION")
		s.expect(7, "1")
		s.drain(7)
		s.awaitStatus("1", "DONE")
		if key := s.wantCalls("1", 3)[2].Key; key != s.name+":1:3" {
			t.Errorf("the third attempt has key %s", key)
		}
	})
}

func TestALateRejectionIsNotWrittenOverANewMove(t *testing.T) {
	eachWriteback(t, func(t *testing.T, sections []string) {
		g, again := newGate(t), newGate(t)
		s := newScene(t, setting{sections: sections, bank: bank.Options{Decide: func(call bank.Call) bank.Action {
			if call.TransferID == "1" && call.Number == 1 {
				<-g.Done()
				return bank.Reject()
			}
			<-again.Done()
			return bank.Pay()
		}}})
		relay := s.serve("relay")
		s.serve("consume")
		s.book("PREPARATION", 7)
		s.awaitCall("1")

		s.stop(relay) // so that the ledger has the rejection before it has the new move
		s.move("1", "DELAY")
		s.move("1", "PREPARATION")
		g.open()
		s.awaitEntries("1", "rejected")
		s.serve("relay")
		s.awaitQuery("SELECT COUNT(*) FROM {name}_state.entries WHERE chore = 'write_refusal'", "0")
		if status := s.status("1"); status == "FAILED" {
			t.Fatal("the rejection was written over the new move")
		}
		again.open()
		s.drain(7)
		s.awaitStatus("1", "DONE")
	})
}

func TestASucceededTransferNeverStartsAgain(t *testing.T) {
	eachWriteback(t, func(t *testing.T, sections []string) {
		s := newScene(t, setting{sections: sections})
		s.serve("run")
		s.drain(7)
		s.awaitStatus("1", "DONE")
		s.move("1", "PREPARATION")
		s.drain(7)
		s.awaitEntries("1", "succeeded,skipped")
	})
}

func TestTheClaimedMarkIsCommittedBeforeTheCall(t *testing.T) {
	t.Parallel()
	g := newGate(t)
	s := newScene(t, setting{bank: g.holding("1", bank.Pay()), sections: []string{withMarks}})
	s.serve("run")
	s.book("PREPARATION", 7)
	s.awaitCall("1")
	if status := s.status("1"); status != "PROCESSING" {
		t.Errorf("during the call the row is %s", status)
	}
	// The row's lock does not last for the call, though a step may still hold it as the call begins.
	s.awaitQuery("SELECT COUNT(*) FROM {table} WHERE id = 1 FOR UPDATE SKIP LOCKED", "1")
	s.move("1", "REVIEW")
	g.open()
	s.awaitStatus(s.book("PREPARATION", 7)[0], "DONE")
	if status := s.status("1"); status != "REVIEW" {
		t.Errorf("the application's status was overwritten with %s", status)
	}
}

func TestAWriteThatWaitsForALockStopsNoOtherUser(t *testing.T) {
	eachWriteback(t, func(t *testing.T, sections []string) {
		s := newScene(t, setting{sections: sections})
		s.exec("CREATE TABLE {name}.totals (user_id BIGINT PRIMARY KEY, changes INT); INSERT INTO {name}.totals VALUES (7, 0), (8, 0), (9, 0)")
		s.exec("CREATE TRIGGER {name}.total AFTER UPDATE ON {table} FOR EACH ROW UPDATE {name}.totals SET changes = changes + 1 WHERE user_id = NEW.user_id")
		p := s.serve("run")
		application := s.begin("SELECT 1 FROM {name}.totals WHERE user_id = 7 FOR UPDATE")

		ids := s.book("PREPARATION", 7, 8, 9, 8, 9)
		for _, id := range ids[1:] {
			s.awaitStatus(id, "DONE")
		}
		s.awaitLog(p, "another transaction holds")
		must(t, application.Rollback())
		s.awaitStatus(ids[0], "DONE")
		s.awaitPaid()
	})
}

// awaitRejected waits until the row has the rejected status, and the ledger knows that.
func (s *scene) awaitRejected(id string) {
	s.t.Helper()
	s.awaitStatus(id, "FAILED")
	s.awaitQuery("SELECT COUNT(*) FROM {name}_state.entries WHERE chore = 'write_refusal'", "0")
}
