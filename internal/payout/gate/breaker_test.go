package gate_test

import (
	"testing"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/transfer"
)

const (
	unknown = transfer.OutcomeUnknown
	refused = transfer.OutcomeNotExecuted
	paid    = transfer.OutcomeSucceeded
)

// hang trips a breaker with doubts, and spends its probes.
func (w *world) hang(destination string) (doubts []*attempt.Entry) {
	w.t.Helper()
	doubts = w.ask(1, destination, 5, 5)
	w.answer(unknown, doubts...)
	for _, pause := range []time.Duration{time.Second, 2 * timeout, 16 * timeout} {
		w.wait(pause - time.Millisecond)
		w.ask(1, destination, 5, 0)
		w.wait(time.Millisecond)
		probe := w.ask(1, destination, 5, 1)
		w.ask(2, destination, 5, 0)
		w.answer(unknown, probe...)
		doubts = append(doubts, probe...)
	}
	w.wait(1000 * time.Hour)
	w.ask(1, destination, 5, 0)
	return doubts
}

func TestAnOutageLeavesThreeProbesInDoubtAndOneMoreForEachThatIsSettled(t *testing.T) {
	w := newWorld(t, gate.Limits{MaxInFlight: 30})
	doubts := w.hang("")
	gate.Settle(w.gates, doubts[0], w.now)
	w.answer(unknown, w.ask(1, "", 5, 1)...)
	w.wait(1000 * time.Hour)
	w.ask(1, "", 5, 0)
	gate.Settle(w.gates, doubts[1], w.now)
	w.answer(transfer.OutcomeRejected, w.ask(1, "", 5, 1)...)
	w.ask(1, "", 50, 30)
}

func TestRepeatsGoOnProbingOneASecond(t *testing.T) {
	w := newWorld(t, gate.Limits{MaxInFlight: 30})
	w.rules.Idempotent = true
	doubts := w.hang("")
	w.wait(time.Minute)
	if !w.again(doubts[0]) || w.again(doubts[1]) {
		t.Fatal("want one repeat, and no second")
	}
	w.wait(time.Second)
	if !w.again(doubts[1]) {
		t.Fatal("no repeat after a second")
	}
	w.answer(paid, doubts[1])
	w.ask(1, "", 50, 29)
}

func TestALateAnswerResetsTheBreaker(t *testing.T) {
	w := newWorld(t, gate.Limits{MaxInFlight: 30})
	w.answer(paid, w.hang("")[0])
	w.ask(1, "", 50, 30)
}

func TestRefusedProbesGoOnForEver(t *testing.T) {
	w := newWorld(t, gate.Limits{MaxInFlight: 30})
	w.answer(refused, w.ask(1, "", 50, 30)...)
	for range 100 {
		w.ask(1, "", 5, 0)
		w.wait(time.Second)
		w.answer(refused, w.ask(1, "", 5, 1)...)
	}
	w.wait(time.Second)
	w.answer(paid, w.ask(1, "", 5, 1)...)
	w.ask(1, "", 50, 30)
}

func TestAProbeWhoseInstanceDiedIsFollowedByAnother(t *testing.T) {
	w := newWorld(t, gate.Limits{MaxInFlight: 30})
	w.answer(refused, w.ask(1, "", 5, 5)...)
	w.wait(time.Second)
	w.ask(1, "", 5, 1)
	w.wait(timeout)
	w.ask(2, "", 5, 0)
	w.wait(time.Second)
	w.ask(2, "", 5, 1)
}

func TestAFewUsersWhoAlwaysFailTripNothing(t *testing.T) {
	w := newWorld(t, gate.Limits{MaxInFlight: 30})
	w.rules.Idempotent = true
	stuck := w.ask(1, "", 4, 4)
	for range 20 {
		w.answer(refused, stuck[:2]...)
		w.answer(unknown, stuck[2:]...)
		w.wait(time.Minute)
		w.wait(time.Minute)
		for _, e := range stuck {
			if !w.again(e) {
				t.Fatal("a call was kept back")
			}
		}
	}
	w.ask(1, "", 50, 26)
}

func TestACrashIsNotTheExecutorsFailure(t *testing.T) {
	w := newWorld(t, gate.Limits{MaxInFlight: 30})
	w.ask(1, "", 30, 30)
	w.wait(time.Minute)
	w.ask(2, "", 30, 30)
}

func TestADestinationsBreakerIsItsOwn(t *testing.T) {
	w := newWorld(t, gate.Limits{MaxInFlight: 30, PerDestination: 15})
	w.hang("A")
	w.hang("B")
	w.answer(paid, w.ask(1, "C", 20, 15)...)
	w.ask(1, "A", 5, 0)
}

func TestFailuresAtManyDestinationsTripTheWhole(t *testing.T) {
	w := newWorld(t, gate.Limits{MaxInFlight: 30, PerDestination: 15})
	for _, destination := range []string{"A", "B", "C", "D", "E"} {
		w.answer(unknown, w.ask(1, destination, 1, 1)...)
	}
	w.ask(1, "F", 5, 0)
	w.wait(time.Second)
	w.answer(paid, w.ask(1, "F", 5, 1)...)
	w.ask(1, "G", 5, 5)
}

func TestOneRowIsMarkedForAProbe(t *testing.T) {
	w := newWorld(t, gate.Limits{MaxInFlight: 30})
	w.answer(refused, w.ask(1, "", 5, 5)...)
	w.wait(time.Second)
	w.rules.Mark = "PROCESSING"
	if p := w.passage(1, nil); w.turn(p, w.enter(), "") != attempt.ActionMark || w.turn(p, w.enter(), "") != attempt.ActionNone {
		t.Error("want one mark, and no second")
	}
}
