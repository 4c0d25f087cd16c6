package main

import (
	"strings"
	"testing"

	"github.com/binlane/binlane/internal/dev/bank"
	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/report/status"
	"github.com/binlane/binlane/transfer"
)

// calledIDs returns the ids of all calls, with spaces between them.
func (s *scene) calledIDs() string {
	var ids []string
	for _, call := range s.bank.Calls() {
		ids = append(ids, call.TransferID)
	}
	return strings.Join(ids, " ")
}

func (s *scene) awaitRowsIn(status, count string) {
	s.t.Helper()
	s.awaitQuery("SELECT COUNT(*) FROM {table} WHERE status = '"+status+"'", count)
}

// refusedStart returns the log of a run that must not start.
func (s *scene) refusedStart() string {
	s.t.Helper()
	p := s.launch("run")
	s.awaitExit(p, exitFailed)
	return p.Log()
}

func TestATableWithAKeyOfSeveralColumns(t *testing.T) {
	t.Parallel()
	const first, second, booked, refused, unseen = "2027-01-02/a%2Fb/17", "2027-01-03/a%2Fb/17", "2027-01-03/50%25/1", "2027-01-04/x/1", "2027-01-05/x/1"
	s := newScene(t, setting{
		source: "columns: {id: [trade_date, shop, id]}, existing: execute, computed: {twice: 2 * t.amount}", bank: firstCalls(refused, bank.Reject()),
		sections: []string{`writeback: {claimed: PROCESSING, succeeded: DONE, rejected: FAILED, set: {succeeded: {paid_as: "{id}"}}}`, withSchedule, "audit: {every: 1s}"},
	})
	s.exec("ALTER TABLE {table} ADD trade_date DATE NOT NULL, ADD shop VARCHAR(9) NOT NULL, ADD paid_as TEXT, DROP PRIMARY KEY, ADD PRIMARY KEY (trade_date, shop, id)")
	const insert = "INSERT INTO {table} (trade_date, shop, id, user_id, status) VALUES "
	s.exec(insert + "('2027-01-02', 'a/b', 17, 7, 'PREPARATION')")
	wantWords(t, s.command(0, "check").Output(), "[trade_date, shop, id] identifies a row")
	p := s.serve("run")
	s.exec(insert + "('2027-01-03', 'a/b', 17, 7, 'PREPARATION'), ('2027-01-03', '50%', 1, 7, 'DELAY')")
	s.awaitRowsIn("DONE", "3")
	s.exec(insert + "('2027-01-04', 'x', 1, 7, 'PREPARATION')")
	s.awaitRowsIn("FAILED", "1")
	s.command(0, "retry", "2027-01-04/x/01")
	s.awaitRowsIn("DONE", "4")

	s.unlogged(insert + "('2027-01-05', 'x', 1, 7, 'PREPARATION')")
	wantWords(t, s.command(exitFailed, "audit").Output(), "never_seen", unseen)
	s.command(0, "sweep")
	s.awaitRowsIn("DONE", "5")
	s.command(0, "audit")
	if got, want := s.calledIDs(), strings.Join([]string{first, second, booked, refused, refused, unseen}, " "); got != want {
		t.Errorf("the calls were for %s, want %s", got, want)
	}
	wantWords(t, s.wantCalls(first, 1)[0].Key, s.name+":"+first+":1")
	wantWords(t, s.command(0, "trace", booked).Output(), "was paid")
	wantWords(t, s.exported("1970-01-01", instant(), "--state", "succeeded", "--columns", "transfer_id"), refused, unseen)

	s.awaitQuery("SELECT paid_as FROM {table} WHERE shop = '50%'", booked)
	s.exec("UPDATE {table} SET status = 'FAILED' WHERE shop = 'x' AND trade_date = '2027-01-04'")
	s.watchStatus().await("the short audit's finding", func(r status.Report) bool { return r.Audit != nil && r.Audit.Found["paid_but_cancelled"] == 1 })

	// The binlog's removal is of the same id, so a row that takes it is held.
	s.exec("DELETE FROM {table} WHERE shop = '50%'; " + insert + "('2027-01-03', '50%', 1, 7, 'DELAY')")
	s.awaitListed(booked, transfer.StateHeld)

	s.stop(p)
	s.configure("[trade_date, shop, id]", "[shop, trade_date, id]")
	wantWords(t, s.refusedStart(), "set source.columns.id to [trade_date, shop, id]")
}

func TestATablePartitionedByMonth(t *testing.T) {
	t.Parallel()
	// On a shared server, another test's statement could have filled the archive, for all that the log shows.
	s := newScene(t, setting{mysql: stacktest.OwnMySQL(t, stack.MySQLOptions{}), source: "computed: {twice: 2 * t.amount}", sections: []string{withMarks, withSchedule}})
	s.exec(`ALTER TABLE {table} MODIFY id BIGINT NOT NULL AUTO_INCREMENT, ADD created_at DATETIME NOT NULL, DROP PRIMARY KEY, ADD PRIMARY KEY (id, created_at);
		ALTER TABLE {table} PARTITION BY RANGE COLUMNS (created_at) (PARTITION jan VALUES LESS THAN ('2027-02-01'), PARTITION feb VALUES LESS THAN ('2027-03-01'))`)
	const insert = "INSERT INTO {table} (id, created_at, user_id, status) VALUES "
	s.command(0, "check")
	s.serve("run")
	s.exec(insert + "(NULL, '2027-01-15', 7, 'PREPARATION'), (NULL, '2027-02-15', 7, 'DELAY')")
	s.awaitRowsIn("DONE", "2")

	// A transfer waits through a change of its partition, and through the month's maintenance.
	s.command(0, "pause")
	s.exec(insert + "(NULL, '2027-01-31', 7, 'PREPARATION')")
	s.exec(`ALTER TABLE {table} ADD PARTITION (PARTITION later VALUES LESS THAN (MAXVALUE));
		UPDATE {table} SET created_at = '2027-03-01' WHERE id = 3;
		ALTER TABLE {table} REORGANIZE PARTITION later INTO (PARTITION mar VALUES LESS THAN ('2027-04-01'), PARTITION later VALUES LESS THAN (MAXVALUE));
		CREATE TABLE {name}.archive LIKE {table};
		ALTER TABLE {name}.archive REMOVE PARTITIONING;
		ALTER TABLE {table} EXCHANGE PARTITION jan WITH TABLE {name}.archive;
		ALTER TABLE {table} DROP PARTITION jan`)
	s.exec(insert + "(NULL, '2027-04-15', 7, 'PREPARATION')")
	s.command(0, "resume")
	s.awaitRowsIn("DONE", "3")

	s.exec(insert + "(9, '2027-02-15', 8, 'PREPARATION'), (9, '2027-03-15', 8, 'PREPARATION')")
	s.awaitListed("9", transfer.StateHeld)
	wantWords(t, s.command(0, "trace", "9").Output(), "two rows have its id")
	wantWords(t, s.command(exitFailed, "retry", "9").Log(), "two rows have the same id")
	s.wantCalls("9", 0)
	s.exec("UPDATE {table} SET id = 10 WHERE id = 9 AND created_at = '2027-03-15'")
	s.command(0, "retry", "9")
	s.awaitRowsIn("DONE", "5")
	if got, want := s.calledIDs(), "1 2 3 4 9 10"; got != want {
		t.Errorf("the calls were for %s, want %s", got, want)
	}
}

func TestAnUnmarkedRowGetsItsOutcomeThoughAPartitionWasDroppedDuringItsCall(t *testing.T) {
	t.Parallel()
	gate := newGate(t)
	s := newScene(t, setting{sections: []string{withoutMarks}, bank: gate.holding("1", bank.Action{})})
	s.exec("ALTER TABLE {table} PARTITION BY RANGE (id) (PARTITION old VALUES LESS THAN (1), PARTITION new VALUES LESS THAN MAXVALUE)")
	s.serve("run")
	s.insert("PREPARATION", 7)
	s.awaitCall("1")
	s.exec("ALTER TABLE {table} DROP PARTITION old")
	gate.open()
	s.awaitStatus("1", "DONE")
}

func TestAUUIDBesideASurrogateKey(t *testing.T) {
	t.Parallel()
	const uuid = "123e4567-e89b-12d3-a456-426614174000"
	s := newScene(t, setting{source: "columns: {id: uuid}", sections: []string{withMarks, withSchedule}})
	s.exec("ALTER TABLE {table} MODIFY id BIGINT NOT NULL AUTO_INCREMENT, ADD uuid CHAR(36) NOT NULL UNIQUE")
	s.serve("run")
	s.exec("INSERT INTO {table} (uuid, user_id, status) VALUES (?, 7, 'DELAY')", uuid)
	s.awaitRowsIn("DONE", "1")
	s.wantCalls(uuid, 1)
}

func TestSeveralTriggerStatuses(t *testing.T) {
	t.Parallel()
	rejectFirst := bank.Options{Decide: func(call bank.Call) bank.Action {
		if call.TransferID >= "4" && call.Number == 1 {
			return bank.Reject()
		}
		return bank.Pay()
	}}
	// Nothing is written for a rejection, so the application asks again by a change from one trigger status to the other.
	s := newScene(t, setting{
		source: "trigger: [READY, RETRY], existing: execute", bank: rejectFirst,
		sections: []string{"writeback: {without_claim: true, succeeded: DONE}", withSchedule},
	})
	s.insert("RETRY", 1)
	wantWords(t, s.command(0, "check").Output(), "rows already in READY or RETRY: 1")
	s.serve("run")
	s.insert("RETRY", 2)
	s.insert("DELAY", 3)
	s.awaitRowsIn("DONE", "3")
	s.insert("READY", 4)
	s.awaitListed("4", transfer.StateRejected)
	s.move("4", "ready") // to MySQL that is the same status
	s.move("4", "RETRY")
	s.awaitStatus("4", "DONE")
	s.awaitEntries("4", "rejected,succeeded")

	s.move("4", "READY")
	s.move("4", "RETRY")
	s.awaitEntries("4", "rejected,succeeded,skipped,skipped")
	s.wantCalls("4", 2)
	s.insert("CANCELLED", 5)
	wantWords(t, s.command(0, "trace", "5").Output(), "READY or RETRY")
}

func TestDueTimesAsNumbersAndText(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ column, keys, mistaken, past, future, malformed string }{
		"seconds": {"BIGINT", "due_format: unix_seconds", "due_format: unix_millis", "UNIX_TIMESTAMP() - 5", "UNIX_TIMESTAMP() + 3600", "20270102"},
		"text": {
			"CHAR(14)", `due_format: "%Y%m%d%H%i%s", time_zone: Asia/Seoul`, "due_format: unix_seconds",
			"(UTC_TIMESTAMP() + INTERVAL 539 MINUTE) + 0", "(UTC_TIMESTAMP() + INTERVAL 10 HOUR) + 0", "'20260231000000'",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newScene(t, setting{sections: []string{withMarks, "schedule: {from: DELAY, due: execute_at, every: 100ms, " + c.keys + "}"}})
			s.exec("ALTER TABLE {table} MODIFY execute_at " + c.column)
			s.exec("INSERT INTO {table} (id, user_id, status, execute_at) VALUES (1, 7, 'DELAY', " + c.malformed + "), (2, 7, 'DELAY', 0), " +
				"(3, 7, 'DELAY', NULL), (4, 7, 'DELAY', " + c.future + "), (5, 7, 'DELAY', " + c.past + ")")
			s.configure(c.keys, c.mistaken)
			wantWords(t, s.refusedStart(), "no sampled value of execute_at", "set schedule.due_format to")
			s.configure()
			wantWords(t, s.command(0, "check").Output(), "sampled booked rows whose execute_at is not a time")

			p := s.serve("run")
			s.awaitStatus("5", "DONE")
			s.awaitLog(p, "never falls due")
			wantWords(t, s.command(0, "trace", "1").Output(), "no due time that can be read")
			wantWords(t, s.command(0, "trace", "4").Output(), "is booked for")
			s.awaitRowsIn("DELAY", "4")
			s.exec("UPDATE {table} SET execute_at = " + c.past + " WHERE id = 1")
			stacktest.Eventually(t, "the corrected row's call", func() bool { return s.calledIDs() == "5 1" })
		})
	}
}
