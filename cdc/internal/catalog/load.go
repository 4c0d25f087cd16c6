package catalog

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/cdc/internal/statement"
)

// Load reads the present state of the tables, and of a migration's copies that the account can see.
// It takes several queries, so the caller must make sure that no definition changed meanwhile.
func Load(ctx context.Context, db *sql.DB, server *statement.Server, names ...statement.Name) (*Catalog, error) {
	c := Unknown(names...)
	for i := range c.followed {
		if err := c.followed[i].load(ctx, db, server); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func (f *followed) load(ctx context.Context, db *sql.DB, server *statement.Server) (err error) {
	if f.Table, err = loadTable(ctx, db, server, f.Name); err != nil {
		return err
	}
	collations, err := list(ctx, db, "DEFAULT_COLLATION_NAME", "SCHEMATA WHERE SCHEMA_NAME = ?", f.Schema)
	if err != nil {
		return err
	}
	f.SchemaCollation = only(collations)

	names, err := list(ctx, db, "TABLE_NAME", "TABLES WHERE TABLE_SCHEMA = ? AND LEFT(TABLE_NAME, 1) = '_' AND TABLE_TYPE = 'BASE TABLE' ORDER BY 1", f.Schema)
	if err != nil {
		return err
	}
	for _, name := range names {
		s := shadow{Name: statement.Name{Schema: f.Schema, Name: name}}
		if !f.toolMade(s.Name, server) || strings.HasSuffix(name, "_del") || strings.HasSuffix(name, "_old") {
			continue
		}
		if s.Table, err = loadTable(ctx, db, server, s.Name); err == nil {
			f.keep(s, server)
		} else if !errors.Is(err, column.ErrNoTable) {
			return err
		}
	}
	return nil
}

func loadTable(ctx context.Context, db *sql.DB, server *statement.Server, name statement.Name) (*Table, error) {
	layout, err := column.Load(ctx, db, name.Schema, name.Name)
	if err != nil {
		return nil, err
	}
	collations, err := list(ctx, db, "TABLE_COLLATION", "TABLES WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ?", name.Schema, name.Name)
	if err != nil {
		return nil, err
	}
	table := &Table{Layout: layout, Collation: only(collations)}
	if !server.MariaDB {
		return table, nil
	}
	// information_schema does not list periods.
	quoted := column.QuoteName(name.Schema) + "." + column.QuoteName(name.Name)
	var definition string
	if err := db.QueryRowContext(ctx, "SHOW CREATE TABLE "+quoted).Scan(new(string), &definition); err != nil {
		return nil, fmt.Errorf("read the definition of %s: %w", quoted, err)
	}
	table.Periodless = strings.HasPrefix(definition, "CREATE") && !strings.Contains(definition, "PERIOD FOR")
	return table, nil
}

// only returns the value of a list that has one, and otherwise "". Some servers match names in
// information_schema without regard to case.
func only(values []string) string {
	if len(values) != 1 {
		return ""
	}
	return values[0]
}

// list reads a column of information_schema, whatever the session's result character set and limit.
func list(ctx context.Context, db *sql.DB, field, from string, args ...any) (values []string, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("read %s from information_schema: %w", field, err)
		}
	}()
	rows, err := db.QueryContext(ctx, "SELECT CAST(COALESCE("+field+", '') AS BINARY) FROM information_schema."+from+" LIMIT 2147483647", args...)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }() // rows.Err reports the same failure

	for rows.Next() {
		var value string
		if err := rows.Scan(&value); err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, rows.Err()
}
