// Package table follows the layout of any table, and reads and names its rows.
//
// Invariants:
//   - A transaction holds the table's metadata lock, so its layout stays true until it ends.
//   - Values reach SQL only as Key and Value write them. No error holds one.
package table

import (
	"context"
	"database/sql"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/dbserver"
)

// Table is one table on one pool. It is safe for concurrent use.
type Table struct{ cache Cache[shape] }

type shape struct {
	layout  *column.Layout
	dialect dbserver.Dialect
}

// New asks the server nothing yet.
func New(db *sql.DB, schema, name string) *Table {
	bind := func(_ context.Context, definition Definition, layout *column.Layout) (*shape, error) {
		return &shape{layout, definition.Dialect}, nil
	}
	return &Table{Cache[shape]{DB: db, Schema: schema, Name: name, Key: "table", Bind: bind}}
}

// String returns SCHEMA.TABLE.
func (t *Table) String() string { return t.cache.Schema + "." + t.cache.Name }

// Quoted returns the table's name as SQL.
func (t *Table) Quoted() string { return t.cache.quoted() }

// Tx is a transaction on a table. Always Release it.
type Tx struct {
	*sql.Tx
	Table *Table
	// Layout keeps its address for as long as the table's definition stays the same.
	Layout  *column.Layout
	Dialect dbserver.Dialect
}

// Begin opens a transaction. binlane's pools have READ COMMITTED as their default.
func (t *Table) Begin(ctx context.Context, isolation sql.IsolationLevel) (*Tx, error) {
	tx, s, err := t.cache.Begin(ctx, dbserver.AnyServer, isolation)
	if err != nil {
		return nil, err
	}
	return &Tx{tx, t, s.layout, s.dialect}, nil
}

// Release undoes the transaction, unless it was committed.
func (tx *Tx) Release() { _ = tx.Rollback() }

// Exec runs a statement that holds row values.
func (tx *Tx) Exec(ctx context.Context, statement string) error {
	_, err := tx.ExecContext(ctx, statement)
	return WithoutValues(err)
}
