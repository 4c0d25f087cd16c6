package source

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/internal/platform/mysqlerr"
	"github.com/binlane/binlane/position"
)

// Checked is what one locking read found. Its locks are released.
// An id that is in none of Rows, Busy, Unnamable and Left has no row.
type Checked struct {
	// Rows have, after a Change, the status that was written.
	Rows map[string]Row
	// Busy, Shared and Unnamable are as in Locked.
	Busy, Shared, Unnamable map[string]bool
	// Left are the ids of which nothing is said, because the budget was spent or the table's definition changed.
	// In the second case a Change may have written their rows.
	Left map[string]bool
	// Unwritten says why a Change did not write a row: a refusal, ErrSharedID, ErrBlocked or ErrPassedOver.
	Unwritten map[string]error
	// Omitted is as in Locked.
	Omitted map[string][]Omission
	// At is the binlog's end while the rows were locked, and Time the server's clock then, in UTC.
	// Both are zero if all the ids are Left.
	At   position.Position
	Time time.Time

	table *Table
	shape *shape
	// kept and seen are as in found.
	kept, seen int
}

// mostRestarts bounds the tries of a Change that loses deadlocks, as it may on MySQL 5.7 or in a trigger.
const mostRestarts = 3

// Change is a compare-and-set of the status.
type Change struct {
	From, To Status
	// By, unless zero, is the time of the server's clock after which nothing is written. The rows are still read.
	By time.Time
	// Budget is as for Check, but 0 means that Fields are not read at all.
	Budget int
	// Results are as in Locked.
	Results Results
}

// Check reads rows under share locks, without waiting for any. It keeps at most budget bytes of Fields, but at least one row.
func (t *Table) Check(ctx context.Context, ids []string, budget int) (*Checked, error) {
	return t.check(ctx, ids, dbserver.ForReading, Change{Budget: max(budget, 1)})
}

// Change writes c.To to those of the rows that are in c.From and that no other transaction holds, and commits.
// It does not ask whether a row is wanted. After an error, any of the rows may have been written.
// An index such as (user, status) makes it two transactions, and At and Time are then the second's.
func (t *Table) Change(ctx context.Context, ids []string, c Change) (*Checked, error) {
	sides, err := t.shapes.Latest().sides(ctx, t.db, ids, c.To)
	if err != nil && !refusedByServer(err) { // the transaction explains a refusal, or loads the new definition
		return nil, fmt.Errorf("read %s: %w", t, err)
	}
	if len(sides) == 0 {
		return t.check(ctx, ids, dbserver.ForWriting, c)
	}
	groups := map[int][]string{}
	for _, id := range ids {
		groups[sides[id]] = append(groups[sides[id]], id)
	}
	all := &Checked{table: t, Unwritten: map[string]error{}}
	all.take(new(newFound(len(ids), 0)))
	all.Shared = map[string]bool{}
	all.Omitted = map[string][]Omission{}
	for _, side := range slices.Sorted(maps.Keys(groups)) {
		rest := c
		if c.Budget > 0 {
			rest.Budget -= all.kept
		}
		if c.Budget > 0 && len(all.Rows) > 0 && rest.Budget < t.mostRowBytes() {
			all.leave(groups[side])
			continue
		}
		part, err := t.check(ctx, groups[side], dbserver.ForWriting, rest)
		if err != nil {
			return nil, err
		}
		all.add(part)
	}
	return all, nil
}

// mostRowBytes is the budget in which any one row fits.
func (t *Table) mostRowBytes() int { return max(1, t.config.MaxFieldsBytes) }

func (t *Table) check(ctx context.Context, ids []string, mode dbserver.Mode, change Change) (*Checked, error) {
	// The server sends each row that it is asked for, so it is not asked for many more than are likely to fit.
	asked := len(ids)
	if size := int(t.rowBytes.Load()); change.Budget > 0 && size > 0 && change.Budget/size < asked/2 {
		asked = max(1, change.Budget/size)
	}
	c, err := t.checkAtOnce(ctx, ids[:asked], mode, change)
	// The loser of a deadlock has written nothing, and the winner has gone on.
	for try := 0; try < mostRestarts && (errors.Is(err, errUnusual) || mysqlerr.Is(err, mysqlerr.Deadlock)); try++ {
		c, err = t.checkInSteps(ctx, ids[:asked], mode, change)
	}
	if err != nil {
		return nil, err
	}
	if change.Budget > 0 && len(c.Rows) > 0 {
		t.rowBytes.Store(int64(c.seen / (len(c.Rows) + len(c.Left))))
	}
	c.leave(ids[asked:])
	return c, nil
}

func (t *Table) checkInSteps(ctx context.Context, ids []string, mode dbserver.Mode, change Change) (*Checked, error) {
	l, err := t.lockIn(ctx, t.beginOnPrimary, ids, mode, change.Budget)
	if err != nil {
		return nil, err
	}
	defer l.Release()
	if err := l.compute(ctx); err != nil {
		return nil, err
	}
	c := &Checked{table: t, shape: l.shape}
	c.take(&l.found)
	if err := dbserver.Send(ctx, l.tx, l.shape.stampQueries(), c.stamp); err != nil {
		return nil, err
	}
	if mode == dbserver.ForReading || !change.By.IsZero() && c.Time.After(change.By) {
		return c, nil
	}
	l.Results = change.Results
	c.Unwritten, err = l.SetStatus(ctx, ids, change.To, change.From)
	if err != nil {
		return nil, err
	}
	c.Omitted = l.Omitted
	for id := range l.contested {
		delete(c.Rows, id)
		delete(c.Unwritten, id)
		c.Busy[id] = true
	}
	if err := l.Commit(); err != nil {
		return nil, err
	}
	return c, nil
}

func (c *Checked) take(f *found) {
	c.Rows = f.Rows
	c.Busy = f.Busy
	c.Shared = f.Shared
	c.Unnamable = f.Unnamable
	c.Omitted = f.Omitted
	c.Left = f.left
	c.kept = f.kept
	c.seen = f.seen
}

func (c *Checked) add(part *Checked) {
	maps.Copy(c.Rows, part.Rows)
	maps.Copy(c.Busy, part.Busy)
	maps.Copy(c.Shared, part.Shared)
	maps.Copy(c.Unnamable, part.Unnamable)
	maps.Copy(c.Left, part.Left)
	maps.Copy(c.Unwritten, part.Unwritten)
	maps.Copy(c.Omitted, part.Omitted)
	c.kept += part.kept
	c.shape = part.shape
	if !part.Time.IsZero() {
		c.At = part.At
		c.Time = part.Time
	}
}

func (c *Checked) leave(ids []string) {
	for _, id := range ids {
		if _, reported := c.Rows[id]; !reported {
			c.Left[id] = true
		}
	}
}

// ChangedUser is as in Locked.
func (c *Checked) ChangedUser(ctx context.Context, id, user string) (bool, error) {
	return c.shape.changedUser(ctx, c.table.db, c.Rows[id].User, user)
}
