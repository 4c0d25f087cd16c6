package dbserver

import (
	"context"
	"database/sql"
)

// Each has scan read each row of a query, up to the first error.
func Each(ctx context.Context, q Querier, scan func(*sql.Rows) error, query string, args ...any) error {
	rows, err := q.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := scan(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// Collect returns what scan makes of each row of a query.
func Collect[T any](ctx context.Context, q Querier, scan func(*sql.Rows) (T, error), query string, args ...any) ([]T, error) {
	var all []T
	keep := func(rows *sql.Rows) error {
		one, err := scan(rows)
		all = append(all, one)
		return err
	}
	if err := Each(ctx, q, keep, query, args...); err != nil {
		return nil, err
	}
	return all, nil
}

// ScanText reads a row of one column.
func ScanText(rows *sql.Rows) (text string, err error) {
	err = rows.Scan(&text)
	return text, err
}
