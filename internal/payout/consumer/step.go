package consumer

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/payout/source"
)

// step checks the rows of heads and of new records, claims, and starts the calls. The answers
// that have come since the last step share the claims' commit, and so does the records' intake.
func (e *engine) step(ctx context.Context, heads []ledger.Head) error {
	work, questions := e.plan(e.topUp(heads))
	check := e.startCheck(ctx, questions)
	defer func() { check.release() }()
	work.Rows = func(anew bool) map[ledger.Question]attempt.Row {
		rows, expired := check.take()
		if expired || anew && rows != nil && e.quickChecks {
			check.release()
			e.checkedAt, check = time.Now(), e.startCheck(ctx, questions)
			rows, _ = check.take()
		}
		return rows
	}
	// The check runs beside the ledger's transaction only while checks are quick, so a late one costs a single step.
	if !e.quickChecks && check.wait() != nil {
		// Without the application's table there are no new claims, but the answers must not wait.
		work, _ = e.plan(slices.DeleteFunc(heads, func(h ledger.Head) bool { return h.Chore == attempt.ChoreCall }), nil)
	}
	marks, err := e.advance(ctx, work)
	err = errors.Join(check.wait(), err)
	if check.asked {
		e.quickChecks = check.quick
	}
	if err != nil || len(marks) == 0 {
		return err
	}
	// The ledger now knows that these marks will be ours. They are committed before the claim.
	if marks, err = e.mark(ctx, check.locked, marks); err != nil {
		return err
	}
	return e.commit(ctx, marks)
}

// topUp adds heads, and then new records, for the slots that have come free since heads were chosen.
// Spare heads follow, for the slots that may come free before the step has the ledger's lock.
func (e *engine) topUp(heads []ledger.Head) ([]ledger.Head, []ledger.Delivery) {
	e.collect()
	e.checkedAt = time.Now()
	room := e.room.free(gate.Whole, false, e.checkedAt) - len(heads)
	if e.room.probing() && e.agenda.page.Due(e.checkedAt) > 0 {
		return heads, nil // the agenda chooses probes
	}
	more := e.agenda.page.Take(e.checkedAt, room)
	if len(heads)+len(more) > 0 {
		more = append(more, e.agenda.page.Take(e.checkedAt, e.room.spare())...)
	}
	return slices.Concat(heads, more), e.inbox.choose(room - len(more))
}

// commit is a step for the answers in hand, and for turns that have their rows.
func (e *engine) commit(ctx context.Context, turns []ledger.Turn) error {
	if len(e.answers)+len(turns) == 0 {
		return nil
	}
	_, err := e.advance(ctx, ledger.Work{Turns: turns})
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
		work.Turns = append(work.Turns, ledger.Turn{Ref: h.Ref, Owned: owned})
		if h.Chore == attempt.ChoreCall {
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
	unmoved, err := locked.SetStatus(ctx, ids, source.StatusClaimed, source.StatusTrigger)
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

// advance commits work with the answers that have come by the time it has the ledger's
// lock, and starts the calls that were claimed.
func (e *engine) advance(ctx context.Context, work ledger.Work) (marks []ledger.Turn, err error) {
	progress, err := e.Ledger.Advance(ctx, e.Rules, e.Limits, func() ledger.Work {
		early := len(e.answers)
		if e.quickChecks { // a slow check cannot be made anew, so it must follow the answers
			e.collect()
		}
		e.room.endedLate(len(e.answers) - early)
		work.Answers = e.answers
		work.Caller = gate.Caller{Instance: e.instance, Running: e.room.running, Waiting: e.agenda.waiting(e.inbox.beyond(work.Deliveries))}
		return work
	})
	if err != nil {
		for _, claim := range progress.Claims {
			e.answers = append(e.answers, unsent(claim, "not sent: the claim's commit was not confirmed"))
		}
		return nil, err
	}
	e.answers = nil
	e.call(progress.Claims, e.checkedAt)
	e.inbox.filled(len(progress.Claims), time.Now())
	e.room.hear(progress.Openings, time.Now())
	if e.Limits.Rate > 0 {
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
