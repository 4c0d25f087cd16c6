package gate_test

import (
	"testing"

	"github.com/binlane/binlane/internal/attempt"
	"github.com/binlane/binlane/internal/gate"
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
