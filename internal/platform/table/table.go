// Package table reads and names the rows of any table, for the routes other than transfers.
//
// Invariants:
//   - A transaction holds the table's metadata lock, so its layout stays true until it ends.
//   - Values reach SQL only as Key and Value write them. No error holds one.
package table

import (
	"context"
	"database/sql"
	"fmt"
	"regexp"
	"sync"

	"github.com/binlane/binlane/cdc/column"
)

// Table is one table on one pool. It is safe for concurrent use.
type Table struct {
	db           *sql.DB
	schema, name string

	mu         sync.Mutex
	definition string
	layout     *column.Layout
}

// New asks the server nothing yet.
func New(db *sql.DB, schema, name string) *Table { return &Table{db: db, schema: schema, name: name} }

// String returns SCHEMA.TABLE.
func (t *Table) String() string { return t.schema + "." + t.name }

// Quoted returns the table's name as SQL.
func (t *Table) Quoted() string { return column.QuoteName(t.schema) + "." + column.QuoteName(t.name) }

// Tx is a transaction on a table. Always Release it.
type Tx struct {
	*sql.Tx
	Table *Table
	// Layout keeps its address for as long as the table's definition stays the same.
	Layout *column.Layout
}

var nextAutoIncrement = regexp.MustCompile(` AUTO_INCREMENT=\d+`)

// Begin opens a transaction. binlane's pools have READ COMMITTED as their default.
func (t *Table) Begin(ctx context.Context, isolation sql.IsolationLevel) (*Tx, error) {
	for {
		tx, err := t.db.BeginTx(ctx, &sql.TxOptions{Isolation: isolation})
		if err != nil {
			return nil, err
		}
		var name, definition string
		if _, err = tx.ExecContext(ctx, "SELECT 1 FROM "+t.Quoted()+" WHERE FALSE"); err == nil {
			err = tx.QueryRowContext(ctx, "SHOW CREATE TABLE "+t.Quoted()).Scan(&name, &definition)
		}
		definition = nextAutoIncrement.ReplaceAllString(definition, "")
		if layout := t.layoutOf(definition); err == nil && layout != nil {
			return &Tx{tx, t, layout}, nil
		}
		_ = tx.Rollback() // first, or a waiting ALTER would block the load behind this lock
		if err == nil {
			err = t.load(ctx, definition)
		}
		if err != nil {
			return nil, fmt.Errorf("open table %s: %w", t, err)
		}
	}
}

func (t *Table) layoutOf(definition string) *column.Layout {
	t.mu.Lock()
	defer t.mu.Unlock()
	if definition != t.definition {
		return nil
	}
	return t.layout
}

// load may read a later layout than the definition's. The next look then finds another definition, and loads again.
func (t *Table) load(ctx context.Context, definition string) error {
	layout, err := column.Load(ctx, t.db, t.schema, t.name)
	if err == nil {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.definition, t.layout = definition, layout
	}
	return err
}

// Release undoes the transaction, unless it was committed.
func (tx *Tx) Release() { _ = tx.Rollback() }

// Exec runs a statement that holds row values.
func (tx *Tx) Exec(ctx context.Context, statement string) error {
	_, err := tx.ExecContext(ctx, statement)
	return WithoutValues(err)
}
