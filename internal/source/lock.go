package source

import (
	"context"
	"database/sql"
	"fmt"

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
	// Rows are the locked rows, by id. An id that is in none of these maps has no row.
	// Move keeps their Status up to date, and nothing else.
	Rows map[string]Row
	// Busy are the ids whose rows another transaction holds.
	Busy map[string]bool
	// Unnamable are the ids that were not looked for, because no SQL constant stands for their text.
	Unnamable map[string]bool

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
	l := &Locked{Rows: make(map[string]Row, len(ids)), Busy: map[string]bool{}, Unnamable: map[string]bool{}, table: t, shape: s, tx: tx}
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
		if l.shape.id.Kind() == column.KindText && len(literalsOf(l.shape.id, []string{id})) == 0 {
			l.Unnamable[id] = true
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

// Commit keeps the moves and releases the rows.
func (l *Locked) Commit() error {
	if err := l.tx.Commit(); err != nil {
		return fmt.Errorf("commit to %s: %w", l.table, err)
	}
	return nil
}

// Release undoes the moves unless they were committed, and releases the rows.
func (l *Locked) Release() { _ = l.tx.Rollback() }
