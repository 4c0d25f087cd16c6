package consumer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/machine"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/position"
	"github.com/binlane/binlane/transfer"
)

var errUntrusted = errors.New("refusals are written to their rows once the ledger is known to have lost nothing, or after binlane recover")

func (w *writer) planRefusals(ctx context.Context, heads []machine.Head, before map[string]attempt.History) (*source.Locked, map[statusMove][]string, error) {
	if !w.trusted.Load() { // the row may by now be a forgotten attempt's
		return nil, nil, errUntrusted
	}
	// A failover may have lost another owner's mark, of which only Kafka knows. No row is locked while that is asked.
	if err := w.witness.hear(ctx); err != nil {
		return nil, nil, fmt.Errorf("%w: %w", errUntrusted, err)
	}
	locked, histories, err := w.lockWithHistories(ctx, heads, before)
	if err != nil {
		return locked, nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, lockedWait)
	defer cancel()
	if whole, err := w.Ledger.Whole(ctx, w.witness.known()); !whole {
		return locked, nil, cmp.Or(err, errUntrusted)
	}
	moves := map[statusMove][]string{}
	for _, h := range heads {
		history := histories[h.Transfer]
		e := history.Entry(h.Seq)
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

// planUnmarked spares a row in the trigger status that may have taken the paid one's id. So it waits for the relay, which notes removals.
func (w *writer) planUnmarked(ctx context.Context, heads []machine.Head, _ map[string]attempt.History) (*source.Locked, map[statusMove][]string, error) {
	locked, histories, removals, err := w.lockWithRemovals(ctx, heads, nil)
	if err != nil {
		return locked, nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, lockedWait)
	defer cancel()
	moves := map[statusMove][]string{}
	marked := statusMove{source.StatusClaimed, source.StatusSucceeded}
	unmarked := statusMove{source.StatusTrigger, source.StatusSucceeded}
	for _, h := range heads {
		e := histories[h.Transfer].Entry(h.Seq)
		status := locked.Rows[h.Transfer].Status
		// Another entry's mark may have come meanwhile. That of a new row with the paid one's id has to stay.
		if e != nil && status == source.StatusClaimed && !histories[h.Transfer].Former(e) {
			moves[marked] = append(moves[marked], h.Transfer)
		}
		if e == nil || status != source.StatusTrigger {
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

// lockWithRemovals returns what attempt.Rules.Replaced needs. It begins again if more lanes than the given ones have to catch up.
func (w *writer) lockWithRemovals(ctx context.Context, heads []machine.Head, lanes []string) (*source.Locked, map[string]attempt.History, map[string]attempt.Removals, error) {
	ids := transfersOf(heads)
	locked, err := w.lockCaughtUp(ctx, ids, lanes)
	if err != nil {
		return locked, nil, nil, err
	}
	query, cancel := context.WithTimeout(ctx, lockedWait)
	defer cancel()
	histories, err := w.Ledger.HistoriesWithFields(query, ids...)
	if err != nil {
		return locked, nil, nil, err
	}
	removals, err := w.Ledger.Removals(query, ids...)
	caughtUp := len(lanes)
	for _, h := range heads {
		if e := histories[h.Transfer].Entry(h.Seq); e != nil && removals[h.Transfer].Emptied.Outdates(e) && !slices.Contains(lanes, h.User) {
			lanes = append(lanes, h.User)
		}
	}
	if err != nil || len(lanes) == caughtUp {
		return locked, histories, removals, err
	}
	locked.Release()
	return w.lockWithRemovals(ctx, heads, lanes)
}

// lockWithHistories returns histories that have every move of the locked rows.
//
// A mark shows in the row itself whether it has moved again. Without one, a row
// that left the trigger status and came back looks as if it had never moved. Only
// the log can tell, so the ledger has to catch up with it while the rows cannot move.
func (w *writer) lockWithHistories(ctx context.Context, heads []machine.Head, histories map[string]attempt.History) (locked *source.Locked, _ map[string]attempt.History, err error) {
	ids := transfersOf(heads)
	var lanes []string
	for _, h := range heads {
		if histories[h.Transfer].Find(func(e *attempt.Entry) bool { return e.Seq == h.Seq && !e.Marked }) != nil {
			lanes = append(lanes, h.User)
		}
	}
	if len(lanes) == 0 {
		locked, err = w.Table.Lock(ctx, ids, dbserver.ForWriting)
	} else {
		locked, err = w.lockCaughtUp(ctx, ids, lanes)
	}
	if err != nil {
		return locked, nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, lockedWait)
	defer cancel()
	histories, err = w.Ledger.Histories(ctx, ids...)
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
	w.hurried.Add(1)
	defer w.hurried.Add(-1)
	w.hurry.send()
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
