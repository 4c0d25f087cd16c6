package table

import (
	"context"
	"database/sql"
	"fmt"
	"regexp"
	"sync/atomic"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/dbserver"
)

// Definition is quicker to read than a layout, and differs after any DDL on the table, or a failover to another version of the server.
type Definition struct {
	Dialect dbserver.Dialect
	version string
	text    string
}

// Cache keeps what Bind made of a table for as long as the table's definition stays the same. It is safe for concurrent use.
type Cache[S any] struct {
	DB           *sql.DB
	Schema, Name string
	// Key is where the configuration has the name.
	Key  string
	Bind func(context.Context, Definition, *column.Layout) (*S, error)

	latest atomic.Pointer[cached[S]]
}

type cached[S any] struct {
	definition Definition
	shape      *S
}

// Latest returns what was last bound, or nil. It asks the server nothing.
func (c *Cache[S]) Latest() *S {
	if latest := c.latest.Load(); latest != nil {
		return latest.shape
	}
	return nil
}

// Begin opens a transaction on a fit server. It holds the table's metadata lock, so the shape stays true until it ends.
func (c *Cache[S]) Begin(ctx context.Context, fit dbserver.Fit, isolation sql.IsolationLevel) (*sql.Tx, *S, error) {
	for {
		tx, err := c.DB.BeginTx(ctx, &sql.TxOptions{Isolation: isolation})
		if err != nil {
			return nil, nil, err
		}
		var shape *S
		err = fit(ctx, tx)
		if err == nil {
			shape, err = c.current(ctx, tx)
		}
		if shape != nil {
			return tx, shape, nil
		}
		_ = tx.Rollback() // first, or a waiting ALTER would block the load behind this lock
		if err == nil {
			err = c.Load(ctx)
		}
		if err != nil {
			return nil, nil, fmt.Errorf("open table %s.%s: %w", c.Schema, c.Name, err)
		}
	}
}

// Refresh loads the table if its definition has changed.
func (c *Cache[S]) Refresh(ctx context.Context) error {
	shape, err := c.current(ctx, c.DB)
	if shape != nil || err != nil {
		return err
	}
	return c.Load(ctx)
}

// Load reads the table and binds it. After a failure the former shape stays.
func (c *Cache[S]) Load(ctx context.Context) error {
	// The definition is read first: if DDL follows it, the next transaction finds it stale and loads again.
	definition, definitionErr := c.definition(ctx, c.DB)
	layout, layoutErr := column.Load(ctx, c.DB, c.Schema, c.Name)
	if layoutErr != nil {
		return fmt.Errorf("%s: %w", c.Key, layoutErr) // unlike the other, it names the fix
	}
	if definitionErr != nil {
		return definitionErr
	}
	shape, err := c.Bind(ctx, definition, layout)
	if err != nil {
		return err
	}
	c.latest.Store(&cached[S]{definition, shape})
	return nil
}

// current returns nil unless the latest shape is of the table's present definition.
func (c *Cache[S]) current(ctx context.Context, q dbserver.Querier) (*S, error) {
	definition, err := c.definition(ctx, q)
	latest := c.latest.Load()
	if err != nil || latest == nil || latest.definition != definition {
		return nil, err
	}
	return latest.shape, nil
}

var nextAutoIncrement = regexp.MustCompile(` AUTO_INCREMENT=\d+`)

// definition also takes the table's metadata lock, for as long as q's transaction lasts.
func (c *Cache[S]) definition(ctx context.Context, q dbserver.Querier) (Definition, error) {
	var version, name, text string
	queries := c.DefinitionQueries()
	err := q.QueryRowContext(ctx, queries[0]).Scan(&version)
	if err == nil {
		err = q.QueryRowContext(ctx, queries[1]).Scan(&name, &text)
	}
	return newDefinition(version, text), err
}

// DefinitionQueries take the table's metadata lock and read its definition, as part of a packet.
func (c *Cache[S]) DefinitionQueries() []string {
	return []string{"SELECT VERSION() FROM DUAL WHERE NOT EXISTS (SELECT 1 FROM " + c.quoted() + " WHERE FALSE)", "SHOW CREATE TABLE " + c.quoted()}
}

// ScanDefinition reads the answers to DefinitionQueries.
func (c *Cache[S]) ScanDefinition(a *dbserver.Answers) (Definition, error) {
	var version, name, text string
	err := a.Scan(&version)
	if err == nil {
		err = a.Scan(&name, &text)
	}
	return newDefinition(version, text), err
}

func newDefinition(version, text string) Definition {
	return Definition{dbserver.DialectOf(version), version, nextAutoIncrement.ReplaceAllString(text, "")}
}

func (c *Cache[S]) quoted() string {
	return column.QuoteName(c.Schema) + "." + column.QuoteName(c.Name)
}
