package main

import (
	"fmt"
	"testing"

	"github.com/binlane/binlane/internal/dev/bank"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/transfer"
)

func TestANewRowWithAPaidIDIsHeldAndRetrySendsItUnderANewKey(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{sections: []string{withMarks, withSchedule}})
	p := s.serve("run")
	s.drain(1, 2, 3, 4, 5, 6, 7)
	s.awaitQuery("SELECT COUNT(*) FROM {table} WHERE status = 'DONE'", "7")

	// The same row is never sent again, and holds nobody up.
	s.move("7", "DELAY")
	s.awaitListed("7", transfer.StateSkipped)
	wantWords(t, s.command(exitFailed, "retry", "7").Log(), "has succeeded")

	// Where the user stays, only the binlog can tell.
	s.command(0, "pause")
	s.exec("DELETE FROM {table} WHERE id = 1; INSERT INTO {table} (id, user_id, status, execute_at) VALUES (1, 1, 'DELAY', NOW() + INTERVAL 1 DAY)")
	s.awaitRelay()
	wantWords(t, s.command(0, "trace", "1").Output(), "is not paid yet", "the id of an earlier transfer")
	s.command(0, "resume")
	s.exec("UPDATE {table} SET execute_at = NOW() WHERE id = 1")
	s.exec("UPDATE {table} SET id = 102 WHERE id = 2; INSERT INTO {table} (id, user_id, status) VALUES (2, 2, 'DELAY')")
	s.exec("REPLACE INTO {table} (id, user_id, status) VALUES (3, 13, 'PREPARATION')")
	s.unlogged("DELETE FROM {table} WHERE id = 4; INSERT INTO {table} (id, user_id, status, amount) VALUES (4, 4, 'PREPARATION', 1)")
	s.command(0, "sweep")
	s.awaitHeld(4)
	wantWords(t, s.command(exitFailed, "retry", "--state", "held").Output(), "retry it by its id")
	wantWords(t, s.command(0, "retry", "1", "2", "3", "4").Output(), "an earlier transfer had this id")
	s.awaitQuery("SELECT COUNT(*) FROM {table} WHERE status = 'DONE' AND id < 5", "4")

	s.stop(p)
	s.exec("TRUNCATE {table}; INSERT INTO {table} (id, user_id, status) VALUES (5, 15, 'PREPARATION'), (6, 6, 'DELAY')")
	s.serve("run")
	s.awaitHeld(2)
	wantWords(t, s.command(0, "trace", "5").Output(), "is not paid yet", "binlane retry 5")
	s.wantCalls("5", 1)
	s.command(0, "retry", "5", "6")
	s.awaitQuery("SELECT COUNT(*) FROM {table} WHERE status = 'DONE'", "2")
	for id := range 6 {
		if calls := s.wantCalls(fmt.Sprint(id+1), 2); calls[1].Key != fmt.Sprintf("%s:%d:2", s.name, id+1) {
			t.Errorf("the new row %d was sent under the key %s", id+1, calls[1].Key)
		}
	}
	s.wantCalls("7", 1)
	s.command(0, "audit", "--ignore", "paid_row_gone,moved_after_success")
}

func TestARowThatTakesTheIDOfACallInFlightDoesNotGetItsOutcome(t *testing.T) {
	t.Parallel()
	for name, replace := range map[string]string{
		"the values tell": "REPLACE INTO {table} (id, user_id, status, amount) VALUES (1, 8, 'PREPARATION', 77)",
		"the log tells":   "TRUNCATE {table}; INSERT INTO {table} (id, user_id, status) VALUES (1, 7, 'PREPARATION')",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			gate := newGate(t)
			s := newScene(t, setting{sections: []string{withMarks}, bank: gate.holding("1", bank.Action{})})
			relay := s.serve("relay")
			s.serve("consume")
			s.insert("PREPARATION", 7)
			s.awaitCall("1")
			s.stop(relay)
			s.exec(replace)
			gate.open()
			s.awaitEntries("1", "succeeded")
			s.serve("relay")
			s.awaitHeld(1)
			s.awaitQuery("SELECT COUNT(*) FROM {name}_state.entries WHERE chore = 'write_success'", "0")
			s.awaitStatus("1", "PREPARATION")
			s.command(0, "retry", "1")
			s.awaitStatus("1", "DONE")
			s.wantCalls("1", 2)
		})
	}
}

func (s *scene) awaitHeld(count int) {
	s.t.Helper()
	stacktest.Eventually(s.t, fmt.Sprint(count, " held transfers"), func() bool { return len(ask[listResult](s, "list", "--state", "held")) == count })
}
