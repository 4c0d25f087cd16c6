package consumer

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/machine"
	"github.com/binlane/binlane/internal/payout/source"
)

const (
	// checkTimeout is the longest that answers wait for a table which does not answer.
	checkTimeout = 5 * time.Second
	// failureLife outlasts the pause of a row that could not be read.
	failureLife = 35 * time.Second
)

// Check reads and marks side by side.
func (w *world) Check(ctx context.Context, c machine.Check) (machine.Rows, error) {
	if len(c.Reads)+len(c.Marks) == 0 {
		return machine.Rows{}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	var (
		marking sync.WaitGroup
		marked  machine.Rows
		markErr error
	)
	if len(c.Marks) > 0 {
		marking.Go(func() {
			marked, markErr = w.check(ctx, c.Marks, func(ids []string) (*source.Checked, error) {
				return w.Table.Change(ctx, ids, source.Change{From: source.StatusTrigger, To: source.StatusClaimed, By: c.MarkBy, Budget: c.Bytes})
			})
		})
	}
	rows, err := w.check(ctx, c.Reads, func(ids []string) (*source.Checked, error) { return w.Table.Check(ctx, ids, c.Bytes) })
	marking.Wait()
	maps.Copy(rows.Found, marked.Found)
	if rows.At.IsZero() { // a mark that has expired is set out again, also in a step without reads
		rows.At = marked.At
	}

	w.checkErr, w.checkedAt = errors.Join(err, markErr), time.Now()
	if w.checkErr != nil && ctx.Err() != nil {
		w.checkErr = fmt.Errorf("%s did not answer a row check within %s: look at the server of source.dsn", w.Table, checkTimeout)
	}
	return rows, w.checkErr
}

// checkFailure lasts until a check succeeds, though the steps between have no row to check.
func (w *world) checkFailure() error {
	if time.Since(w.checkedAt) > failureLife {
		return nil
	}
	return w.checkErr
}

func (w *world) check(ctx context.Context, questions []machine.Question, read func(ids []string) (*source.Checked, error)) (machine.Rows, error) {
	rows := machine.Rows{Found: make(map[machine.Question]attempt.Row, len(questions))}
	if len(questions) == 0 {
		return rows, nil
	}
	ids := make([]string, len(questions))
	for i, q := range questions {
		ids[i] = q.Transfer
	}
	checked, err := read(ids)
	if err != nil || checked.Time.IsZero() {
		return rows, err
	}
	// While the rows were locked, each of their moves was either before this position or not yet made.
	dated, err := w.logEnd.date(ctx, &checked.At)
	if !dated {
		return rows, err
	}
	rows.At = checked.Time
	for _, q := range questions {
		if checked.Left[q.Transfer] {
			continue
		}
		row := finding(checked, q.Transfer)
		if row.ChangedUser, err = checked.ChangedUser(ctx, q.Transfer, q.User); err != nil {
			return rows, err
		}
		rows.Found[q] = row
	}
	return rows, nil
}

func finding(c *source.Checked, id string) attempt.Row {
	row, found := c.Rows[id]
	checked := attempt.Row{
		Finding: attempt.RowElsewhere, User: row.User, Unwanted: row.Unwanted, Fields: row.Fields, Problem: row.Problem,
		Due: row.Due, Destination: row.Destination, Checked: c.At,
	}
	switch unwritten := c.Unwritten[id]; {
	case c.Shared[id]:
		checked.Finding = attempt.RowShared
	case !found && c.Busy[id]:
		checked.Finding = attempt.RowLocked
	case c.Unnamable[id]:
		checked.Finding = attempt.RowUnnamable
	case !found:
		checked.Finding = attempt.RowGone
	case errors.Is(unwritten, source.ErrBlocked):
		checked.Finding = attempt.RowBlocked
	case errors.Is(unwritten, source.ErrPassedOver):
		checked.Finding = attempt.RowPassedOver
	case unwritten != nil:
		checked.Finding, checked.Problem = attempt.RowTriggered, unwritten
	case row.Status == source.StatusTrigger:
		checked.Finding = attempt.RowTriggered
	case row.Status == source.StatusClaimed:
		checked.Finding = attempt.RowClaimed
	}
	return checked
}
