package source

import (
	"context"
	"strings"

	"github.com/binlane/binlane/internal/platform/dbserver"
)

// Key is the same for all the spellings of the table's name that its server takes.
func (t *Table) Key() string { return t.KeyOf(t.String()) }

// KeyOf is Key for another name, written as SCHEMA.TABLE.
func (t *Table) KeyOf(name string) string {
	if t.foldsNames {
		return strings.ToLower(name)
	}
	return name
}

// ServerKey tells the table's server from any other. Two of MariaDB's may well share a server_id, and it has no UUID.
func (t *Table) ServerKey(ctx context.Context) (key string, err error) {
	if t.shapes.Latest().Dialect == dbserver.MariaDB {
		return dbserver.Fingerprint(ctx, t.db)
	}
	err = t.db.QueryRowContext(ctx, "SELECT @@server_uuid").Scan(&key)
	return key, err
}

// Now returns the server's time, in Unix microseconds.
func (t *Table) Now(ctx context.Context) (now int64, err error) {
	err = t.db.QueryRowContext(ctx, "SELECT "+serverNow).Scan(&now)
	return now, err
}

// HasColumn goes by the table's latest reading.
func (t *Table) HasColumn(name string) bool {
	_, found := t.shapes.Latest().layout.Find(name)
	return found
}
