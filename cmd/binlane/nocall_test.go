package main

import (
	"strings"
	"testing"

	"github.com/binlane/binlane/internal/dev/bank"
	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

func TestOnlyACommittedMoveCausesACall(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{source: "existing: exclude", bank: firstCalls("3", bank.Reject())})
	s.insert("PREPARATION", 7)
	s.serve("run")

	s.insert("DELAY", 7)
	s.exec("BEGIN; UPDATE {table} SET status = 'PREPARATION' WHERE id = 2; ROLLBACK")
	s.exec("XA START '{name}'; UPDATE {table} SET status = 'PREPARATION' WHERE id = 2; XA END '{name}'; XA PREPARE '{name}'; XA ROLLBACK '{name}'")

	// A record for a change to this rejected row would start it again.
	s.insert("PREPARATION", 7)
	s.awaitEntries("3", "rejected")
	s.exec("UPDATE {table} SET amount = amount + 1 WHERE status = 'PREPARATION'")

	s.drain(7)
	for id, entries := range map[string]string{"1": "excluded", "2": "", "3": "rejected"} {
		s.awaitEntries(id, entries)
	}
	s.wantCalls("1", 0)
	s.wantCalls("2", 0)
	s.wantCalls("3", 1)
}

func TestTheRowDecidesWhenItsTurnComes(t *testing.T) {
	t.Parallel()
	for name, sections := range map[string][]string{"read-only": nil, "with marks": {withMarks}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := newGate(t)
			s := newScene(t, setting{bank: g.holding("1", bank.Pay()), sections: sections})
			s.serve("run")
			s.insert("PREPARATION", 7, 7, 7, 7, 7)
			s.awaitCall("1")
			s.awaitEntries("5", "waiting")

			s.move("2", "CANCELLED")
			s.exec("DELETE FROM {table} WHERE id = 3; UPDATE {table} SET amount = 99 WHERE id = 4")
			s.exec("UPDATE {table} SET user_id = 8 WHERE id = 5")
			s.awaitCall("5") // user 8 does not wait for user 7
			g.open()

			s.expect(7, "1", "4")
			s.expect(8, "5")
			s.drain(7, 8)
			s.wantCalls("2", 0)
			s.wantCalls("3", 0)
			call := s.wantCalls("4", 1)[0]
			if want := `{"transfer_id":"4","user_id":"7","fields":{"amount":"99.00","account_no":"` + account + `"}}`; call.Body != want || call.Key != s.name+":4:1" {
				t.Errorf("the call has key %s and body %s, want the row as it is now: %s", call.Key, call.Body, want)
			}
			if status := s.status("2"); status != "CANCELLED" {
				t.Errorf("the cancelled row is %s", status)
			}
		})
	}
}

func TestARowCheckThatWaitedForTheLedgerIsMadeAgain(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{})
	s.serve("run")
	s.drain(7)
	stalled := s.begin("UPDATE {name}_state.partitions SET fence = fence") // as a command's edit
	id := s.insert("PREPARATION", 8)[0]
	s.awaitQuery("SELECT COUNT(*) > 0 FROM information_schema.processlist WHERE user = '{name}' AND info LIKE '%UPDATE partitions SET fence%' AND time >= 2", "1")
	s.move(id, "CANCELLED")
	must(t, stalled.Rollback())
	s.drain(8)
	s.wantCalls(id, 0)
}

// Semi-synchronous replication without a replica holds a commit between the binlog and the table.
func TestAMoveThatIsLoggedButNotYetVisibleIsPaid(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{
		mysql:    stacktest.OwnMySQL(t, stack.MySQLOptions{Flags: []string{"--plugin-load-add=semisync_source.so"}}),
		stateDSN: stacktest.MySQL(t).DSN(),
	})
	s.serve("run")
	s.book("DELAY", 7)
	s.exec("SET GLOBAL rpl_semi_sync_source_timeout = 600000, GLOBAL rpl_semi_sync_source_enabled = ON")
	committed := make(chan error)
	go func() {
		_, err := s.db.Exec(s.sql("UPDATE {table} SET status = 'PREPARATION'"))
		committed <- err
	}()
	stacktest.Eventually(t, "the row check", func() bool {
		entries := ask[listResult](s, "list")
		return len(entries) == 1 && entries[0].Reason != ""
	})
	if status := s.status("1"); status != "DELAY" {
		t.Errorf("a plain read sees %s, so the test shows nothing", status)
	}
	s.exec("SET GLOBAL rpl_semi_sync_source_enabled = OFF")
	if err := <-committed; err != nil {
		t.Fatal(err)
	}
	if entry := ask[listResult](s, "list")[0]; strings.Contains(entry.Reason, "left") {
		t.Fatalf("the transfer was dropped: %s", entry.Reason)
	}
	s.awaitPaid()
}

func TestARowWithoutAUserHoldsUpNobody(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{})
	p := s.serve("run")
	s.exec("INSERT INTO {table} (id, status) VALUES (100, 'PREPARATION')")
	s.awaitLog(p, "no usable user")
	s.drain(spread(6, 6)...)

	s.exec("UPDATE {table} SET user_id = 7 WHERE id = 100")
	s.expect(7, "100")
	s.awaitPaid()
}
