package main

import (
	"testing"
	"time"

	"github.com/binlane/binlane/internal/dev/bank"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

func TestRefusedCallsKeepTheirKeyAndTheLanesOrder(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{bank: firstCalls("1", bank.Refuse(423), bank.RefuseFor(429, 2*time.Second))})
	s.serve("run")
	s.drain(7, 7, 7, 8)
	calls := s.wantCalls("1", 3)
	if calls[2].Key != calls[0].Key {
		t.Errorf("the key changed from %s to %s", calls[0].Key, calls[2].Key)
	}
	if waited := calls[2].At.Sub(calls[1].At); waited < 2*time.Second {
		t.Errorf("called again after %s, before Retry-After", waited)
	}
}

func TestMaxInFlightHoldsAcrossInstances(t *testing.T) {
	t.Parallel()
	g := newGate(t)
	s := newScene(t, setting{executor: "max_in_flight: 4", bank: bank.Options{
		Decide:  func(bank.Call) bank.Action { <-g.Done(); return bank.Pay() },
		Latency: func(bank.Call) time.Duration { return 30 * time.Millisecond },
	}})
	s.serve("run")
	s.serve("consume")
	s.book("PREPARATION", spread(120, 40)...)
	stacktest.Eventually(t, "all slots to be used", func() bool { return s.bank.InFlight() >= 4 })
	g.open()
	s.awaitPaid()
	if peak := s.bank.PeakInFlight(); peak != 4 {
		t.Errorf("%d calls ran at once, want 4", peak)
	}
}

func TestRateHoldsAcrossInstances(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{executor: "rate: 20"})
	s.serve("run")
	s.serve("consume")
	began := time.Now()
	s.drain(spread(81, 81)...)
	if took := s.bank.Calls()[80].At.Sub(began); took < 4*time.Second {
		t.Errorf("81 calls came within %s, faster than 20 a second", took)
	}
}

func TestAnExecutorThatIsDownPutsNothingInDoubt(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{})
	s.configure(s.bank.Addr(), stacktest.ClosedAddress(t))
	p := s.serve("run")
	s.book("PREPARATION", spread(40, 10)...)
	s.awaitLog(p, "cannot reach the executor")
	s.stop(p)

	s.configure()
	s.serve("run")
	s.awaitPaid()
}

func TestASlowCallDoesNotKeepTheOthersPausedAfterAnOutage(t *testing.T) {
	t.Parallel()
	g := newGate(t)
	s := newScene(t, setting{bank: g.holding("1", bank.Pay()), executor: "timeout: 5m"})
	way := newProxy(t, s.bank.Addr())
	s.configure(s.bank.Addr(), way.Addr())
	p := s.serve("run")
	s.book("PREPARATION", 7)
	s.awaitCall("1")
	way.Refuse()
	s.book("PREPARATION", 8)
	s.awaitLog(p, "cannot reach the executor")
	must(t, way.Listen())
	s.awaitEntries("2", "succeeded")
	g.open()
	s.awaitPaid()
}

func TestEachLoopRunsInAProcessOfItsOwn(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{mysql: stacktest.MySQLWithGTIDs(t), source: "existing: exclude", sections: []string{withoutMarks, withSchedule}})
	// The schedulers start first, and what they move must not count as existing.
	s.serve("schedule")
	s.serve("schedule")
	ids := s.book("DELAY", spread(600, 10)...)
	s.awaitStatus(ids[599], "PREPARATION")
	s.serve("consume")
	s.serve("relay")
	s.awaitPaid()
	s.awaitStatus(ids[599], "DONE")
}
