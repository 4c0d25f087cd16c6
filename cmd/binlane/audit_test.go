package main

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/binlane/binlane/internal/dev/bank"
	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

type auditSum struct {
	Total string
	Of    int
}

type auditTally struct {
	Count       int
	Table, Sent auditSum
}

// audited is the JSON of binlane audit, as a user's script reads it.
type audited struct {
	Transfers, Discrepancies, Undecided int
	OnTheirWay                          int `json:"on_their_way"`
	InGrace                             int `json:"in_grace"`
	Why                                 string
	Outcomes, Kinds                     map[string]auditTally
	Findings                            []struct {
		Kind, Fix string
		ID        string `json:"transfer_id"`
	}
}

// audit requires exactly the findings, each as "ID kind", and the exit status that goes with them.
func (s *scene) audit(findings []string, flags ...string) (a audited) {
	s.t.Helper()
	p := s.watch(s.program.Start(append([]string{"audit", "--json"}, flags...)...))
	<-p.Done()
	must(s.t, json.Unmarshal([]byte(p.Output()), &a))
	var got []string
	for _, f := range a.Findings {
		got = append(got, f.ID+" "+f.Kind)
		if f.Fix == "" {
			s.t.Errorf("%+v has no fix", f)
		}
	}
	slices.Sort(got)
	if diff := cmp.Diff(slices.Sorted(slices.Values(findings)), got); diff != "" {
		s.t.Fatalf("audit %v (-want +got):\n%s", flags, diff)
	}
	s.awaitExit(p, min(len(findings)+a.Undecided+a.InGrace, 1))
	return a
}

func (s *scene) unlogged(statements string) {
	s.t.Helper()
	s.exec("SET sql_log_bin = 0; " + statements + "; SET sql_log_bin = 1")
}

const unfinishedEntries = "SELECT COUNT(*) FROM {name}_state.entries WHERE in_lane OR chore <> 'none'"

func TestAuditNamesEachKindAndSumsExactly(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{source: "existing: exclude", sections: []string{withMarks, "audit: {every: 0}"}, bank: bank.Options{Decide: func(call bank.Call) bank.Action {
		if call.UserID == "9" {
			return bank.Reject()
		}
		return bank.Pay()
	}}})
	s.exec("ALTER TABLE {table} MODIFY amount DECIMAL(30,2) NOT NULL DEFAULT 90071992547409930.01, ADD fee INT NOT NULL DEFAULT 3")
	s.insert("PREPARATION", 1) // 1 is excluded
	s.insert("DONE", 1)        // 2 was paid before binlane came
	p := s.serve("run")
	s.book("PREPARATION", spread(8, 4)...) // 3 to 10
	s.insert("PREPARATION", 9, 9, 9)       // 11 to 13
	s.awaitQuery("SELECT COUNT(*) FROM {table} WHERE status IN ('DONE', 'FAILED')", "12")
	s.awaitQuery(unfinishedEntries, "0")
	s.audit(nil)

	later := time.Now().UTC().Format(time.RFC3339Nano)
	s.exec(`UPDATE {table} SET status = 'CANCELLED' WHERE id = 3; UPDATE {table} SET status = 'X7' WHERE id = 4; DELETE FROM {table} WHERE id = 5;
		UPDATE {table} SET amount = 0.5 WHERE id = 6; UPDATE {table} SET status = 'PREPARATION' WHERE id = 7; UPDATE {table} SET status = 'SETTLED' WHERE id = 8;
		UPDATE {table} SET status = 'done' WHERE id = 11; INSERT INTO {table} (id, status) VALUES (20, 'PREPARATION')`)
	s.awaitEntries("7", "succeeded,skipped")
	s.awaitEntries("20", "skipped")
	s.awaitRelay() // or their records would still seem to be on their way
	s.unlogged(`UPDATE {table} SET status = 'PREPARATION' WHERE id IN (9, 12); INSERT INTO {table} (id, user_id, status) VALUES (21, 1, 'PREPARATION'), (22, 1, 'PROCESSING')`)
	timeless := []string{"20 no_user", "21 never_seen", "22 stuck_claimed"}
	moved := []string{"7 moved_after_success", "7 paid_still_triggered"}
	others := []string{"3 paid_but_cancelled", "6 changed_after_payment", "9 paid_still_triggered", "11 done_not_paid", "12 refused_still_triggered"}
	holder := s.begin("SELECT * FROM {table} FOR UPDATE") // an audit waits for no lock
	a := s.audit(slices.Concat(timeless, moved, others, []string{"4 paid_not_done", "5 paid_row_gone"}), "--grace", "0s", "--sum", "AMOUNT")
	must(t, holder.Rollback())
	for name, got := range map[string][2]auditTally{
		"succeeded": {a.Outcomes["succeeded"], {8, auditSum{"540431955284459580.56", 7}, auditSum{"720575940379279440.08", 8}}},
		"excluded":  {a.Outcomes["excluded"], {1, auditSum{"90071992547409930.01", 1}, auditSum{"0.00", 0}}},
		"changed":   {a.Kinds["changed_after_payment"], {1, auditSum{"0.50", 1}, auditSum{"90071992547409930.01", 1}}},
	} {
		if got[0] != got[1] {
			t.Errorf("%s: got %+v, want %+v", name, got[0], got[1])
		}
	}

	s.stop(p)
	before := s.wholeState()
	a = s.audit(slices.Concat(timeless, moved), "--since", later, "--sum", "fee")
	if a.Outcomes["succeeded"].Count != 0 || a.Kinds["never_seen"].Table.Total != "3" {
		t.Errorf("since the payments: %+v", a)
	}
	s.audit(slices.Concat(moved, others, []string{"8 paid_but_cancelled"}),
		"--until", later, "--done", "x7", "--cancelled", "settled", "--ignore", "paid_row_gone,no_user,never_seen,stuck_claimed")
	wantWords(t, s.command(1, "audit", "--grace", "0s", "--limit", "1", "--sum", "amount").Output(),
		"never_seen (1)", "binlane sweep", "transfer 21", "and 1 more", "changed amount", "540431955284459580.56 (of 7)", "discrepancies: 12")
	if s.wholeState() != before || s.query("SELECT COUNT(*) FROM {name}_state.audits") != "0" {
		t.Error("an audit wrote to the state")
	}
	for flags, words := range map[string]string{
		"--sum nope": `no column "nope"`, "--sum status": "holds no amount", "--ignore all": "paid_row_gone", "--done 12345678901234567": "not a value",
	} {
		wantWords(t, s.command(2, append([]string{"audit"}, strings.Fields(flags)...)...).Log(), words)
	}
}

func TestAuditTellsARecordOnItsWayFromNone(t *testing.T) {
	t.Parallel()
	var s *scene
	s = newScene(t, setting{mysql: stacktest.OwnMySQL(t, stack.MySQLOptions{}), stateDSN: stacktest.MySQLWithGTIDs(t).DSN(), bank: bank.Options{Decide: func(call bank.Call) bank.Action {
		// The application gives a row its outcome some time after the answer.
		time.AfterFunc(700*time.Millisecond, func() {
			_, _ = s.db.Exec(s.sql("UPDATE {table} SET status = 'X1' WHERE id = ? AND id <> 7"), call.TransferID)
		})
		return bank.Pay()
	}}})
	relay := s.serve("relay")
	s.book("PREPARATION", spread(100, 20)...)
	ask[sweepResult](s, "sweep") // which returns once the relay has caught up
	s.stop(relay)
	s.book("PREPARATION", spread(100, 20)...)
	s.unlogged("INSERT INTO {table} (id, user_id, status) VALUES (9000, 1, 'PREPARATION')")
	if a := s.audit([]string{"9000 never_seen"}); a.OnTheirWay != 200 || a.Undecided != 0 {
		t.Errorf("with half in Kafka and half in the binlog: %+v", a)
	}
	proxy := newProxy(t, s.kafka.Addr())
	must(t, proxy.Close())
	s.configure(s.kafka.Addr(), proxy.Addr())
	if a := s.audit(nil, "--wait", "2s"); a.OnTheirWay != 100 || a.Undecided != 101 || !strings.Contains(a.Why, "the topic cannot be read") {
		t.Errorf("without Kafka: %+v", a)
	}
	s.configure()

	s.launch("run")
	for s.bank.Paid() < 200 {
		s.audit([]string{"9000 never_seen"}, "--grace", "1h")
	}
	s.awaitQuery("SELECT COUNT(*) FROM {table} WHERE status = 'X1'", "199")
	if a := s.audit([]string{"9000 never_seen"}, "--grace", "1h"); a.InGrace != 1 {
		t.Errorf("with a long grace: %+v", a)
	}
	wantWords(t, s.command(exitFailed, "audit", "--grace", "1h", "--ignore", "never_seen").Log(), "undecided about 1 rows", "--wait")
	s.move("8", "Cancelled")
	s.move("9", "X2")
	s.audit([]string{"9000 never_seen", "7 paid_still_triggered", "8 paid_but_cancelled"}, "--grace", "3s")
	s.audit([]string{"9 paid_not_done"}, "--grace", "0s", "--done", "X1,CANCELLED", "--ignore", "never_seen,paid_still_triggered")

	s.exec("SET binlog_format = STATEMENT; INSERT INTO {table} (id, user_id, status, execute_at) VALUES (9001, 1, 'PREPARATION', '2020-01-01'); SET binlog_format = ROW")
	s.audit([]string{"9000 never_seen", "9001 never_seen"}, "--since", "0s")
}

func TestShortAuditWalksATableWithoutAnIndexAndKeepsItsFindings(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{sections: []string{withoutMarks, "audit: {every: 1s}"}})
	s.unlogged(`ALTER TABLE {table} DROP KEY status; INSERT INTO {table} (id, user_id, status) WITH RECURSIVE n (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 239)
		SELECT 1000 + 240 * x.i + y.i, 1, 'DONE' FROM n x, n y`)
	p := s.serve("run")
	latest := func(want string) {
		t.Helper()
		s.awaitQuery("SELECT COALESCE(MAX(CONCAT(CONVERT(result USING utf8mb4) LIKE '%\"partial\":true%', ' ', CONVERT(result USING utf8mb4) LIKE '%"+want+"%')), '') FROM {name}_state.audits", "1 1")
	}
	latest(`"never_seen":0`)
	// One round reaches the first or the second, and each the third.
	s.unlogged("UPDATE {table} SET status = 'PREPARATION' WHERE id IN (2000, 53000, 58599)")
	latest(`"never_seen":3`)
	s.awaitLog(p, "the table and the ledger disagree")
	if status, body := p.Get("/readyz"); status != http.StatusOK {
		t.Errorf("/readyz gives %d: %s", status, body)
	}
	s.expect(1, "2000", "53000", "58599")
	ask[sweepResult](s, "sweep")
	s.awaitPaid()
	latest(`"never_seen":0`)
}

func TestNoAuditLooksForAKindThatTheConfigurationIgnores(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{sections: []string{withoutMarks, "audit: {every: 1s, ignore: [stuck_claimed, never_seen]}"}})
	s.serve("run")
	s.unlogged("INSERT INTO {table} (id, user_id, status) VALUES (1, 1, 'PREPARATION')")
	s.audit(nil)
	s.awaitQuery(`SELECT COALESCE(MAX(CONCAT(result LIKE '%no_user%', ' ', result LIKE '%never_seen%')), '') FROM {name}_state.audits`, "1 0")
}
