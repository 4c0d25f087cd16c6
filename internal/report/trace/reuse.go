package trace

import (
	"context"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/transfer"
)

// readReuse asks of a row that is still to be paid what its turn will ask: whether the ledger's ending was another row's.
func (t *Tracer) readReuse(ctx context.Context, f *facts) error {
	if e := f.standing(); e == nil || !e.State.Ended() || !f.rowIs(source.StatusTrigger) && !f.rowIs(source.StatusBooked) {
		return nil
	}
	removals, err := t.Ledger.Removals(ctx, f.id)
	if err != nil {
		return err
	}
	comer := attempt.Comer{
		Move: attempt.Move{Kind: transfer.KindSweep}, Removals: removals[f.id],
		OtherTerms: func(sent []byte) bool { return t.Table.OtherTerms(sent, f.row.Fields) },
	}
	if e := f.live(); e != nil {
		comer.Move = e.Move
	}
	comer.Lane, err = t.Ledger.Directory.FindLane(ctx, f.row.User)
	f.reused = err == nil && f.story.Entries.Reused(comer)
	return err
}

// newRow is the answer for a row that has taken the id of the transfer which e ended.
func (f *facts) newRow(e *attempt.Entry) (state transfer.State, lead string, waits []Wait) {
	wait := Wait{
		Cause: CauseRow,
		Detail: "its row seems to have taken the id of an earlier transfer, which ended as " + string(e.State) + " at " + when(f.endedAt(e), f.now) +
			", so it is held for an operator when its turn comes",
	}
	switch {
	case f.live() != nil:
		state = transfer.StateWaiting
	case f.rowIs(source.StatusBooked):
		state = StateBooked
	default:
		state = StateUnseen
		wait.Fixes = f.Offer("if its move was never logged", "sweep")
	}
	return state, "is not paid yet:", []Wait{wait}
}
