package source

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/binlane/binlane/internal/platform/dbserver"
)

// ErrSharedID means that several rows have one id, which a table without a unique key on the id allows.
// The ledger cannot tell them apart, so none of them is sent or written.
var ErrSharedID = errors.New("two rows have the same id: give one of them another id, or delete it")

// sharing returns the SQL after FROM that has a row for each of some ids that several rows have.
func (s *shape) sharing(among string) string {
	return s.byID + " WHERE " + among + " GROUP BY " + s.id.list() + " HAVING COUNT(*) > 1"
}

// unshared narrows a condition on ids to those that only one row has.
func (s *shape) unshared(among string) string {
	if !s.id.shareable {
		return among
	}
	return among + " AND " + s.id.list() + " NOT IN (SELECT " + s.id.list() + " FROM " + s.sharing(among) + ")"
}

// writesSingly reports whether each row needs an UPDATE of its own. To find a row by the start of a key, MySQL 5.7 also
// reads the partition's next row. It waits for that row's lock unless the statement has no order to keep.
func (s *shape) writesSingly() bool { return s.id.shareable && s.Dialect == dbserver.MySQL57 }

// requireUnshared returns what ends a packet, so that it fails if it has read or written a row whose id is shared.
// No gap is locked, so such a row may be inserted at any time.
func (s *shape) requireUnshared(among string) []string {
	if !s.id.shareable {
		return nil
	}
	return []string{dbserver.Require("NOT EXISTS (SELECT 1 FROM " + s.sharing(among) + ")")}
}

// dropShared moves to Shared the locked rows whose id another row has too. A locking read may have skipped that row.
func (l *Locked) dropShared(ctx context.Context) error {
	s := l.shape
	if !s.id.shareable || len(l.Rows) == 0 {
		return nil
	}
	shared, err := s.ids(ctx, l.tx, s.sharing(s.idIn(slices.Collect(maps.Keys(l.Rows)))))
	if err != nil {
		return fmt.Errorf("look for rows with one id: %w", err)
	}
	if len(shared) > 0 {
		l.Shared = map[string]bool{}
	}
	for _, id := range shared {
		delete(l.Rows, id)
		l.Busy[id] = true
		l.Shared[id] = true
	}
	return nil
}

// wroteAtMost fails if a row has taken one of the ids since they were locked, and was written too. The transaction must then be undone.
func wroteAtMost(result sql.Result, ids int) error {
	rows, err := result.RowsAffected()
	if rows > int64(ids) {
		return ErrSharedID
	}
	return err
}

// oneOfShared returns the row that stands for two with one id, in a read that decides nothing: one that is not finished, if there is any.
func oneOfShared(a, b Row) Row {
	if b.Status == StatusTrigger || b.Status == StatusClaimed || b.Status == StatusBooked && a.Status != StatusTrigger && a.Status != StatusClaimed {
		a = b
	}
	a.Fields, a.Problem = nil, ErrSharedID
	return a
}
