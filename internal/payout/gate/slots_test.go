package gate_test

import (
	"testing"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/gate"
)

func TestSlotsGoToWhoeverRunsFewest(t *testing.T) {
	for _, destination := range []string{gate.Whole, "A"} {
		w := newWorld(t, gate.Limits{MaxInFlight: 30})
		if destination != gate.Whole {
			w.limits = gate.Limits{MaxInFlight: 100, PerDestination: 30}
		}
		first := w.ask(1, destination, 100, 30)
		w.ask(2, destination, 100, 0)
		w.ask(3, destination, 4, 0)
		w.answer(paid, first...)
		w.ask(1, destination, 100, 13)
		w.ask(2, destination, 100, 13)
		w.ask(3, destination, 4, 4)
	}
}

func TestNoSlotIsKeptForAnInstanceThatWentQuiet(t *testing.T) {
	w := newWorld(t, gate.Limits{MaxInFlight: 30})
	first := w.ask(1, "", 30, 30)
	w.ask(2, "", 100, 0)
	w.answer(paid, first...)
	w.wait(time.Second)
	w.ask(1, "", 100, 30)
}

func TestInstancesTakeTurnsAtASingleSlot(t *testing.T) {
	w := newWorld(t, gate.Limits{MaxInFlight: 1})
	for _, turn := range [][2]uint64{{1, 2}, {2, 1}, {1, 2}} {
		running := w.ask(turn[0], "", 5, 1)
		for range 6 {
			w.ask(turn[1], "", 5, 0)
			w.answer(paid, running...)
			running = w.ask(turn[0], "", 5, 1)
			w.wait(100 * time.Millisecond)
		}
		w.answer(paid, running...)
		w.ask(turn[0], "", 5, 0)
	}
}

func TestADestinationTakesNoMoreThanItsCap(t *testing.T) {
	w := newWorld(t, gate.Limits{MaxInFlight: 30, PerDestination: 20})
	w.ask(1, "A", 50, 20)
	if last := w.entries[len(w.entries)-1]; !last.Queued || last.Destination != "A" {
		t.Errorf("the call that found no room is not queued: %+v", last)
	}
	w.ask(1, "B", 50, 10)
	if w.entries[len(w.entries)-1].Queued {
		t.Error("a call is queued although its destination has room")
	}
}

func TestANewCallJoinsItsDestinationsQueueAtTheBack(t *testing.T) {
	w := newWorld(t, gate.Limits{MaxInFlight: 30, PerDestination: 1})
	running := w.ask(1, "A", 2, 1)
	queued := w.entries[1]
	w.answer(paid, running...)
	p := w.passage(1, map[string]int{"A": 1})
	if w.turn(p, w.enter(), "A") != attempt.ActionNone || w.turn(p, queued, "A") != attempt.ActionSend {
		t.Error("a new call overtook a queued one")
	}
}

func TestNothingPassesAPauseOrAStop(t *testing.T) {
	w := newWorld(t, gate.Limits{MaxInFlight: 30})
	w.rules.Idempotent = true
	doubt := w.ask(1, "A", 1, 1)[0]
	w.wait(time.Minute)
	w.wait(time.Minute)
	for name, shut := range map[string]*bool{"the pause": &w.gates[gate.Whole].Paused, "the destination's pause": &w.gates["A"].Paused, "the stop": &w.stopped} {
		*shut = true
		w.ask(1, "A", 5, 0)
		if w.again(doubt) {
			t.Errorf("a repeat passed %s", name)
		}
		*shut = false
	}
	w.gates["A"].Paused = true
	w.ask(1, "B", 5, 5)
}
