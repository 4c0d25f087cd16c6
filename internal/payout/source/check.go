package source

import (
	"context"
	"time"

	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/position"
)

// Checked is what one locking read found. Its locks are released.
// An id that is in none of Rows, Busy, Unnamable and Left has no row.
type Checked struct {
	// Rows have, after a Change, the status that was written.
	Rows map[string]Row
	// Busy and Unnamable are as in Locked.
	Busy, Unnamable map[string]bool
	// Left are the ids of which nothing is said, because the budget was spent or the table's definition changed.
	Left map[string]bool
	// Unwritten says why a Change did not write a row: a refusal, ErrBlocked or ErrPassedOver.
	Unwritten map[string]error
	// At is the binlog's end while the rows were locked, and Time the server's clock then, in UTC.
	At   position.Position
	Time time.Time

	table *Table
	shape *shape
}

// Change is a compare-and-set of the status.
type Change struct {
	From, To Status
	// By, unless zero, is the time of the server's clock after which nothing is written. The rows are still read.
	By time.Time
	// Budget is as for Check, but 0 means that Fields are not read at all.
	Budget int
}

// Check reads rows under share locks, without waiting for any. It keeps at most budget bytes of Fields, but at least one row.
func (t *Table) Check(ctx context.Context, ids []string, budget int) (*Checked, error) {
	return t.check(ctx, ids, dbserver.ForReading, Change{Budget: max(budget, 1)})
}

// Change writes c.To to those of the rows that are in c.From and that no other transaction holds, and commits.
func (t *Table) Change(ctx context.Context, ids []string, c Change) (*Checked, error) {
	return t.check(ctx, ids, dbserver.ForWriting, c)
}

func (t *Table) check(ctx context.Context, ids []string, mode dbserver.Mode, change Change) (*Checked, error) {
	l, err := t.Lock(ctx, ids, mode)
	if err != nil {
		return nil, err
	}
	defer l.Release()
	c := &Checked{Rows: l.Rows, Busy: l.Busy, Unnamable: l.Unnamable, Left: map[string]bool{}, table: t, shape: l.shape}
	spent := 0
	for _, id := range ids {
		row, found := c.Rows[id]
		if found && change.Budget > 0 && spent > 0 && spent+len(row.Fields) > change.Budget {
			delete(c.Rows, id)
			c.Left[id] = true
			continue
		}
		spent += len(row.Fields)
	}
	if c.At, err = position.Current(ctx, l.tx); err != nil {
		return nil, err
	}
	var now int64
	if err := l.tx.QueryRowContext(ctx, "SELECT TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6))").Scan(&now); err != nil {
		return nil, err
	}
	c.Time = time.UnixMicro(now).UTC()
	if mode == dbserver.ForReading || !change.By.IsZero() && c.Time.After(change.By) {
		return c, nil
	}
	if c.Unwritten, err = l.SetStatus(ctx, ids, change.To, change.From); err != nil {
		return nil, err
	}
	return c, l.Commit()
}

// ChangedUser is as in Locked.
func (c *Checked) ChangedUser(ctx context.Context, id, user string) (bool, error) {
	return c.shape.changedUser(ctx, c.table.db, c.Rows[id].User, user)
}
