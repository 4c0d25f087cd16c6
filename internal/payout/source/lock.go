package source

import (
	"context"
	"database/sql"
	"fmt"
	"slices"

	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/internal/platform/mysqlerr"
)

// Locked is a transaction that holds rows of the table. Always Release it.
type Locked struct {
	// Rows are the locked rows, by id. An id that is in none of these maps has no row.
	// SetStatus keeps their Status up to date, and nothing else.
	Rows map[string]Row
	// Busy are the ids whose rows another transaction holds. On MySQL 5.7, a row that was slow to read can be among them.
	Busy map[string]bool
	// Unnamable are the ids that were not looked for, because no SQL constant stands for their text.
	Unnamable map[string]bool

	table    *Table
	shape    *shape
	tx       *sql.Tx
	userKeys map[string]string // by spelling
	// refused means that a statement has failed for a locked row.
	refused bool
}

// Lock reads and locks rows by id, without waiting for any. It fails with
// ErrReadOnly unless the server is a primary.
func (t *Table) Lock(ctx context.Context, ids []string, mode dbserver.Mode) (*Locked, error) {
	return t.lockOn(ctx, dbserver.Primary, ids, mode)
}

func (t *Table) lockOn(ctx context.Context, fit dbserver.Fit, ids []string, mode dbserver.Mode) (*Locked, error) {
	busy := map[string]bool{}
	for {
		tx, s, err := t.shapes.Begin(ctx, fit, sql.LevelDefault)
		if err != nil {
			return nil, err
		}
		l := &Locked{Rows: make(map[string]Row, len(ids)), Busy: busy, Unnamable: map[string]bool{}, table: t, shape: s, tx: tx}
		if err := l.lock(ctx, l.lacking(ids), mode); err != nil {
			l.Release()
			if mysqlerr.Is(err, mysqlerr.Deadlock) {
				continue
			}
			return nil, fmt.Errorf("lock rows of %s: %w", t, err)
		}
		// MariaDB's NOWAIT is a timeout, which may have undone the transaction.
		if s.Dialect != dbserver.MariaDB || !l.refused || l.survivesTimeout(ctx) {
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
		if l.shape.unnamable(id) {
			l.Unnamable[id] = true
		} else {
			unknown = append(unknown, id)
		}
	}
	return l.lockRest(ctx, unknown, mode)
}

// lockRest tells locked rows from missing ones. Its round trips do not grow with their number, unless
// their inserts have yet to commit. A row is gone only on the word of a locking read that succeeded.
func (l *Locked) lockRest(ctx context.Context, ids []string, mode dbserver.Mode) error {
	if len(ids) == 0 {
		return nil
	}
	// On 5.7 a locked row is known by now, and this keeps "gone" from resting on a statement that raced its time limit.
	err := l.read(ctx, "", ids, l.shape.Dialect.NoWait(mode))
	locked := mysqlerr.Is(err, mysqlerr.LockedNow) || l.shape.Dialect == dbserver.MariaDB && mysqlerr.Is(err, mysqlerr.LockWait)
	if !locked {
		return err
	}
	l.refused = true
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

// lacking returns the ids of which nothing is known yet.
func (l *Locked) lacking(ids []string) []string {
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool {
		_, found := l.Rows[id]
		return found || l.Busy[id]
	})
}

func (l *Locked) read(ctx context.Context, hint string, ids []string, locking string) error {
	q := l.shape.withIDs(ids)
	q.hint = hint
	q.tail = locking
	for row, err := range l.table.rows(ctx, l.tx, l.shape, q) {
		if err != nil {
			return err
		}
		l.Rows[row.ID] = row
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
