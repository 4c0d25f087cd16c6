package main

import (
	"fmt"
	"testing"

	"github.com/binlane/binlane/internal/dev/bank"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/transfer"
)

// changes runs a statement of the application's, and reports whether it changed a row.
func (s *scene) changes(statement string) bool {
	s.t.Helper()
	result, err := s.db.Exec(s.sql(statement))
	must(s.t, err)
	count, err := result.RowsAffected()
	must(s.t, err)
	return count > 0
}

// awaitListed waits until binlane list shows the transfer's latest entry in the state.
func (s *scene) awaitListed(id string, state transfer.State) {
	s.t.Helper()
	stacktest.Eventually(s.t, "transfer "+id+" to be "+string(state), func() bool {
		latest := ask[listResult](s, "list", "--transfer", id, "--newest", "--limit", "1")
		return len(latest) == 1 && latest[0].State == state
	})
}

func TestEachWriteRaisesTheVersionSoThatAStaleWriteFails(t *testing.T) {
	t.Parallel()
	gate := newGate(t)
	s := newScene(t, setting{source: "columns: {version: version}", sections: []string{withMarks, withSchedule}, bank: gate.holding("1", bank.Reject())})
	s.exec("ALTER TABLE {table} ADD version INT NOT NULL DEFAULT 0")
	stale := func(version int, status string) {
		t.Helper()
		if s.changes(fmt.Sprintf("UPDATE {table} SET status = '%s', version = version + 1 WHERE id = 1 AND version = %d", status, version)) {
			t.Fatalf("a write of %s by version %d succeeded", status, version)
		}
	}
	s.serve("run")
	s.insert("DELAY", 7)
	s.awaitCall("1")
	stale(0, "CANCELLED") // loaded before the scheduler's move
	stale(1, "CANCELLED") // before the claim
	if s.changes("UPDATE {table} SET status = 'CANCELLED' WHERE id = 1 AND status = 'PREPARATION'") {
		t.Fatal("a cancellation by status succeeded during the call")
	}
	gate.open()
	s.awaitStatus("1", "FAILED")
	stale(2, "PROCESSING")

	stacktest.Eventually(t, "the retry to be taken", func() bool { return s.watch(s.program.Start("retry", "1")).ExitCode() == 0 })
	s.expect(7, "1")
	s.awaitPaid()
	s.awaitQuery("SELECT CONCAT(status, ' ', version) FROM {table}", "DONE 6")
}

func TestOnlyRowsThatMeetWhereArePaid(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{source: `where: "deleted = 0 AND approved = 1"`, sections: []string{withSchedule}, bank: firstCalls("5", bank.Reject())})
	s.exec("ALTER TABLE {table} ADD deleted BIT NOT NULL DEFAULT 0, ADD approved BOOLEAN NULL DEFAULT 1")
	s.exec(`INSERT INTO {table} (id, user_id, status, deleted, approved) VALUES
		(1, 7, 'PREPARATION', 0, NULL), (2, 7, 'DELAY', 1, 1), (3, 7, 'DELAY', 0, 0)`)
	s.app.LastID = 3
	s.serve("run", "--paused") // row 1 is no existing row
	s.insert("PREPARATION", 7, 7)
	s.exec("UPDATE {table} SET deleted = 1 WHERE id = 4")
	s.exec("INSERT INTO {table} (id, user_id, status, approved) VALUES (6, 7, 'PREPARATION', 0)")
	s.app.LastID = 6
	s.book("PREPARATION", 7)
	s.exec("UPDATE {table} SET approved = 1 WHERE id = 6") // which is its move, so it comes after 7
	s.expect(7, "6")
	s.awaitEntries("6", "waiting,waiting")
	s.command(0, "resume")
	s.awaitPaid()

	s.exec("UPDATE {table} SET approved = 0 WHERE id = 5; UPDATE {table} SET approved = 1 WHERE id = 5")
	if swept := ask[sweepResult](s, "sweep"); swept.Published != 0 {
		t.Errorf("the sweep: %+v", swept)
	}
	wantWords(t, s.command(0, "trace", "2").Output(), "does not meet source.where")
	s.command(0, "audit", "--ignore", "paid_still_triggered,refused_still_triggered")
	s.exec("UPDATE {table} SET approved = 1 WHERE id = 1")
	s.exec("UPDATE {table} SET approved = 1 WHERE id = 3")
	s.expect(7, "1", "3")
	s.awaitPaid()
	s.wantCalls("5", 1)
	if status := s.status("2"); status != "DELAY" {
		t.Errorf("the deleted row is in %s", status)
	}
}

func TestAColumnThatLooksLikeAVersionOrADeletionMustBeNamed(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{})
	s.exec("ALTER TABLE {table} ADD lockVersion INT, ADD deleted_at DATETIME NULL, ADD api_version INT")
	words := []string{"lockVersion", "source.columns.version", "deleted_at IS NULL in source.where", "api_version", "source.plain_columns"}
	wantWords(t, s.command(exitFailed, "check").Output(), words...)
	wantWords(t, s.command(exitFailed, "run", "--listen", "127.0.0.1:0").Log(), words...)

	s.source = "columns: {version: lockversion}, where: deleted_at IS NULL, plain_columns: [api_version]"
	s.configure()
	p := s.serve("run")
	s.exec("ALTER TABLE {table} ADD is_removed BOOLEAN NOT NULL DEFAULT 0")
	s.exec("INSERT INTO {table} (id, user_id, status, is_removed) VALUES (100, 7, 'PREPARATION', 1)")
	s.drain(8)
	s.awaitListed("100", transfer.StateHeld)
	s.awaitLog(p, "column is_removed looks like a soft-delete flag")
}

func TestAStartRefusesWhatCheckCallsWrong(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{})
	refused := func(words string) {
		t.Helper()
		wantWords(t, s.command(exitFailed, "run", "--listen", "127.0.0.1:0").Log(), words)
	}
	s.exec(`CREATE TABLE {name}.users (id BIGINT PRIMARY KEY);
		ALTER TABLE {table} ADD CONSTRAINT payer FOREIGN KEY (user_id) REFERENCES {name}.users (id) ON UPDATE CASCADE`)
	refused("leaves no trace in the binlog")
	s.exec("ALTER TABLE {table} DROP FOREIGN KEY payer")
	s.createTopicWith("cleanup.policy", "compact")
	refused("cleanup.policy is compact")

	s.exec("ALTER TABLE {table} ADD reference INT NOT NULL UNIQUE")
	s.configure("fields: [", "columns: {id: reference}, fields: [")
	wantWords(t, s.command(exitFailed, "check").Output(), "set source.columns.id to id")
	refused("set source.columns.id to id")
}
