package source

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/dbserver"
)

// Peek returns the row that has the id, in any spelling, or nil. It locks nothing and waits
// for no row, so it may be a moment behind: it is not for deciding on money.
func (t *Table) Peek(ctx context.Context, id string) (*Row, error) {
	tx, s, err := t.shapes.Begin(ctx, dbserver.AnyServer, sql.LevelDefault)
	if err != nil {
		return nil, err
	}
	defer func() { _ = tx.Rollback() }()
	for row, err := range t.rows(ctx, tx, s, s.withIDs([]string{id})) {
		if err != nil {
			return nil, fmt.Errorf("read a row of %s: %w", t, err)
		}
		return &row, nil
	}
	return nil, nil
}

// ID returns an id that a person typed as a row would spell it, as far as the column's type tells.
func (t *Table) ID(typed string) string { return spelled(t.shapes.Latest().id, typed) }

// User is ID for a user.
func (t *Table) User(typed string) string { return spelled(t.shapes.Latest().user, typed) }

func spelled(c *column.Column, typed string) string {
	if text, err := storedForm(c, typed); err == nil && typed != "" && c.Kind() != column.KindAddress {
		return text
	}
	return typed
}
