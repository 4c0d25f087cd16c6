// Package table follows the layout of any table, and reads and names its rows.
//
// Invariants:
//   - A transaction holds the table's metadata lock, so its layout stays true until it ends.
//   - Values reach SQL only as Key and Value write them. No error holds one.
package table

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"strings"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/internal/platform/mysqlerr"
)

// Table is one table on one pool. It is safe for concurrent use.
type Table struct{ cache Cache[shape] }

type shape struct {
	// Layout keeps its address for as long as the table's definition stays the same.
	Layout      *column.Layout
	Dialect     dbserver.Dialect
	RowKey      dbserver.RowKey
	ForeignKeys []dbserver.ForeignKey
	Inputs      dbserver.Inputs
	// unordered means that the row key's index has prefixes or hashes in place of whole values.
	unordered bool
}

// New asks the server nothing yet.
func New(db *sql.DB, schema, name string) *Table {
	bind := func(_ context.Context, definition Definition, layout *column.Layout) (*shape, error) {
		key := dbserver.ParseRowKey(definition.text, layout)
		prefixed := slices.ContainsFunc(key.Parts, func(part dbserver.KeyPart) bool { return part.Prefix > 0 })
		return &shape{
			Layout: layout, Dialect: definition.Dialect, RowKey: key,
			ForeignKeys: dbserver.ParseForeignKeys(definition.text, schema), Inputs: dbserver.ParseInputs(definition.text, layout),
			unordered: prefixed || strings.Contains(definition.text, "\n) ENGINE=MEMORY"),
		}, nil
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
	*shape
}

// Begin opens a transaction. binlane's pools have READ COMMITTED as their default.
func (t *Table) Begin(ctx context.Context, isolation sql.IsolationLevel) (*Tx, error) {
	tx, s, err := t.cache.Begin(ctx, dbserver.AnyServer, isolation)
	if err != nil {
		return nil, err
	}
	return &Tx{tx, t, s}, nil
}

// IsMissing reports whether Begin failed because the table is not there, or may not be read.
func IsMissing(err error) bool {
	return errors.Is(err, column.ErrNoTable) || mysqlerr.Is(err, mysqlerr.UnknownTable, mysqlerr.UnknownSchema, mysqlerr.TableDenied, mysqlerr.SchemaDenied)
}

// Release undoes the transaction, unless it was committed.
func (tx *Tx) Release() { _ = tx.Rollback() }

// Exec runs a statement that holds row values.
func (tx *Tx) Exec(ctx context.Context, statement string) error {
	_, err := tx.ExecContext(ctx, statement)
	return WithoutValues(err)
}
