package consumer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/platform/beat"
	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/internal/platform/health"
	"github.com/binlane/binlane/position"
	"github.com/binlane/binlane/transfer"
)

const (
	writeBatch = 256
	// unmarkedBatch is larger, because each such batch waits for the relay's next save.
	unmarkedBatch = 2048
	writePoll     = time.Second
	// writeGather lets outcomes share a commit. No lane waits for a writeback.
	writeGather = 20 * time.Millisecond
	// lockedWait is the longest that rows stay locked while the ledger catches up.
	lockedWait = 2 * time.Second
)

// writer does one kind of writeback chore. Refusals have their own, since they may have to wait.
type writer struct {
	*Consumer
	owned *ownership
	inbox *inbox
	chore attempt.Chore
	wake  signal
}

func (w *writer) run(ctx context.Context) {
	for ctx.Err() == nil {
		next, err := w.drain(ctx)
		if ctx.Err() != nil {
			return
		}
		w.Health.Warn(health.Name(w.chore), err)
		if err != nil && !pause(ctx, pauseAfterError) {
			return
		}
		select {
		case <-w.wake:
			pause(ctx, writeGather)
		case <-time.After(time.Until(next)):
		case <-ctx.Done():
		}
	}
}

// drain does all chores that are due, and returns when to look again.
func (w *writer) drain(ctx context.Context) (next time.Time, err error) {
	most := writeBatch
	if w.Rules.Mark == "" {
		most = unmarkedBatch
	}
	for more := true; more && err == nil; {
		query, cancel := context.WithTimeout(ctx, queryTimeout)
		var heads []ledger.Head
		heads, err = w.Ledger.Chores(query, w.chore, w.owned.list(), most)
		now := time.Now()
		next = beat.After(now, writePoll)
		for i, h := range heads {
			if h.Due.After(now) {
				heads, next = heads[:i], earlier(next, h.Due)
				break
			}
		}
		more = len(heads) == most
		if len(heads) > 0 {
			done, passedOver := map[ledger.Ref]bool{}, map[string]bool{}
			err = w.write(query, heads, done, passedOver)
			// What was not tried stays due, and so does not come back together with the blocked row.
			heads = slices.DeleteFunc(heads, func(h ledger.Head) bool { return passedOver[h.Transfer] })
			err = errors.Join(err, w.Ledger.Wrote(query, heads, done))
			if len(done) < len(heads) {
				next = now
			}
		}
		cancel()
	}
	return next, err
}

// write is compare-and-set: a row that the application has changed is left as it is.
func (w *writer) write(ctx context.Context, heads []ledger.Head, done map[ledger.Ref]bool, passedOver map[string]bool) error {
	ids := make([]string, len(heads))
	for i, h := range heads {
		ids[i] = h.Transfer
	}
	locked, moves, err := w.plan(ctx, heads, ids)
	if locked != nil {
		defer locked.Release()
	}
	if err != nil {
		return err
	}
	var refusal error
	failed := locked.Busy
	for m, ids := range moves {
		unmoved, err := locked.SetStatus(ctx, ids, m.to, m.from)
		if err != nil {
			return err
		}
		for id, why := range unmoved {
			failed[id] = true
			if errors.Is(why, source.ErrPassedOver) {
				passedOver[id] = true
			} else {
				refusal = why
			}
		}
	}
	if err := locked.Commit(); err != nil {
		return err
	}
	for _, h := range heads {
		if !failed[h.Transfer] {
			done[h.Ref] = true
		}
	}
	return refusal
}

type statusMove struct{ from, to source.Status }

// plan locks the rows, and says which get what.
func (w *writer) plan(ctx context.Context, heads []ledger.Head, ids []string) (*source.Locked, map[statusMove][]string, error) {
	if w.chore == attempt.ChoreWriteSuccess {
		return w.planSuccesses(ctx, heads, ids)
	}
	// The row may by now be a forgotten attempt's.
	if standing, err := w.Ledger.Standing(ctx); err != nil || standing.Stopped {
		return nil, nil, cmp.Or(err, errors.New("refusals are written to their rows after binlane recover"))
	}
	locked, histories, err := w.lockWithHistories(ctx, heads, ids)
	if err != nil {
		return locked, nil, err
	}
	moves := map[statusMove][]string{}
	for _, h := range heads {
		history := histories[h.Transfer]
		e := history.Find(func(e *attempt.Entry) bool { return e.Seq == h.Seq })
		if e == nil || e.Chore != w.chore || history.Superseded(e) {
			continue
		}
		m := statusMove{source.StatusClaimed, source.StatusTrigger}
		if e.State == transfer.StateRejected {
			m.to = source.StatusRejected
			if !e.Marked {
				m.from = source.StatusTrigger
			}
			changedUser, err := locked.ChangedUser(ctx, h.Transfer, e.RowUser())
			if err != nil {
				return locked, nil, err
			}
			if !w.Rules.WritesRejected || !e.Marked && changedUser {
				continue
			}
		}
		moves[m] = append(moves[m], h.Transfer)
	}
	return locked, moves, nil
}

// planSuccesses spares a row in the trigger status that may have taken the paid one's id. Only such a row
// makes the writeback wait for the relay, which notes removals.
func (w *writer) planSuccesses(ctx context.Context, heads []ledger.Head, ids []string) (*source.Locked, map[statusMove][]string, error) {
	moves := map[statusMove][]string{{source.StatusClaimed, source.StatusSucceeded}: ids}
	locked, err := w.Table.Lock(ctx, ids, dbserver.ForWriting)
	if err != nil || !w.Rules.WritesSucceeded { // the chore may date from another configuration
		return locked, nil, err
	}
	triggered := func(id string) bool { return locked.Rows[id].Status == source.StatusTrigger }
	if !slices.ContainsFunc(ids, triggered) {
		return locked, moves, nil
	}
	locked.Release()
	if locked, err = w.lockCaughtUp(ctx, ids, nil); err != nil {
		return locked, nil, err
	}
	histories, err := w.Ledger.Histories(ctx, ids...)
	if err != nil {
		return locked, nil, err
	}
	removals, err := w.Ledger.Removals(ctx, ids...)
	if err != nil {
		return locked, nil, err
	}
	unmarked := statusMove{source.StatusTrigger, source.StatusSucceeded}
	for _, h := range heads {
		e := histories[h.Transfer].Find(func(e *attempt.Entry) bool { return e.Seq == h.Seq })
		if e == nil || !triggered(h.Transfer) {
			continue
		}
		row := attempt.Row{Fields: locked.Rows[h.Transfer].Fields, Removals: removals[h.Transfer]}
		if row.ChangedUser, err = locked.ChangedUser(ctx, h.Transfer, e.RowUser()); err != nil {
			return locked, nil, err
		}
		if !w.Rules.Replaced(e, histories[h.Transfer], row) {
			moves[unmarked] = append(moves[unmarked], h.Transfer)
		}
	}
	return locked, moves, nil
}

// lockWithHistories returns histories that have every move of the locked rows.
//
// A mark shows in the row itself whether it has moved again. Without one, a row
// that left the trigger status and came back looks as if it had never moved. Only
// the log can tell, so the ledger has to catch up with it while the rows cannot move.
func (w *writer) lockWithHistories(ctx context.Context, heads []ledger.Head, ids []string) (*source.Locked, map[string]attempt.History, error) {
	histories, err := w.Ledger.Histories(ctx, ids...)
	if err != nil {
		return nil, nil, err
	}
	var lanes []string
	for _, h := range heads {
		if histories[h.Transfer].Find(func(e *attempt.Entry) bool { return e.Seq == h.Seq && !e.Marked }) != nil {
			lanes = append(lanes, h.User)
		}
	}
	var locked *source.Locked
	if len(lanes) == 0 {
		locked, err = w.Table.Lock(ctx, ids, dbserver.ForWriting)
	} else {
		locked, err = w.lockCaughtUp(ctx, ids, lanes)
	}
	if err == nil {
		histories, err = w.Ledger.Histories(ctx, ids...)
	}
	return locked, histories, err
}

func (w *writer) lockCaughtUp(ctx context.Context, ids, lanes []string) (*source.Locked, error) {
	// Once before locking, so that a relay which is behind or down blocks no row.
	if err := w.catchUp(ctx, w.Table.Session(), lanes, queryTimeout/2); err != nil {
		return nil, err
	}
	locked, err := w.Table.Lock(ctx, ids, dbserver.ForWriting)
	if err != nil {
		return nil, err
	}
	return locked, w.catchUp(ctx, locked.Session(), lanes, lockedWait)
}

// catchUp waits until the ledger has every removal from before now, and the lanes' every record.
func (w *writer) catchUp(ctx context.Context, session position.Session, lanes []string, limit time.Duration) error {
	defer w.inbox.hurry()()
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	now, err := position.Current(ctx, session)
	if err == nil {
		err = w.AwaitRelay(ctx, now)
	}
	if err == nil && len(lanes) > 0 {
		err = w.Topic.AwaitLanes(ctx, lanes)
	}
	if err != nil {
		return fmt.Errorf("an outcome is written to a row in the trigger status once the relay and intake have caught up with the binlog: %w", err)
	}
	return nil
}
