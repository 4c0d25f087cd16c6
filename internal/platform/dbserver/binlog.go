package dbserver

import (
	"cmp"
	"context"
	"database/sql"
)

// CheckBinlog returns the server, or says why its binlog would not show the changes to a schema's tables.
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
