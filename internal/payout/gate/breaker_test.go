package gate_test

import (
	"testing"
	"time"

	"github.com/binlane/binlane/internal/payout/gate"
)

// hang trips a breaker with doubts, and spends its probes.
func (w *world) hang(destination string) {
	w.t.Helper()
	w.answer(unknown, w.ask(1, destination, 5, 5)...)
	for _, pause := range []time.Duration{time.Second, 2 * timeout, 16 * timeout} {
		w.wait(pause - time.Millisecond)
		w.ask(1, destination, 5, 0)
		w.wait(time.Millisecond)
		probe := w.ask(1, destination, 5, 1)
		w.ask(2, destination, 5, 0)
		w.depose(2)
		w.answer(unknown, probe...)
	}
	w.wait(1000 * time.Hour)
	w.ask(1, destination, 5, 0)
}

func (w *world) settle() {
	w.survey()
	w.board.Gates.Apply(gate.Event{Kind: gate.Settled, At: w.now})
}

func TestAnOutageLeavesThreeProbesInDoubtAndOneMoreForEachThatIsSettled(t *testing.T) {
	w := newWorld(t, gate.Limits{MaxInFlight: 30})
	w.hang("")
	w.settle()
	w.answer(unknown, w.ask(1, "", 5, 1)...)
	w.wait(1000 * time.Hour)
	w.ask(1, "", 5, 0)
	w.settle()
	w.answer(paid, w.ask(1, "", 5, 1)...)
	w.ask(1, "", 50, 30)
}

func TestRepeatsGoOnProbingOneASecond(t *testing.T) {
	w := newWorld(t, gate.Limits{MaxInFlight: 30})
	w.hang("")
	if w.begin(1, "", true) == nil || w.begin(1, "", true) != nil {
		t.Fatal("want one repeat, and no second")
	}
	w.wait(time.Second)
	second := w.begin(1, "", true)
	if second == nil {
		t.Fatal("no repeat after a second")
	}
	w.answer(paid, second)
	w.ask(1, "", 50, 29)
}

func TestALateAnswerResetsTheBreaker(t *testing.T) {
	w := newWorld(t, gate.Limits{MaxInFlight: 30})
	late := w.ask(1, "", 1, 1)
	w.hang("")
	w.answer(paid, late...)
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
	w.survey()
	w.depose(1)
	w.wait(timeout)
	w.ask(2, "", 5, 0)
	w.wait(time.Second)
	w.ask(2, "", 5, 1)
}

func TestHoldersTakeTurnsToProbe(t *testing.T) {
	w := newWorld(t, gate.Limits{MaxInFlight: 30})
	w.answer(refused, w.ask(1, "", 10, 10)...)
	w.ask(1, "", 5, 0)
	for _, turn := range [][2]gate.Holder{{1, 2}, {2, 1}, {1, 2}} {
		w.wait(time.Second)
		w.ask(turn[1], "", 5, 0)
		w.answer(refused, w.ask(turn[0], "", 5, 1)...)
		w.survey()
	}
}

func TestACrashIsNotTheExecutorsFailure(t *testing.T) {
	w := newWorld(t, gate.Limits{MaxInFlight: 30})
	w.ask(1, "", 30, 30)
	w.depose(1)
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

func TestADoubtThatIsSettledBeforeTheBoardHearsOfItSpendsNoProbe(t *testing.T) {
	w := newWorld(t, gate.Limits{MaxInFlight: 30})
	w.board.Gates.Set(gate.Whole, gate.Gate{Breaker: gate.Breaker{Failures: 5, Doubts: 2}})
	w.answer(unknown, w.ask(1, "", 5, 1)...)
	w.wait(time.Minute)
	w.board.Gates.Apply(gate.Event{Kind: gate.Settled, At: w.now})
	w.ask(1, "", 5, 1)
}
