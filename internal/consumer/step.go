package consumer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/binlane/binlane/internal/attempt"
	"github.com/binlane/binlane/internal/gate"
	"github.com/binlane/binlane/internal/ledger"
	"github.com/binlane/binlane/internal/source"
)

// checkLife is how long a row check may stand for the row. It matters when the
// process freezes between the check and the claim.
const checkLife = 5 * time.Second

// step checks the rows of heads and of new records, claims, and starts the calls. The answers
// that have come since the last step share the claims' commit, and so does the records' intake.
func (e *engine) step(ctx context.Context, heads []ledger.Head, deliveries []ledger.Delivery) error {
	checkedAt := time.Now()
	// A table that does not answer must leave time for the ledger. Marks have the rest of the step's time.
	locking, cancel := context.WithCancel(ctx)
	defer cancel()
	giveUp := time.AfterFunc(checkLife, cancel)
	work, locked, checkErr := e.check(locking, heads, deliveries)
	if !giveUp.Stop() && checkErr != nil {
		checkErr = fmt.Errorf("%s did not answer a row check within %s: look at the server of source.dsn", e.Table, checkLife)
	}
	if locked != nil {
		defer locked.Release()
	}
	// Without the application's table there are no new claims, but the answers must not wait.
	claims, marks, err := e.advance(ctx, work)
	e.call(claims, checkedAt)
	if err != nil || len(marks) == 0 {
		return errors.Join(checkErr, err)
	}
	// The ledger now knows that these marks will be ours. They are committed before the claim.
	if marks, err = e.mark(ctx, locked, marks); err != nil {
		return err
	}
	claims, _, err = e.advance(ctx, ledger.Work{Turns: marks})
	e.call(claims, checkedAt)
	return err
}

// mark writes the claimed status, commits, and returns the turns as they are then.
func (e *engine) mark(ctx context.Context, locked *source.Locked, turns []ledger.Turn) ([]ledger.Turn, error) {
	ids := make([]string, len(turns))
	for i, turn := range turns {
		ids[i] = turn.Transfer
	}
	unmoved, err := locked.Move(ctx, ids, source.StatusClaimed, source.StatusTrigger)
	if err != nil {
		return nil, err
	}
	for i := range turns {
		switch row, why := &turns[i].Row, unmoved[turns[i].Transfer]; {
		case why == nil:
			row.Finding = attempt.RowClaimed
		case errors.Is(why, source.ErrBlocked):
			row.Finding = attempt.RowBlocked
		case errors.Is(why, source.ErrPassedOver):
			row.Finding = attempt.RowPassedOver
		default:
			row.Problem = why
		}
	}
	return turns, locked.Commit()
}

// advance commits work with the answers in hand.
func (e *engine) advance(ctx context.Context, work ledger.Work) (claims []ledger.Claim, marks []ledger.Turn, err error) {
	if work.Answers = e.answers; len(work.Answers)+len(work.Turns)+len(work.Deliveries) == 0 {
		return nil, nil, nil
	}
	caller := gate.Caller{Instance: e.instance, Running: e.room.running, Waiting: e.agenda.waiting(e.inbox.beyond(work.Deliveries))}
	progress, err := e.Ledger.Advance(ctx, e.Rules, e.Limits, caller, work)
	if err != nil {
		for _, claim := range progress.Claims {
			e.answers = append(e.answers, unsent(claim, "not sent: the claim's commit was not confirmed"))
		}
		return nil, nil, err
	}
	e.answers = nil
	if e.room.hear(progress.Openings, time.Now()); e.Limits.Rate > 0 {
		e.room.notBefore = progress.NextClaimAt
	}
	for _, lost := range progress.Lost {
		e.owned.lose(lost)
	}
	e.inbox.entered(slices.DeleteFunc(work.Deliveries, func(d ledger.Delivery) bool { return slices.Contains(progress.Lost, d.Owned) }), time.Now())
	e.announceEntries(progress.Entered)
	for _, h := range progress.Heads {
		e.agenda.put(h)
	}
	for _, change := range progress.Changes {
		e.announce(change)
	}
	return progress.Claims, progress.Marks, nil
}
