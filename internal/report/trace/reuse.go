package trace

import (
	"context"
	"slices"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/transfer"
)

// readReuse asks of each row that is still to be paid what its turn will ask: whether the ledger's ending was another row's.
func (t *Tracer) readReuse(ctx context.Context, all ...*facts) error {
	all = slices.DeleteFunc(slices.Clone(all), func(f *facts) bool {
		e := f.standing()
		return e == nil || !e.State.Ended() || !f.rowIs(source.StatusTrigger) && !f.rowIs(source.StatusBooked)
	})
	removals, err := t.Ledger.Removals(ctx, idsOf(all)...)
	if err != nil {
		return err
	}
	users := make([]string, len(all))
	for i, f := range all {
		users[i] = f.row.User
	}
	lanes, err := t.Ledger.Directory.FindLanes(ctx, users)
	if err != nil {
		return err
	}
	for i, f := range all {
		comer := attempt.Comer{
			Move: attempt.Move{Kind: transfer.KindSweep}, Lane: lanes[i], Removals: removals[f.id],
			OtherTerms: func(sent []byte) bool { return t.Table.OtherTerms(sent, f.row.Fields) },
		}
		if e := f.live(); e != nil {
			comer.Move = e.Move
		}
		f.reused = f.story.Entries.Reused(comer)
	}
	return nil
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
