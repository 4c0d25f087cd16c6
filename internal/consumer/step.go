package consumer

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/binlane/binlane/internal/attempt"
	"github.com/binlane/binlane/internal/gate"
	"github.com/binlane/binlane/internal/ledger"
	"github.com/binlane/binlane/internal/source"
	"github.com/binlane/binlane/position"
)

// checkLife is how long a row check may stand for the row. It matters when the
// process freezes between the check and the claim.
const checkLife = 5 * time.Second

// step checks the heads' rows, claims, and starts the calls. The answers that
// have come since the last step share the claims' commit.
func (e *engine) step(ctx context.Context, heads []ledger.Head) error {
	checkedAt := time.Now()
	// A table that does not answer must leave time for the ledger. Marks have the rest of the step's time.
	locking, cancel := context.WithCancel(ctx)
	defer cancel()
	giveUp := time.AfterFunc(checkLife, cancel)
	turns, locked, checkErr := e.check(locking, heads)
	if !giveUp.Stop() && checkErr != nil {
		checkErr = fmt.Errorf("%s did not answer a row check within %s: look at the server of source.dsn", e.Table, checkLife)
	}
	if locked != nil {
		defer locked.Release()
	}
	// Without the application's table there are no new claims, but the answers must not wait.
	claims, marks, err := e.advance(ctx, turns)
	e.call(claims, checkedAt)
	if err != nil || len(marks) == 0 {
		return errors.Join(checkErr, err)
	}
	// The ledger now knows that these marks will be ours. They are committed before the claim.
	if marks, err = e.mark(ctx, locked, marks); err != nil {
		return err
	}
	claims, _, err = e.advance(ctx, marks)
	e.call(claims, checkedAt)
	return err
}

// check reads the waiting heads' rows under lock. If rows are to be marked, it
// returns them still locked. On an error it returns the turns that need no row.
func (e *engine) check(ctx context.Context, heads []ledger.Head) (turns []ledger.Turn, locked *source.Locked, err error) {
	var waiting []ledger.Turn
	var ids, users []string
	for _, h := range heads {
		owned, ok := e.owned.of(h.Partition)
		switch turn := (ledger.Turn{Ref: h.Ref, Owned: owned}); {
		case ok && h.Chore == attempt.ChoreCall:
			waiting, ids, users = append(waiting, turn), append(ids, h.Transfer), append(users, h.RowUser)
		case ok:
			turns = append(turns, turn)
		}
	}
	if len(waiting) == 0 {
		return turns, nil, nil
	}
	mode := source.ForReading
	if e.Rules.Mark != "" {
		mode = source.ForWriting
	}
	if locked, err = e.Table.Lock(ctx, ids, mode); err != nil {
		return turns, nil, err
	}
	// While the rows are locked, each of their moves is either before this position or not yet made.
	at, err := e.logEnd.read(ctx, locked.Session())
	for i := 0; i < len(waiting) && err == nil; i++ {
		waiting[i].Row = finding(locked, ids[i], at)
		waiting[i].Row.ChangedUser, err = locked.ChangedUser(ctx, ids[i], users[i])
	}
	if err != nil {
		locked.Release()
		return turns, nil, err
	}
	turns = append(turns, waiting...)
	if e.Rules.Mark == "" {
		locked.Release()
		return turns, nil, nil
	}
	return turns, locked, nil
}

func finding(locked *source.Locked, id string, at position.Position) attempt.Row {
	row, found := locked.Rows[id]
	checked := attempt.Row{Finding: attempt.RowElsewhere, User: row.User, Fields: row.Fields, Problem: row.Problem, Due: row.Due, Destination: row.Destination, Checked: at}
	switch {
	case !found && locked.Busy[id]:
		checked.Finding = attempt.RowLocked
	case locked.Unnamable[id]:
		checked.Finding = attempt.RowUnnamable
	case !found:
		checked.Finding = attempt.RowGone
	case row.Status == source.StatusTrigger:
		checked.Finding = attempt.RowTriggered
	case row.Status == source.StatusClaimed:
		checked.Finding = attempt.RowClaimed
	}
	return checked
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

// advance commits the answers in hand and the turns.
func (e *engine) advance(ctx context.Context, turns []ledger.Turn) (claims []ledger.Claim, marks []ledger.Turn, err error) {
	if len(e.answers) == 0 && len(turns) == 0 {
		return nil, nil, nil
	}
	caller := gate.Caller{Instance: e.instance, Running: e.room.running, Waiting: e.agenda.waiting()}
	progress, err := e.Ledger.Advance(ctx, e.Rules, e.Limits, caller, e.answers, turns)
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
	for _, h := range progress.Heads {
		e.agenda.put(h)
	}
	for _, change := range progress.Changes {
		e.announce(change)
	}
	return progress.Claims, progress.Marks, nil
}
