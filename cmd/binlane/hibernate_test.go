package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/binlane/binlane/internal/dev/bank"
)

func TestBesideHibernateNothingWithdrawnIsPaidAndNothingElseIsLost(t *testing.T) {
	t.Parallel()
	s, dsn := unconfigured(t)
	application := s.startHibernate()
	s.program.Env = append(s.program.Env, "MYSQL_DSN="+dsn)

	// Each call waits for the application to begin a write, so neither outruns the other on any machine.
	pacedBank, err := bank.Start(bank.Options{Decide: func(call bank.Call) bank.Action {
		application.workBeside(call.TransferID)
		if declines(call.TransferID) && call.Number == 1 {
			return bank.Reject()
		}
		return bank.Pay()
	}})
	must(t, err)
	defer pacedBank.Close()

	application.awaitBookings()
	s.command(0, "init", "--table", s.table, "--name", s.name, "--brokers", s.kafka.Addr(), "--schedule", "--time-zone", "Asia/Seoul")
	file := s.writtenFile() + fmt.Sprintf(`state: {schema: %s_state}
executor:
  url: %q
  outcomes:
    - {status: 200, json: {result: paid}, as: succeeded}
    - {status: 200, json: {result: rejected}, as: rejected}
`, s.name, pacedBank.URL())
	must(t, os.WriteFile(s.program.Config, []byte(file), 0o600))
	s.serve("run")
	for left := 1500; left >= 0; left -= 300 { // with new patience for each part
		application.await(fmt.Sprintf("all but %d transfers to be sent", left), func() bool {
			return s.query("SELECT COUNT(*) <= ? FROM {table} WHERE status IN ('DELAY', 'PREPARATION') AND NOT deleted", left) == "1"
		})
	}
	writes := application.finish()

	t.Logf("the bank paid %d transfers in %d calls", pacedBank.Paid(), len(pacedBank.Calls()))
	wantRaces(t, writes)
	fates := s.fates(writes, pacedBank)
	if len(fates) != 2000 {
		t.Errorf("the table has %d transfers", len(fates))
	}
	wantNoFaults(t, fates, fate.faultAtTheBank)
	s.awaitQuery("SELECT COUNT(*) FROM {table} WHERE status = 'PROCESSING'", "0")
	wantNoFaults(t, s.fates(writes, pacedBank), fate.faultInTheRow)
	s.command(0, "audit")
}

// declines is true of every seventh transfer. The bank would pay it if it came again.
func declines(id string) bool {
	n, err := strconv.Atoi(id)
	return err == nil && n%7 == 0
}

// wantRaces requires that each kind of write has both won and lost, and that a declined transfer was edited.
func wantRaces(t *testing.T, writes []hibernateWrite) {
	t.Helper()
	counts := map[string]int{}
	for _, w := range writes {
		counts[w.action+" "+w.outcome]++
		if w.loadedStatus == "FAILED" && w.outcome == "committed" {
			counts["EDIT of a declined one"]++
		}
	}
	t.Logf("the application's writes: %v", counts)
	for _, kind := range []string{"EDIT committed", "EDIT stale", "CANCEL committed", "CANCEL stale", "DELETE committed", "DELETE stale", "EDIT of a declined one"} {
		if counts[kind] == 0 {
			t.Errorf("there was no %s", kind)
		}
	}
}

// fate is what the application, the bank and the table each say of one transfer.
type fate struct {
	id string
	// cancelled and deleted mean that such a write committed.
	cancelled, deleted bool
	calls, payments    int
	status             string
}

func (s *scene) fates(writes []hibernateWrite, books *bank.Bank) map[string]*fate {
	s.t.Helper()
	rows, err := s.db.Query(s.sql("SELECT id, status FROM {table}"))
	must(s.t, err)
	defer rows.Close()
	fates := map[string]*fate{}
	for rows.Next() {
		var f fate
		must(s.t, rows.Scan(&f.id, &f.status))
		fates[f.id] = &f
	}
	must(s.t, rows.Err())
	for _, w := range writes {
		switch w.action + " " + w.outcome {
		case "CANCEL committed":
			fates[w.id].cancelled = true
		case "DELETE committed":
			fates[w.id].deleted = true
		}
	}
	for _, call := range books.Calls() {
		fates[call.TransferID].calls++
	}
	for _, payment := range books.Payments() {
		fates[payment.TransferID].payments++
	}
	return fates
}

func (f fate) faultAtTheBank() string {
	withdrawn := f.cancelled || f.deleted
	switch {
	case withdrawn && f.payments > 0:
		return "withdrawn, but paid"
	case withdrawn && f.calls > 0:
		return "withdrawn, but called"
	case withdrawn:
		return ""
	case f.payments > 1:
		return "paid twice"
	case f.calls > 1:
		return "sent again"
	case f.calls == 0:
		return "never sent"
	case f.payments == 0 && !declines(f.id):
		return "not paid"
	}
	return ""
}

func (f fate) faultInTheRow() string {
	var agrees bool
	switch {
	case f.payments > 0:
		agrees = f.status == "DONE"
	case f.calls > 0:
		agrees = f.status == "FAILED"
	case f.cancelled:
		agrees = f.status == "CANCELLED"
	default:
		agrees = f.status == "DELAY" || f.status == "PREPARATION"
	}
	if agrees {
		return ""
	}
	return "wrongly in " + f.status
}

// wantNoFaults ends the test with a count and an example of each fault. faultOf returns "" for none.
func wantNoFaults(t *testing.T, fates map[string]*fate, faultOf func(fate) string) {
	t.Helper()
	faulty := map[string][]fate{}
	for _, f := range fates {
		if fault := faultOf(*f); fault != "" {
			faulty[fault] = append(faulty[fault], *f)
		}
	}
	var lines []string
	for fault, all := range faulty {
		lines = append(lines, fmt.Sprintf("%d transfers are %s, such as %+v", len(all), fault, all[0]))
	}
	if len(lines) > 0 {
		t.Fatal(strings.Join(lines, "\n"))
	}
}
