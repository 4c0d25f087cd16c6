package consumer

import (
	"context"
	"fmt"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/position"
)

const (
	// checkLife is how long a row check may stand for the row. It matters when the
	// process freezes between the check and the claim.
	checkLife = 5 * time.Second
	// checkPatience is the longest that the ledger's lock is held for a row check.
	checkPatience = 50 * time.Millisecond
	// A check that has waited this long for the ledger's lock lets its rows go, and is made again. A slow
	// one would be late then, so it is kept for longer.
	quickCheckKeeps, slowCheckKeeps = 100 * time.Millisecond, time.Second
)

// check is one locking read of rows, which runs while the ledger's transaction begins.
type check struct {
	// asked is false for a check of no rows.
	asked bool
	// done is closed once the members below are set.
	done   chan struct{}
	cancel context.CancelFunc

	rows map[ledger.Question]attempt.Row
	// locked is nil unless the rows are to be marked.
	locked *source.Locked
	err    error
	// quick means that it succeeded in half of checkPatience.
	quick bool
	// expiry is nil if the check failed, and once it is taken.
	expiry *time.Timer
}

// startCheck must not be called again until the check is released.
func (e *engine) startCheck(ctx context.Context, questions []ledger.Question) *check {
	c := &check{asked: len(questions) > 0, done: make(chan struct{})}
	ctx, c.cancel = context.WithCancel(ctx)
	if !c.asked {
		close(c.done)
		return c
	}
	began, keeps := time.Now(), slowCheckKeeps
	if e.quickChecks {
		keeps = quickCheckKeeps
	}
	go func() {
		defer close(c.done)
		// A table that does not answer must leave time for the ledger. Marks have the rest of the step's time.
		giveUp := time.AfterFunc(checkLife, c.cancel)
		c.rows, c.locked, c.err = e.lock(ctx, questions)
		if !giveUp.Stop() && c.err != nil {
			c.err = fmt.Errorf("%s did not answer a row check within %s: look at the server of source.dsn", e.Table, checkLife)
		}
		c.quick = c.err == nil && time.Since(began) < checkPatience/2
		if c.err == nil {
			c.expiry = time.AfterFunc(keeps, c.unlock)
		}
	}()
	return c
}

// take returns the rows, which then no longer expire, or none if they are late or have expired.
func (c *check) take() (rows map[ledger.Question]attempt.Row, expired bool) {
	select {
	case <-c.done:
	case <-time.After(checkPatience):
		return nil, false
	}
	if c.expiry != nil && !c.expiry.Stop() {
		return nil, true
	}
	c.expiry = nil
	return c.rows, false
}

func (c *check) wait() error {
	<-c.done
	return c.err
}

func (c *check) release() {
	<-c.done
	if c.expiry != nil {
		c.expiry.Stop()
	}
	c.unlock()
	c.cancel()
}

func (c *check) unlock() {
	if c.locked != nil {
		c.locked.Release()
	}
}

// lock answers the questions. It keeps the rows locked only if they are to be marked.
func (e *engine) lock(ctx context.Context, questions []ledger.Question) (map[ledger.Question]attempt.Row, *source.Locked, error) {
	mode, ids := dbserver.ForReading, make([]string, len(questions))
	if e.Rules.Mark != "" {
		mode = dbserver.ForWriting
	}
	for i, q := range questions {
		ids[i] = q.Transfer
	}
	locked, err := e.Table.Lock(ctx, ids, mode)
	if err != nil {
		return nil, nil, err
	}
	// While the rows are locked, each of their moves is either before this position or not yet made.
	at, err := e.logEnd.read(ctx, locked.Session())
	rows := make(map[ledger.Question]attempt.Row, len(questions))
	for i := 0; i < len(questions) && err == nil; i++ {
		q := questions[i]
		row := finding(locked, q.Transfer, at)
		row.ChangedUser, err = locked.ChangedUser(ctx, q.Transfer, q.User)
		rows[q] = row
	}
	if err != nil {
		locked.Release()
		return nil, nil, err
	}
	if mode == dbserver.ForReading {
		locked.Release()
		return rows, nil, nil
	}
	return rows, locked, nil
}

func finding(locked *source.Locked, id string, at position.Position) attempt.Row {
	row, found := locked.Rows[id]
	checked := attempt.Row{Finding: attempt.RowElsewhere, User: row.User, Unwanted: row.Unwanted, Fields: row.Fields, Problem: row.Problem, Due: row.Due, Destination: row.Destination, Checked: at}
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
