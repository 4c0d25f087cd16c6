package consumer

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/binlane/binlane/internal/attempt"
	"github.com/binlane/binlane/internal/gate"
	"github.com/binlane/binlane/internal/ledger"
	"github.com/binlane/binlane/internal/source"
)

// step checks the rows of heads and of new records, claims, and starts the calls. The answers
// that have come since the last step share the claims' commit, and so does the records' intake.
func (e *engine) step(ctx context.Context, heads []ledger.Head, deliveries []ledger.Delivery) error {
	work, questions := e.plan(heads, deliveries)
	if len(questions) == 0 {
		_, err := e.advance(ctx, work, time.Now())
		return err
	}
	check := e.startCheck(ctx, questions)
	defer check.release()
	work.Rows = check.soon
	// The ledger begins beside the check only while checks are quick, so a late one costs a single step.
	if !e.quickChecks && check.wait() != nil {
		// Without the application's table there are no new claims, but the answers must not wait.
		work, _ = e.plan(slices.DeleteFunc(heads, func(h ledger.Head) bool { return h.Chore == attempt.ChoreCall }), nil)
	}
	marks, err := e.advance(ctx, work, check.began)
	err = errors.Join(check.wait(), err)
	if e.quickChecks = check.quick; err != nil || len(marks) == 0 {
		return err
	}
	// The ledger now knows that these marks will be ours. They are committed before the claim.
	if marks, err = e.mark(ctx, check.locked, marks); err != nil {
		return err
	}
	_, err = e.advance(ctx, ledger.Work{Turns: marks}, check.began)
	return err
}

// plan asks for the rows of the waiting heads, and of each user's first new record.
func (e *engine) plan(heads []ledger.Head, deliveries []ledger.Delivery) (work ledger.Work, questions []ledger.Question) {
	work.Deliveries = deliveries
	for _, h := range heads {
		owned, ok := e.owned.of(h.Partition)
		if !ok {
			continue
		}
		if work.Turns = append(work.Turns, ledger.Turn{Ref: h.Ref, Owned: owned}); h.Chore == attempt.ChoreCall {
			questions = append(questions, ledger.Question{Transfer: h.Transfer, User: h.RowUser})
		}
	}
	asked := map[string]bool{"": true}
	for _, d := range deliveries {
		for _, a := range d.Arrivals {
			if !asked[a.User] {
				questions, asked[a.User] = append(questions, ledger.Question{Transfer: a.Transfer, User: a.User}), true
			}
		}
	}
	return work, questions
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

// advance commits work with the answers in hand, and starts the calls that were claimed.
func (e *engine) advance(ctx context.Context, work ledger.Work, checkedAt time.Time) (marks []ledger.Turn, err error) {
	if work.Answers = e.answers; len(work.Answers)+len(work.Turns)+len(work.Deliveries) == 0 {
		return nil, nil
	}
	caller := gate.Caller{Instance: e.instance, Running: e.room.running, Waiting: e.agenda.waiting(e.inbox.beyond(work.Deliveries))}
	progress, err := e.Ledger.Advance(ctx, e.Rules, e.Limits, caller, work)
	if err != nil {
		for _, claim := range progress.Claims {
			e.answers = append(e.answers, unsent(claim, "not sent: the claim's commit was not confirmed"))
		}
		return nil, err
	}
	e.answers = nil
	e.call(progress.Claims, checkedAt)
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
	return progress.Marks, nil
}
