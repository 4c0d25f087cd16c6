package source

import (
	"context"
	"database/sql"
	"fmt"
	"math"

	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/internal/platform/mysqlerr"
)

// Locked is a transaction that holds rows of the table. Always Release it.
type Locked struct {
	found
	// Results are for the values of writeback.set.
	Results Results

	table    *Table
	shape    *shape
	tx       *sql.Tx
	userKeys map[string]string // by spelling
	// refusals counts the statements that have failed for a locked row.
	refusals int
	// contested are the rows that the last SetStatus passed over, because another transaction holds their index entries.
	contested map[string]bool
	// inIDOrder means that rows are written by id, and not in due order.
	inIDOrder bool
}

// mostRefusals bounds the round trips that tell missing rows from those whose inserts have yet to commit.
const mostRefusals = 12

// opener begins a transaction on a fit server, with the table's present shape.
type opener func(context.Context) (*sql.Tx, *shape, error)

// Lock reads and locks rows by id, without waiting for any. It fails with
// ErrReadOnly unless the server is a primary.
func (t *Table) Lock(ctx context.Context, ids []string, mode dbserver.Mode) (*Locked, error) {
	return t.lockIn(ctx, t.beginOnPrimary, ids, mode, math.MaxInt)
}

func (t *Table) lockOn(ctx context.Context, fit dbserver.Fit, ids []string, mode dbserver.Mode) (*Locked, error) {
	begin := func(ctx context.Context) (*sql.Tx, *shape, error) { return t.shapes.Begin(ctx, fit, sql.LevelDefault) }
	return t.lockIn(ctx, begin, ids, mode, 0)
}

// beginOnPrimary leaves it to the cache to explain a refusal, and to load a new definition.
func (t *Table) beginOnPrimary(ctx context.Context) (*sql.Tx, *shape, error) {
	tx, err := t.db.BeginTx(ctx, nil)
	if err != nil {
		return nil, nil, err
	}
	s := t.shapes.Latest()
	current := false
	err = dbserver.Send(ctx, tx, t.opening(), func(a *dbserver.Answers) (err error) {
		current, err = t.opened(a, s)
		return err
	})
	if err == nil && current {
		return tx, s, nil
	}
	_ = tx.Rollback()
	return t.shapes.Begin(ctx, dbserver.Primary, sql.LevelDefault)
}

// lockIn takes a budget as Change has it.
func (t *Table) lockIn(ctx context.Context, begin opener, ids []string, mode dbserver.Mode, budget int) (*Locked, error) {
	busy := map[string]bool{}
	for {
		tx, s, err := begin(ctx)
		if err != nil {
			return nil, err
		}
		l := &Locked{found: newFound(len(ids), budget), table: t, shape: s.within(budget), tx: tx}
		l.Busy = busy
		if err := l.lock(ctx, l.lacking(ids), mode); err != nil {
			l.Release()
			if mysqlerr.Is(err, mysqlerr.Deadlock) {
				continue
			}
			return nil, fmt.Errorf("lock rows of %s: %w", t, err)
		}
		// MariaDB's NOWAIT is a timeout, which may have undone the transaction.
		if s.Dialect != dbserver.MariaDB || l.refusals == 0 || l.survivesTimeout(ctx) {
			return l, nil
		}
		l.Release()
	}
}

func (l *Locked) lock(ctx context.Context, ids []string, mode dbserver.Mode) error {
	if err := l.lockFree(ctx, ids, mode); err != nil {
		return err
	}
	// That left out a locked row and a missing one alike.
	var unknown []string
	for _, id := range l.lacking(ids) {
		if l.shape.id.unnamable(id) {
			l.Unnamable[id] = true
		} else {
			unknown = append(unknown, id)
		}
	}
	if err := l.lockRest(ctx, unknown, mode); err != nil {
		return err
	}
	return l.dropShared(ctx)
}

// lockRest tells locked rows from missing ones. Its round trips do not grow with their number.
// A row is gone only on the word of a locking read that succeeded.
func (l *Locked) lockRest(ctx context.Context, ids []string, mode dbserver.Mode) error {
	if len(ids) == 0 {
		return nil
	}
	if l.refusals >= mostRefusals {
		l.takeAsBusy(ids)
		return nil
	}
	// On 5.7 a locked row is known by now, and this keeps "gone" from resting on a statement that raced its time limit.
	err := l.read(ctx, "", ids, l.shape.Dialect.NoWait(mode))
	locked := mysqlerr.Is(err, mysqlerr.LockedNow) || l.shape.Dialect == dbserver.MariaDB && mysqlerr.Is(err, mysqlerr.LockWait)
	if !locked {
		return err
	}
	l.refusals++
	if len(ids) == 1 {
		l.Busy[ids[0]] = true
		return nil
	}
	visible, err := l.shape.ids(ctx, l.tx, l.shape.withIDs(l.lacking(ids)).among())
	if err != nil {
		return err
	}
	for _, id := range visible {
		l.Busy[id] = true
	}
	rest := l.lacking(ids)
	if err := l.lockRest(ctx, rest[:len(rest)/2], mode); err != nil {
		return err
	}
	return l.lockRest(ctx, rest[len(rest)/2:], mode)
}

// lockFree locks those of the rows that no other transaction holds.
func (l *Locked) lockFree(ctx context.Context, ids []string, mode dbserver.Mode) error {
	if l.shape.Dialect == dbserver.MySQL57 {
		return l.lockWithTimeLimit(ctx, ids, mode)
	}
	return l.read(ctx, "", ids, l.shape.Dialect.SkipLocked(mode))
}

func (l *Locked) read(ctx context.Context, hint string, ids []string, locking string) error {
	q := l.shape.withIDs(ids)
	q.hint = hint
	q.tail = locking
	for row, err := range l.table.rows(ctx, l.tx, l.shape, q) {
		if err != nil {
			return err
		}
		l.keep(row)
	}
	return nil
}

// Session is the transaction, for reading the binlog position while the rows cannot change.
func (l *Locked) Session() *sql.Tx { return l.tx }

// Commit keeps the writes and releases the rows.
func (l *Locked) Commit() error {
	if err := l.tx.Commit(); err != nil {
		return fmt.Errorf("commit to %s: %w", l.table, err)
	}
	return nil
}

// Release undoes the writes unless they were committed, and releases the rows.
func (l *Locked) Release() { _ = l.tx.Rollback() }
