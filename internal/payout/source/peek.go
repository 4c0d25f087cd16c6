package source

import (
	"context"
	"database/sql"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/dbserver"
)

// Peek returns the row that has the id, in any spelling, or nil. It locks nothing and waits
// for no row, so it may be a moment behind: it is not for deciding on money.
func (t *Table) Peek(ctx context.Context, id string) (found *Row, err error) {
	err = t.peek(ctx, []string{id}, func(_ *sql.Tx, _ *shape, rows []Row) error {
		found = &rows[0]
		if len(rows) > 1 {
			found = new(oneOfShared(rows[0], rows[1]))
		}
		return nil
	})
	return found, err
}

// PeekFields is Peek for the fields of several rows, with source.computed, by their ids as the rows spell them.
func (t *Table) PeekFields(ctx context.Context, ids []string) (map[string][]byte, error) {
	fields := make(map[string][]byte, len(ids))
	return fields, t.peek(ctx, ids, func(tx *sql.Tx, s *shape, rows []Row) error {
		read := &Locked{found: newFound(len(rows), math.MaxInt), table: t, shape: s, tx: tx}
		for _, row := range rows {
			if other, shared := read.Rows[row.ID]; shared {
				row = oneOfShared(other, row)
			}
			read.keep(row)
		}
		err := read.compute(ctx)
		for id, row := range read.Rows {
			fields[id] = row.Fields
		}
		return err
	})
}

// peek gives use the rows, if there are any, and the transaction that read them.
func (t *Table) peek(ctx context.Context, ids []string, use func(*sql.Tx, *shape, []Row) error) error {
	if len(ids) == 0 {
		return nil
	}
	tx, s, err := t.shapes.Begin(ctx, dbserver.AnyServer, sql.LevelDefault)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	var rows []Row
	for row, err := range t.rows(ctx, tx, s, s.withIDs(ids)) {
		if err != nil {
			return fmt.Errorf("read a row of %s: %w", t, err)
		}
		rows = append(rows, row)
	}
	if len(rows) == 0 {
		return nil
	}
	return use(tx, s, rows)
}

// ID returns an id that a person typed as a row would spell it, as far as the column's type tells.
func (t *Table) ID(typed string) string { return t.shapes.Latest().id.spelled(typed) }

// User is ID for a user.
func (t *Table) User(typed string) string { return spelled(t.shapes.Latest().user, typed) }

func spelled(c *column.Column, typed string) string {
	if isTime(c) {
		return spelledTime(c, typed)
	}
	if text, err := storedForm(c, typed); err == nil && typed != "" && c.Kind() != column.KindAddress {
		return text
	}
	return typed
}

// spelledTime gives a time the column's fractional digits, and a TIMESTAMP the zone UTC.
func spelledTime(c *column.Column, typed string) string {
	fraction := ""
	if c.Scale > 0 {
		fraction = "." + strings.Repeat("0", c.Scale)
	}
	if at, err := time.Parse(time.RFC3339, typed); err == nil && c.Kind() == column.KindTimestamp {
		return at.UTC().Format("2006-01-02T15:04:05" + fraction + "Z")
	}
	literal, _ := c.Literal(typed)
	if _, quoted, found := strings.Cut(literal, "'"); found {
		return strings.TrimSuffix(quoted, "'")
	}
	return typed
}
