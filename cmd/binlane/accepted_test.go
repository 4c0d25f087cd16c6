package main

import (
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/dev/bank"
	"github.com/binlane/binlane/internal/payout/attempt"
)

const withFinals = "final: {succeeded: [DONE], rejected: [FAILED]}"

// accepting makes 202 stand for accepted. With follow, the job of the answer is looked up.
func (s *scene) accepting(follow bool) {
	changes := []string{"outcomes: [", "outcomes: [{status: 202, as: accepted}, "}
	if follow {
		changes = append(changes, "executor: {", fmt.Sprintf(`executor: {lookup: {url: "%s", outcomes: [{status: 200, json: {state: paid}, as: succeeded},
  {status: 200, json: {state: rejected}, as: rejected}, {status: 200, json: {state: running}, as: accepted}]}, `, s.bank.JobURL()))
	}
	s.configure(changes...)
}

// The bank's audit fails if a user ever has two jobs at once.
func TestAcceptedCallsFreeTheirSlotsAndHoldTheirLanes(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{executor: "max_in_flight: 30", sections: []string{withMarks}, bank: bank.Options{Later: true, Latency: func(bank.Call) time.Duration { return time.Second }}})
	s.accepting(true)
	s.serve("run")
	began := time.Now()
	s.book("PREPARATION", spread(500, 100)...)
	s.awaitPaid()
	s.awaitQuery("SELECT COUNT(*) FROM {table} WHERE status = 'DONE'", "500")
	t.Logf("all were written back after %s", time.Since(began))
	if calls := len(s.bank.Calls()); calls != 500 {
		t.Errorf("500 transfers had %d calls", calls)
	}
}

func TestAnAcceptedCallOutlivesItsProcessAndIsNeverRepeated(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{executor: "idempotent: true, max_in_flight: 1", sections: []string{withMarks}, source: withFinals,
		bank: bank.Options{Later: true}})
	s.accepting(false)
	p := s.serve("run")
	first := s.book("PREPARATION", 7)[0]
	s.awaitEntries(first, "accepted")
	s.stop(p)
	s.alter("state = 'accepted'", func(e *attempt.Entry) {
		e.SentAt = e.SentAt.Add(-25 * time.Hour)
		e.DueAt = e.SentAt
	})
	s.serve("run")
	s.awaitEntries(first, "in_doubt")
	wantWords(t, s.command(0, "list", "--state", "in_doubt").Output(), "accepted it", "max_age")
	s.move(first, "DONE")
	s.awaitEntries(first, "succeeded")
	s.wantCalls(first, 1)
}

func TestTheRowsFinalStatusEndsAnAcceptedCall(t *testing.T) {
	t.Parallel()
	var notified atomic.Pointer[scene]
	s := newScene(t, setting{executor: "max_in_flight: 1", sections: []string{withMarks}, source: withFinals, bank: bank.Options{
		Later: true, Latency: func(bank.Call) time.Duration { return 100 * time.Millisecond }, Decide: firstCalls("2", bank.Reject()).Decide,
		Settled: func(call bank.Call, state bank.State) {
			s := notified.Load()
			statuses := []string{"DONE"}
			if state == bank.StateRejected {
				statuses = []string{"FAILED", "PREPARATION"} // it tries again at once, so no read sees the failure
			}
			for _, status := range statuses {
				if _, err := s.db.Exec(s.sql("UPDATE {table} SET status = ? WHERE id = ?"), status, call.TransferID); err != nil {
					t.Error(err)
				}
			}
		},
	}})
	notified.Store(s)
	s.accepting(false)
	s.serve("run")
	s.book("PREPARATION", 7, 8, 7, 9)
	s.awaitPaid()
	s.awaitEntries("2", "rejected,succeeded")
	s.awaitEntries("3", "succeeded")
	if calls := s.wantCalls("2", 2); calls[0].Key == calls[1].Key {
		t.Errorf("both attempts have the key %s", calls[0].Key)
	}
}

func TestAnAcceptedCallNeedsSomethingToEndIt(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{sections: []string{withMarks}})
	s.accepting(false)
	wantWords(t, s.command(exitUsage, "run").Log(), "accepted", "executor.lookup", "source.final")
	s.source = "final: {succeeded: [FAILED]}"
	s.accepting(false)
	wantWords(t, s.command(exitFailed, "run").Log(), "source.final.succeeded", "writeback.rejected")
}

func TestARefusalThatIsStoredUnderTheKeyGetsANewKey(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{bank: firstCalls("1", bank.Refuse(423))})
	s.configure("as: not_executed}", "as: not_executed, new_key: true}")
	s.serve("run")
	s.drain(7)
	if calls := s.wantCalls("1", 2); calls[0].Key != s.name+":1:1" || calls[1].Key != s.name+":1:2" {
		t.Errorf("the keys are %s and %s", calls[0].Key, calls[1].Key)
	}
}
