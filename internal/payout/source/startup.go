package source

import (
	"cmp"
	"context"
	"database/sql"
)

// CheckBinlog returns the table's server, or says why its binlog would not show the table's changes.
func (t *Table) CheckBinlog(ctx context.Context) (*Server, error) {
	return CheckBinlog(ctx, t.db, t.config.Schema)
}

// CheckBinlog is the same for any table of a schema.
func CheckBinlog(ctx context.Context, db *sql.DB, schema string) (*Server, error) {
	s, err := Inspect(ctx, db)
	if err != nil {
		return nil, err
	}
	err = cmp.Or(s.KeepsBinlog().Err(), s.LogsRows().Err(), s.LogsWholeRows().Err())
	if err == nil && !s.Primary().Met {
		err = s.LogsReplicated().Err()
	}
	if err != nil {
		return nil, err
	}
	readable, logged, err := s.Status(ctx, schema)
	return s, cmp.Or(err, readable.Err(), logged.Err())
}
