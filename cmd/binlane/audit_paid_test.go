package main

import (
	"fmt"
	"maps"
	"testing"

	"github.com/binlane/binlane/internal/dev/bank"
	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/report/status"
)

// awaitFound waits for a short audit with exactly these counts. status must be healthy just if there are none.
func (w statusWatch) awaitFound(want map[string]int64) {
	w.t.Helper()
	w.await(fmt.Sprint("the findings ", want), func(r status.Report) bool {
		if r.Audit == nil {
			return false
		}
		maps.DeleteFunc(r.Audit.Found, func(_ string, count int64) bool { return count == 0 })
		return maps.Equal(r.Audit.Found, want) && r.Healthy == (len(want) == 0)
	})
}

func TestTheShortAuditFindsAPaidRowThatChangesUntilItIsPutRight(t *testing.T) {
	t.Parallel()
	sections := []string{withMarks, "schedule: {from: DELAY, due: execute_at}", "audit: {every: 1s, done: [X1]}"}
	s := newScene(t, setting{mysql: stacktest.OwnMySQL(t, stack.MySQLOptions{}), sections: sections, executor: "timeout: 1m", bank: firstCalls("8", bank.PayAndDrop())})
	p := s.serve("run")
	s.drain(spread(7, 7)...)
	s.awaitQuery("SELECT COUNT(*) FROM {table} WHERE status = 'DONE'", "7")
	s.drain(8) // which stays in doubt
	watch := s.watchStatus()

	// The walk through the ledger is the net for a write that is not logged.
	s.unlogged("UPDATE {table} SET status = 'FAILED' WHERE id = 1")
	watch.await("the unlogged write", func(r status.Report) bool { return r.Audit != nil && r.Audit.Found["paid_but_cancelled"] == 1 })

	// From here on that walk is far away, as in a ledger of years, and only the binlog tells.
	s.stop(p)
	s.exec("UPDATE {name}_state.audits SET bookmark = JSON_SET(CONVERT(bookmark USING utf8mb4), '$.entry', 1000000000)")
	s.exec(`UPDATE {table} SET status = 'CANCELLED' WHERE id IN (2, 8); UPDATE {table} SET amount = 1 WHERE id = 3;
		UPDATE {table} SET status = 'DELAY', execute_at = NOW() + INTERVAL 1 DAY WHERE id = 4; UPDATE {table} SET status = 'X9' WHERE id = 5;
		UPDATE {table} SET status = 'X1' WHERE id = 6; DELETE FROM {table} WHERE id = 7`)
	p = s.serve("run")
	watch.await("the changes", func(r status.Report) bool { return r.Audit.Found["changed_after_payment"] == 1 })
	s.command(0, "resolve", "8", "--as", "succeeded") // after its cancellation was looked at
	watch.awaitFound(map[string]int64{"paid_but_cancelled": 3, "paid_not_done": 2, "changed_after_payment": 1})
	s.awaitMetrics(p, fmt.Sprintf(`binlane_audit_discrepancies{kind="paid_but_cancelled",pipeline=%q} 3`, s.name))

	s.exec("UPDATE {table} SET status = 'DONE' WHERE id IN (1, 4, 5)")
	wantWords(t, s.command(exitFailed, "accept", "2", "6").Log(), `transfer "6" has none of`)
	s.command(0, "accept", "2", "3", "8", "--note", "recalled")
	watch.awaitFound(nil)
	wantWords(t, s.command(0, "trace", "2").Output(), "accept", "recalled")
	s.exec("UPDATE {table} SET amount = 2 WHERE id = 3")
	s.audit([]string{"3 changed_after_payment", "7 paid_row_gone"})

	// A write that is logged as a statement names no row, so the walk begins again.
	s.exec("SET binlog_format = STATEMENT; UPDATE {table} SET status = 'VOID' WHERE id = 6; SET binlog_format = ROW")
	watch.await("the statement's write", func(r status.Report) bool {
		return r.Audit.Found["paid_but_cancelled"] == 1 && r.Audit.Found["changed_after_payment"] == 1
	})
}

func TestExportAndAuditNeedOnlyToRead(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{sections: []string{withMarks}})
	since := instant()
	p := s.serve("run")
	s.awaitStatus(s.insert("PREPARATION", 1)[0], "DONE")
	s.stop(p)
	s.insert("PREPARATION", 1)
	s.exec("REVOKE ALL ON {name}_state.* FROM {name}; REVOKE UPDATE ON {table} FROM {name}; GRANT SELECT ON {name}_state.* TO {name}")
	if a := s.audit(nil); a.Transfers != 1 || a.OnTheirWay != 1 {
		t.Errorf("the audit gave %+v", a)
	}
	s.exec("REVOKE REPLICATION SLAVE, REPLICATION CLIENT ON *.* FROM {name}")
	s.wantExported(since, instant(), "1:succeeded")
	wantWords(t, s.command(exitFailed, "audit").Log(), "undecided about 1 rows")
}
