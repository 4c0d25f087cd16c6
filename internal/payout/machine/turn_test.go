package machine_test

import (
	"testing"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/transfer"
)

func TestNothingPassesAPauseOrAStop(t *testing.T) {
	for name, shut := range map[string]func(*world){
		"the pause":               func(w *world) { w.board.Gates.Set(gate.Whole, gate.Gate{Paused: true}) },
		"the destination's pause": func(w *world) { w.board.Gates.Set("A", gate.Gate{Paused: true}) },
		"the stop":                func(w *world) { w.standing.Stopped = true },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, attempt.Rules{Idempotent: true}, gate.Limits{MaxInFlight: 30})
			w.move("", "A", 1)
			w.answer(transfer.OutcomeUnknown, w.expect(0, 1)...)
			w.edit(func() { shut(w) })
			w.move("", "A", 5)
			w.expect(time.Minute, 0)
			w.expect(time.Minute, 0)
			w.edit(func() { w.board.Gates, w.standing.Stopped = nil, false })
			w.expect(0, 6)
		})
	}
}

func TestADestinationsPauseStopsNoOther(t *testing.T) {
	w := newWorld(t, attempt.Rules{}, gate.Limits{MaxInFlight: 30})
	w.board.Gates.Set("A", gate.Gate{Paused: true})
	w.move("", "A", 1000)
	w.move("", "B", 5)
	w.expect(0, 5)
}

func TestAStoppedLedgerSkipsNoRowForAMarkThatItHasForgotten(t *testing.T) {
	w := newWorld(t, attempt.Rules{Mark: "claimed"}, gate.Limits{MaxInFlight: 1})
	w.standing.Stopped, w.marked["-0"] = true, true
	w.move("", "", 1)
	w.expect(0, 0)
	if e := w.histories["-0"][0]; e.State != transfer.StateWaiting {
		t.Errorf("the entry is %s, so a recovery would not hold it", e.State)
	}
}

func TestANewCallJoinsItsDestinationsQueueAtTheBack(t *testing.T) {
	w := newWorld(t, attempt.Rules{}, gate.Limits{MaxInFlight: 30, PerDestination: 1})
	w.move("", "A", 2)
	running := w.expect(0, 1)
	for range 20 {
		w.answer(transfer.OutcomeSucceeded, running...)
		w.move("", "A", 1)
		next := w.expect(time.Second, 1)
		if next[0].Seq != running[0].Seq+1 {
			t.Fatalf("entry %d was called after entry %d", next[0].Seq, running[0].Seq)
		}
		running = next
	}
}

func TestAFewUsersWhoAlwaysFailTripNothing(t *testing.T) {
	w := newWorld(t, attempt.Rules{Idempotent: true}, gate.Limits{MaxInFlight: 30})
	w.move("", "", 4)
	for range 20 {
		for _, c := range w.expect(time.Minute, 4) {
			w.answer([]transfer.Outcome{transfer.OutcomeNotExecuted, transfer.OutcomeUnknown}[c.Seq%2], c)
		}
		w.expect(time.Minute, 0)
	}
	w.move("", "", 50)
	w.expect(0, 30)
}

func TestAProbeThatWasSettledBeforeItsAnswerDoesNotSpendTheBreaker(t *testing.T) {
	w := newWorld(t, attempt.Rules{}, gate.Limits{MaxInFlight: 9})
	w.board.Gates.Set(gate.Whole, gate.Gate{Breaker: gate.Breaker{Failures: 5, Doubts: 2}})
	w.move("", "", 3)
	probe := w.expect(0, 1)[0]
	w.edit(func() {
		if _, err := new(attempt.Rules).Resolve(w.histories[probe.Transfer], transfer.OutcomeSucceeded, 0, w.now); err != nil {
			t.Fatal(err)
		}
	})
	w.answer(transfer.OutcomeUnknown, probe)
	w.expect(0, 0)
	w.expect(time.Second, 1)
}

func TestNoMoreRowsAreMarkedThanCanBeSent(t *testing.T) {
	for want, breaker := range map[int]gate.Breaker{3: {}, 1: {Failures: 5}} {
		w := newWorld(t, attempt.Rules{Mark: "claimed"}, gate.Limits{MaxInFlight: 3})
		w.board.Gates.Set(gate.Whole, gate.Gate{Breaker: breaker})
		w.move("", "", 10)
		w.expect(0, want)
		if len(w.marked) != want {
			t.Errorf("%d rows are marked for %d calls", len(w.marked), want)
		}
	}
}

func TestOnlyAnInstanceWithRepeatsAsksToProbeASpentBreaker(t *testing.T) {
	w := newWorld(t, attempt.Rules{Idempotent: true}, gate.Limits{MaxInFlight: 9})
	w.move("", "", 1)
	w.answer(transfer.OutcomeUnknown, w.expect(0, 1)...)
	w.expect(0, 0)
	w.board.Gates.Set(gate.Whole, gate.Gate{Breaker: gate.Breaker{Failures: 5, Doubts: 3}})
	w.move("", "", 5)
	w.expect(time.Second, 0)
	if w.board.Gates[gate.Whole].Prober != 0 {
		t.Error("an instance whose calls cannot pass keeps the others from probing")
	}
	w.expect(time.Minute, 0)
	w.edit(func() {}) // so that it has to read its repeats again
	w.expect(time.Minute, 1)
}

func TestAnInstanceLeavesTheWholesProbeToADestinationsProber(t *testing.T) {
	w := newWorld(t, attempt.Rules{}, gate.Limits{MaxInFlight: 9, PerDestination: 9})
	w.others = []gate.Holder{2}
	w.board.Gates.Set("A", gate.Gate{Breaker: gate.Breaker{Failures: 5}, Prober: 2})
	w.board.Gates.Set(gate.Whole, gate.Gate{Breaker: gate.Breaker{Failures: 5}})
	w.move("", "A", 3)
	w.expect(0, 0)
	w.expect(time.Second, 0)
	if w.board.Gates[gate.Whole].Prober != 0 {
		t.Error("each of two instances has one of the two probes that a call needs")
	}
	w.others = nil
	w.survey()
	w.expect(0, 1)
}
