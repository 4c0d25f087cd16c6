package gate_test

import (
	"slices"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/payout/gate"
)

func TestALowerLimitHoldsFromTheFirstReloadAndAHigherOneFromTheLast(t *testing.T) {
	high, low := gate.Limits{MaxInFlight: 30, PerDestination: 20}, gate.Limits{MaxInFlight: 10, PerDestination: 4}
	w := newWorld(t, high)
	w.room(2)
	running := w.ask(1, "a", 50, 20)
	w.room(2).Reload(low, w.now)
	w.ask(2, "b", 50, 0) // the calls that are running count
	w.answer(paid, running...)
	w.want(2, "b", 0)
	w.answer(paid, w.ask(1, "a", 50, 4)...)
	w.want(1, "a", 0)
	w.answer(paid, w.ask(2, gate.Whole, 50, 10)...)

	w.room(1).Reload(low, w.now)
	w.room(2).Reload(high, w.now)
	w.answer(paid, w.ask(2, gate.Whole, 50, 10)...)
	w.room(1).Reload(high, w.now)
	w.ask(2, gate.Whole, 50, 30)
}

func TestALowerLimitNeedsNoDeal(t *testing.T) {
	w := newWorld(t, gate.Limits{MaxInFlight: 30, PerDestination: 20})
	w.ask(1, "a", 0, 0)
	w.room(1).Reload(gate.Limits{MaxInFlight: 10, PerDestination: 4}, w.now)
	if all, one := w.room(1).Free(gate.Whole, false, w.now), w.room(1).Free("b", false, w.now); all != 10 || one != 4 {
		t.Errorf("%d calls have room, and %d to one destination", all, one)
	}
}

func TestHoldersWithDifferentRatesKeepToTheLower(t *testing.T) {
	for _, before := range []float64{0, 100} {
		w := newWorld(t, gate.Limits{MaxInFlight: 1000, Rate: before})
		w.want(1, gate.Whole, 500)
		w.want(2, gate.Whole, 500)
		w.survey()
		w.room(2).Reload(gate.Limits{MaxInFlight: 1000, Rate: 10}, w.now)
		var sent []time.Time
		for range 1000 {
			w.survey()
			for _, holder := range w.holders() {
				if c := w.begin(holder, gate.Whole, false); c != nil {
					sent = append(sent, c.sendAt)
				}
			}
			w.wait(10 * time.Millisecond)
		}
		slices.SortFunc(sent, time.Time.Compare)
		for i := 1; i < len(sent); i++ {
			if apart := sent[i].Sub(sent[i-1]); apart < 100*time.Millisecond {
				t.Fatalf("from a rate of %g: two calls are %s apart", before, apart)
			}
		}
		if len(sent) < 95 {
			t.Errorf("from a rate of %g: %d calls in ten seconds", before, len(sent))
		}
	}
}

func TestTwoHoldersBothGetCallsThroughOneSlotAtOneCallASecond(t *testing.T) {
	for _, first := range []gate.Holder{1, 2} { // which decides who has the even seconds' ticks
		w := newWorld(t, gate.Limits{MaxInFlight: 1, Rate: 1})
		w.want(first, gate.Whole, 5)
		w.survey()
		w.want(3-first, gate.Whole, 5)
		w.wait(10 * time.Millisecond) // or a survey would come at the very moment of each tick
		calls := map[gate.Holder]int{}
		for range 4000 {
			w.survey()
			for _, holder := range w.holders() {
				if c := w.begin(holder, gate.Whole, false); c != nil {
					calls[holder]++
					w.answer(paid, c)
				}
			}
			w.wait(50 * time.Millisecond)
		}
		if calls[1] < 20 || calls[2] < 20 {
			t.Errorf("in 200 seconds, the holders made %v calls", calls)
		}
	}
}

func TestTicksThatARestoredBoardGaveOutTwiceEndUpInOneLease(t *testing.T) {
	w := newWorld(t, gate.Limits{MaxInFlight: 10, Rate: 10})
	w.want(1, gate.Whole, 5)
	w.want(2, gate.Whole, 5)
	w.survey()
	twice := w.board.Leases[0].Ticks
	w.board.Leases[1].Ticks = twice
	w.room(2).Dealt(gate.Request{}, w.board.Clone(), w.now)
	w.survey()
	if a, b := w.board.Leases[0].Ticks, w.board.Leases[1].Ticks; a&b != 0 || a|b != ^uint64(0) {
		t.Errorf("the leases have the ticks %x and %x", a, b)
	}
}
