package consumer

import (
	"context"

	"github.com/binlane/binlane/internal/attempt"
	"github.com/binlane/binlane/internal/ledger"
	"github.com/binlane/binlane/internal/source"
	"github.com/binlane/binlane/position"
)

// question asks whether a transfer's row still calls for a payment by its user.
type question struct {
	id, user string
	answer   *attempt.Row
}

// check reads under lock the rows of the waiting heads, and of each lane's first new record. If rows
// are to be marked, it returns them still locked. On an error it returns the work that needs no row.
func (e *engine) check(ctx context.Context, heads []ledger.Head, deliveries []ledger.Delivery) (work ledger.Work, locked *source.Locked, err error) {
	var questions []question
	waiting := make([]ledger.Turn, 0, len(heads)) // it never moves, so questions may point into it
	for _, h := range heads {
		owned, ok := e.owned.of(h.Partition)
		switch turn := (ledger.Turn{Ref: h.Ref, Owned: owned}); {
		case ok && h.Chore == attempt.ChoreCall:
			waiting = append(waiting, turn)
			questions = append(questions, question{h.Transfer, h.RowUser, &waiting[len(waiting)-1].Row})
		case ok:
			work.Turns = append(work.Turns, turn)
		}
	}
	asked := map[string]bool{"": true}
	for _, d := range deliveries {
		for i := range d.Arrivals {
			if a := &d.Arrivals[i]; !asked[a.User] {
				questions, asked[a.User] = append(questions, question{a.Transfer, a.User, &a.Row}), true
			}
		}
	}
	if len(questions) > 0 {
		if locked, err = e.lock(ctx, questions); err != nil {
			return work, nil, err
		}
	}
	work.Turns, work.Deliveries = append(work.Turns, waiting...), deliveries
	return work, locked, nil
}

// lock answers the questions. It keeps the rows locked only if they are to be marked.
func (e *engine) lock(ctx context.Context, questions []question) (*source.Locked, error) {
	mode, ids := source.ForReading, make([]string, len(questions))
	if e.Rules.Mark != "" {
		mode = source.ForWriting
	}
	for i, q := range questions {
		ids[i] = q.id
	}
	locked, err := e.Table.Lock(ctx, ids, mode)
	if err != nil {
		return nil, err
	}
	// While the rows are locked, each of their moves is either before this position or not yet made.
	at, err := e.logEnd.read(ctx, locked.Session())
	for i := 0; i < len(questions) && err == nil; i++ {
		q := questions[i]
		*q.answer = finding(locked, q.id, at)
		q.answer.ChangedUser, err = locked.ChangedUser(ctx, q.id, q.user)
	}
	if err != nil || mode == source.ForReading {
		locked.Release()
		return nil, err
	}
	return locked, nil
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
