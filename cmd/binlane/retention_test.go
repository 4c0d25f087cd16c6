package main

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/binlane/binlane/internal/dev/bank"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/report/trace"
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
	s.awaitCount("state IN ('succeeded', 'rejected')", "3")
	s.awaitKept("bodies [1], fields [1], answers [1]")
	wantWords(t, s.wholeState(), account)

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
	s.awaitKept("bodies [], fields [], answers []")
	if stored := s.wholeState(); strings.Contains(stored, account) || strings.Contains(stored, `"result"`) {
		t.Errorf("the state still has a value or an answer:\n%q", stored)
	}
}

var storedBody = regexp.MustCompile(`\{"transfer_id":"(\d+)"`)

// awaitKept waits until the state has the bodies, fields and answers of just those transfers.
func (s *scene) awaitKept(want string) {
	s.t.Helper()
	stacktest.Eventually(s.t, "the state to keep only "+want, func() bool {
		var bodies, fields, answers []string
		for _, body := range storedBody.FindAllStringSubmatch(s.wholeState(), -1) {
			bodies = append(bodies, body[1])
		}
		for _, e := range s.entries("TRUE") {
			if e.Fields != nil && string(e.Fields) != attempt.PrunedFields {
				fields = append(fields, e.Transfer)
			}
			for _, event := range ask[trace.Trace](s, "trace", e.Transfer).Events {
				if event.Kind == "answer" {
					answers = append(answers, e.Transfer)
				}
			}
		}
		return fmt.Sprintf("bodies %v, fields %v, answers %v", bodies, fields, answers) == want
	})
}
