package tenure

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/connect"
)

// Accounted returns the time up to which the pipeline repeats no call of another's, or 0.
func (t *Tenure) Accounted(ctx context.Context) (at int64, err error) {
	err = t.State.QueryRowContext(ctx, "SELECT COALESCE(MAX(accounted_at), 0) FROM table_tenures WHERE name = ?", t.Name).Scan(&at)
	return at, err
}

// Account notes that the pipeline will send nothing from before a time unasked. That is so
// after a recovery, and after a first start that takes no existing row.
func (t *Tenure) Account(ctx context.Context, at int64) error {
	_, err := t.State.ExecContext(ctx, "INSERT INTO table_tenures (name, accounted_at) VALUES (?, ?) ON DUPLICATE KEY UPDATE accounted_at = VALUES(accounted_at)", t.Name, at)
	return err
}

func (t *Tenure) store(ctx context.Context, key string, own note) error {
	_, err := t.State.ExecContext(ctx, "REPLACE INTO table_tenures (name, accounted_at, table_key, identity, took_at) VALUES (?, ?, ?, ?, ?)",
		own.Name, own.TookAt, key, own.Identity, own.TookAt)
	return err
}

// schemaNotes reads the table's notes from each state schema on a server that the account can see.
func schemaNotes(ctx context.Context, server *sql.DB, key string) (notes []note, err error) {
	schemas, err := stateSchemas(ctx, server)
	if err != nil {
		return nil, err
	}
	for _, schema := range schemas {
		var n note
		// A schema's guard lets only one of its pipelines have the table.
		query := fmt.Sprintf("SELECT COALESCE(MAX(name), ''), COALESCE(MAX(identity), ''), COALESCE(MAX(took_at), 0) FROM %s.table_tenures WHERE table_key = '%s'",
			column.QuoteName(schema), key)
		err := server.QueryRowContext(ctx, query).Scan(&n.Name, &n.Identity, &n.TookAt)
		if connect.Outage(err) {
			return nil, err
		}
		notes = append(notes, n) // one that is gone, or may not be read, says nothing
	}
	return notes, nil
}

func stateSchemas(ctx context.Context, server *sql.DB) (schemas []string, err error) {
	rows, err := server.QueryContext(ctx, "SELECT TABLE_SCHEMA FROM information_schema.TABLES WHERE TABLE_NAME = 'table_tenures'")
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var schema string
		if err := rows.Scan(&schema); err != nil {
			return nil, err
		}
		schemas = append(schemas, schema)
	}
	return schemas, rows.Err()
}
