package source

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"

	"github.com/binlane/binlane/cdc/column"
)

// Mode says what a lock is for.
type Mode string

// The modes. Reading needs only the SELECT privilege.
const (
	ForReading Mode = " FOR SHARE"
	ForWriting Mode = " FOR UPDATE"
)

// Locked is a transaction that holds rows of the table. Always Release it.
type Locked struct {
	// Rows are the locked rows, by id. An id that is neither here nor Busy has no row.
	// Move keeps their Status up to date, and nothing else.
	Rows map[string]Row
	// Busy are the ids whose rows another transaction holds.
	Busy map[string]bool

	table *Table
	shape *shape
	tx    *sql.Tx
}

// Lock reads and locks rows by id, without waiting for any.
func (t *Table) Lock(ctx context.Context, ids []string, mode Mode) (*Locked, error) {
	tx, s, err := t.begin(ctx, nil)
	if err != nil {
		return nil, err
	}
	l := &Locked{Rows: make(map[string]Row, len(ids)), Busy: map[string]bool{}, table: t, shape: s, tx: tx}
	if err := l.lock(ctx, ids, mode); err != nil {
		l.Release()
		return nil, fmt.Errorf("lock rows of %s: %w", t, err)
	}
	return l, nil
}

func (l *Locked) lock(ctx context.Context, ids []string, mode Mode) error {
	if err := l.read(ctx, ids, string(mode)+" SKIP LOCKED"); err != nil {
		return err
	}
	// SKIP LOCKED leaves out a locked row and a missing one alike.
	for _, id := range ids {
		if _, found := l.Rows[id]; found {
			continue
		}
		err := l.read(ctx, []string{id}, string(mode)+" NOWAIT")
		if refused(err, errorLockedNow) {
			l.Busy[id] = true
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (l *Locked) read(ctx context.Context, ids []string, locking string) error {
	for row, err := range l.table.rows(ctx, l.tx, l.shape, l.shape.byID+" WHERE "+l.shape.idIn(ids)+locking) {
		if err != nil {
			return err
		}
		l.Rows[row.ID] = row
	}
	return nil
}

// Session is the transaction, for reading the binlog position while the rows cannot move.
func (l *Locked) Session() *sql.Tx { return l.tx }

// Move writes a status to those of the ids whose rows are locked ForWriting and
// in the status from. The binlog gets the rows in due order. It returns the rows
// that a constraint or a trigger refused, and moves all the others.
func (l *Locked) Move(ctx context.Context, ids []string, to, from Status) (refusals map[string]error, err error) {
	ids = slices.DeleteFunc(slices.Clone(ids), func(id string) bool {
		row, locked := l.Rows[id]
		return !locked || row.Status != from
	})
	if err := l.update(ctx, ids, to); !errors.Is(err, errRowRefused) {
		return nil, err
	}
	refusals = map[string]error{}
	for _, id := range ids {
		if err := l.update(ctx, []string{id}, to); errors.Is(err, errRowRefused) {
			refusals[id] = err
		} else if err != nil {
			return nil, err
		}
	}
	return refusals, nil
}

func (l *Locked) update(ctx context.Context, ids []string, to Status) error {
	if len(ids) == 0 {
		return nil
	}
	s := l.shape
	_, err := l.tx.ExecContext(ctx, "UPDATE "+s.byID+" SET "+column.QuoteName(s.status.Name)+" = "+s.statuses[to]+" WHERE "+s.idIn(ids)+s.order())
	if err != nil {
		return fmt.Errorf("write %s to %s: %w", statusKeys[to], l.table, withoutValues(err))
	}
	for _, id := range ids {
		row := l.Rows[id]
		row.Status = to
		l.Rows[id] = row
	}
	return nil
}

// Commit keeps the moves and releases the rows.
func (l *Locked) Commit() error {
	if err := l.tx.Commit(); err != nil {
		return fmt.Errorf("commit to %s: %w", l.table, err)
	}
	return nil
}

// Release undoes the moves unless they were committed, and releases the rows.
func (l *Locked) Release() { _ = l.tx.Rollback() }
