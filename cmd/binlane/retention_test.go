package main

import (
	"strings"
	"testing"

	"github.com/binlane/binlane/internal/dev/bank"
)

func TestAPrunedLedgerPaysNothingAgain(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{executor: "timeout: 5s", bank: bank.Options{Decide: func(call bank.Call) bank.Action {
		switch {
		case call.Number == 1 && call.TransferID == "1":
			return bank.Drop()
		case call.Number == 1 && (call.TransferID == "3" || call.TransferID == "4"):
			return bank.Reject()
		}
		return bank.Pay()
	}}})
	s.configure("_state}", "_state, retention: 1s}")
	s.serve("run")
	s.command(0, "position", "save", "start")
	s.insert("PREPARATION", 1)
	s.awaitEntries("1", "in_doubt")
	s.book("PREPARATION", 2)
	s.insert("PREPARATION", 3, 4)
	const (
		pruned  = "SELECT COALESCE(GROUP_CONCAT(transfer_id ORDER BY transfer_id), '') FROM {name}_state.entries WHERE body IS NULL AND fields = 'null'"
		answers = "SELECT COUNT(*) FROM {name}_state.answers"
	)
	s.awaitQuery(pruned, "2,3,4")
	if body := s.query("SELECT body FROM {name}_state.entries WHERE transfer_id = '1'"); !strings.Contains(body, account) || s.query(answers) != "1" {
		t.Fatalf("the attempt in doubt has the body %q, and there are %s answers", body, s.query(answers))
	}

	s.command(0, "replay", "--from", "start")
	if swept := ask[sweepResult](s, "sweep"); swept.Published != 0 {
		t.Errorf("a sweep: %+v", swept)
	}
	s.move("2", "DONE")
	s.move("2", "PREPARATION")
	s.drain(2, 3, 4)
	s.awaitEntries("2", "succeeded,skipped")
	for _, id := range []string{"1", "2", "3", "4"} {
		s.wantCalls(id, 1)
	}
	s.command(1, "retry", "2")
	a := s.audit([]string{"2 moved_after_success"}, "--grace", "1h", "--sum", "amount")
	if rejected := a.Outcomes["rejected"]; rejected.Table.Total != "21000.00" || rejected.Sent.Of != 0 {
		t.Errorf("the sums of pruned rejections: %+v", rejected)
	}

	s.expect(3, "3")
	s.expect(4, "4")
	s.command(0, "retry", "3")
	s.move("4", "FAILED")
	s.move("4", "PREPARATION")
	s.awaitPaid()
	for _, id := range []string{"3", "4"} {
		if key := s.wantCalls(id, 2)[1].Key; key != s.name+":"+id+":2" {
			t.Errorf("transfer %s started again with the key %s", id, key)
		}
	}

	s.awaitQuery("SELECT chore FROM {name}_state.entries WHERE transfer_id = '1'", "decide")
	s.command(0, "resolve", "1", "--as", "rejected")
	s.awaitQuery("SELECT COUNT(*) FROM {name}_state.entries WHERE CONCAT_WS('', body, fields) LIKE '%"+account+"%'", "0")
	s.awaitQuery(answers, "0")
}
