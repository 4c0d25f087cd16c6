package source

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
	"time"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/dbserver"
)

// Peek returns the row that has the id, in any spelling, or nil. It locks nothing and waits
// for no row, so it may be a moment behind: it is not for deciding on money.
func (t *Table) Peek(ctx context.Context, id string) (*Row, error) {
	rows, err := t.peek(ctx, []string{id})
	if len(rows) == 0 {
		return nil, err
	}
	if len(rows) > 1 {
		return new(oneOfShared(rows[0], rows[1])), nil
	}
	return &rows[0], nil
}

// PeekFields is Peek for the fields of several rows, by their ids as the rows spell them.
func (t *Table) PeekFields(ctx context.Context, ids []string) (map[string][]byte, error) {
	rows, err := t.peek(ctx, ids)
	fields := make(map[string][]byte, len(rows))
	for _, row := range rows {
		fields[row.ID] = row.Fields
	}
	return fields, err
}

func (t *Table) peek(ctx context.Context, ids []string) (rows []Row, err error) {
	if len(ids) == 0 {
		return nil, nil
	}
	tx, s, err := t.shapes.Begin(ctx, dbserver.AnyServer, sql.LevelDefault)
	if err != nil {
		return nil, err
	}
	defer func() { _ = tx.Rollback() }()
	for row, err := range t.rows(ctx, tx, s, s.withIDs(ids)) {
		if err != nil {
			return nil, fmt.Errorf("read a row of %s: %w", t, err)
		}
		rows = append(rows, row)
	}
	return rows, nil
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
