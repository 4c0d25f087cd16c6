package machine_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/payout/machine"
	"github.com/binlane/binlane/transfer"
)

// payFor lets time pass in small steps, has each call succeed, and returns them.
func (w *world) payFor(length time.Duration) (all []machine.Call) {
	for end := w.now.Add(length); w.now.Before(end); {
		calls := w.run(10 * time.Millisecond)
		w.answer(transfer.OutcomeSucceeded, calls...)
		all = append(all, calls...)
	}
	return all
}

func TestALowRateIsReachedAndKeptThoughRowChecksAreSlow(t *testing.T) {
	for _, mark := range []string{"", "claimed"} {
		for _, checkTime := range []time.Duration{0, 4 * gate.RateHorizon} {
			t.Run(fmt.Sprint(mark, " ", checkTime), func(t *testing.T) {
				w := newWorld(t, attempt.Rules{Mark: mark}, gate.Limits{MaxInFlight: 30, Rate: 1})
				w.checkTime = checkTime
				w.move("", "", 50)
				if calls := len(w.payFor(20 * time.Second)); calls < 19 || calls > 21 {
					t.Errorf("got %d calls in 20 seconds", calls)
				}
			})
		}
	}
}

func TestAnUnreadableRowStopsNoQueue(t *testing.T) {
	w := newWorld(t, attempt.Rules{}, gate.Limits{MaxInFlight: 30, PerDestination: 1})
	w.move("", "A", 10)
	w.answer(transfer.OutcomeSucceeded, w.expect(0, 1)...)
	w.unreadable = "B-10"
	w.move("", "B", 1)
	if calls := len(w.payFor(time.Minute)); calls != 9 {
		t.Errorf("got %d of the queue's 9 calls", calls)
	}
}

func TestAQueueIsReadAgainThoughOtherCallsFillEverySlot(t *testing.T) {
	w := newWorld(t, attempt.Rules{}, gate.Limits{MaxInFlight: 4, PerDestination: 4})
	w.board.Gates.Set("A", gate.Gate{Paused: true})
	w.move("", "A", 1)
	w.expect(0, 0)
	w.move("", "", 1000)
	w.answer(transfer.OutcomeSucceeded, w.expect(time.Second, 4)...)
	w.edit(func() { w.board.Gates, w.standing.Queues = nil, []string{"A"} })
	calls := w.payFor(time.Second)
	if !slices.ContainsFunc(calls, func(c machine.Call) bool { return c.Transfer == "A-0" }) {
		t.Errorf("the queue's head is not among %d calls", len(calls))
	}
}

func TestManyQueuesAreServedInBoundedReadsAndMemory(t *testing.T) {
	const destinations, each = 200, 200
	w := newWorld(t, attempt.Rules{}, gate.Limits{MaxInFlight: 1000, PerDestination: 40})
	var names []string
	for i := range destinations {
		name := fmt.Sprint("D", i)
		names = append(names, name)
		w.board.Gates.Set(name, gate.Gate{Paused: true})
	}
	for _, name := range names {
		w.move("", name, each)
		w.expect(time.Second, 0)
	}
	if w.mostRemembered > mostRemembered {
		t.Errorf("the machine had %d things in memory", w.mostRemembered)
	}
	w.edit(func() { w.board.Gates, w.standing.Queues = nil, names })
	if calls := len(w.payFor(time.Second)); calls != destinations*each || w.mostQueues > 8 {
		t.Errorf("got %d calls, with up to %d queues in one read", calls, w.mostQueues)
	}
}

func TestACallInDoubtIsNoWorkBetweenItsRepeats(t *testing.T) {
	w := newWorld(t, attempt.Rules{Idempotent: true}, gate.Limits{MaxInFlight: 9})
	w.move("", "A", 1)
	calls := w.expect(0, 1)
	if !w.machine.HasWork(w.now) {
		t.Error("a running call is no work")
	}
	w.answer(transfer.OutcomeUnknown, calls...)
	w.expect(0, 0)
	w.expect(time.Minute, 0) // the call may run on until its deadline
	if w.machine.HasWork(w.now) {
		t.Error("one call in doubt would fail the process's progress, and so its readiness")
	}
	w.expect(time.Minute, 1)
}

func TestTheSpacingOfCallsGrowsWithTheInstances(t *testing.T) {
	limits := gate.Limits{MaxInFlight: 9, Rate: 0.01}
	w := newWorld(t, attempt.Rules{}, limits)
	w.others = []gate.Holder{2, 3}
	for _, other := range w.others {
		w.board.Deal(gate.Request{Lease: gate.Lease{Holder: other, Limits: limits, WantsTicks: true}}, []gate.Holder{holder, 2, 3}, nil, w.now)
	}
	w.survey()
	if spacing := w.machine.Spacing(); spacing < 300*time.Second {
		t.Errorf("one of three instances expects a tick every %v", spacing)
	}
}
