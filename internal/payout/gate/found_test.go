package gate_test

import (
	"testing"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/transfer"
)

func TestAStoppedLedgerSkipsNoRowForAMarkThatItHasForgotten(t *testing.T) {
	w := newWorld(t, gate.Limits{MaxInFlight: 1})
	w.rules.Mark, w.stopped = "claimed", true
	e := w.enter()
	w.passage(1, nil).Turn(e, attempt.History{e}, attempt.Row{Finding: attempt.RowClaimed, User: e.User}, 1)
	if e.State != transfer.StateWaiting {
		t.Errorf("the entry is %s, so a recovery would not hold it", e.State)
	}
}

func TestAProbeThatWasSettledBeforeItsAnswerDoesNotSpendTheBreaker(t *testing.T) {
	w := newWorld(t, gate.Limits{MaxInFlight: 9})
	w.gates[gate.Whole].Breaker = gate.Breaker{Failures: 5, Doubts: 2}
	probe := w.ask(1, gate.Whole, 2, 1)[0]
	if _, err := w.rules.Resolve(attempt.History{probe}, transfer.OutcomeSucceeded, 0, w.now); err != nil {
		t.Fatal(err)
	}
	gate.Settle(w.gates, probe, w.now)
	w.answer(transfer.OutcomeUnknown, probe)
	w.wait(time.Second)
	w.ask(1, gate.Whole, 2, 1)
}

func TestASecondTurnInOnePassageKeepsTheMark(t *testing.T) {
	w := newWorld(t, gate.Limits{MaxInFlight: 1})
	w.rules.Mark = "claimed"
	p, e := w.passage(1, nil), w.enter()
	if first, second := w.turn(p, e, "A"), w.turn(p, e, "A"); first != attempt.ActionMark || second != attempt.ActionNone || !e.Marked {
		t.Errorf("got the actions %d and %d, and marked=%t, want one mark that the entry knows of", first, second, e.Marked)
	}
}
