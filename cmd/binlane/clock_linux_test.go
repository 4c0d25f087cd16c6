package main

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/dev/bank"
	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

func TestAStepOfMySQLsClockStallsNoCallAndBreaksNoLimit(t *testing.T) {
	t.Parallel()
	const (
		step, retryAfter = 40 * time.Second, 6 * time.Second
		rate, slots      = 20, 4
		running, refused = "1", "2"
	)
	clock, err := stack.NewClock(t.Context(), t.TempDir())
	must(t, err)
	g := newGate(t)
	s := newScene(t, setting{
		mysql:    stacktest.OwnMySQL(t, stack.MySQLOptions{Clock: clock}),
		sections: []string{withMarks},
		executor: fmt.Sprintf("rate: %d, max_in_flight: %d, timeout: 35s", rate, slots),
		bank: bank.Options{Decide: func(call bank.Call) bank.Action {
			if call.TransferID == running {
				<-g.Done()
			}
			if call.TransferID == refused && call.Number == 1 {
				return bank.RefuseFor(429, retryAfter)
			}
			return bank.Pay()
		}},
	})
	setClock := func(ahead time.Duration) {
		t.Helper()
		must(t, clock.Set(ahead))
		stacktest.Eventually(t, "the server's clock to step", func() bool {
			return s.query("SELECT TIMESTAMPDIFF(SECOND, ?, UTC_TIMESTAMP(6)) BETWEEN -10 AND 10", time.Now().Add(ahead).UTC()) == "1"
		})
	}
	// The next step finds calls waiting for the rate.
	payMore := func() {
		t.Helper()
		s.book("PREPARATION", spread(2*rate, 10)...)
		s.awaitPayments(s.app.LastID - rate)
	}

	p := s.serve("run")
	s.book("PREPARATION", 100, 101)
	s.awaitCount("transfer_id = '2' AND state = 'waiting' AND last_call = 1", "1")
	setClock(step)
	payMore()
	if state := s.query("SELECT state FROM {name}_state.entries WHERE transfer_id = ?", running); state != "sending" {
		t.Errorf("the call whose timeout the clock has stepped over is %s", state)
	}
	g.open()
	setClock(0)
	payMore()
	setClock(step)
	payMore()
	for _, ahead := range []time.Duration{0, step} {
		s.stop(p)
		setClock(ahead)
		p = s.serve("run")
		payMore()
	}
	s.awaitPaid()

	if calls := s.wantCalls(refused, 2); calls[1].At.Sub(calls[0].At) < retryAfter {
		t.Errorf("the bank asked for a pause of %s, and got %s", retryAfter, calls[1].At.Sub(calls[0].At))
	}
	if peak := s.bank.PeakInFlight(); peak > slots {
		t.Errorf("%d calls ran at once", peak)
	}
	calls := s.bank.Calls()
	slices.SortFunc(calls, func(a, b bank.Entry) int { return a.At.Compare(b.At) })
	// A busy machine may hold a call back for each slot, and then send them together.
	const run = rate + slots + 1
	for i := range len(calls) - run {
		if took := calls[i+run].At.Sub(calls[i].At); took < time.Second || took > step*3/4 {
			t.Fatalf("calls %d to %d took %s", i, i+run, took)
		}
	}
}
