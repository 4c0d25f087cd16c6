package ledger

import (
	"context"
	"database/sql"

	"github.com/binlane/binlane/internal/payout/attempt"
)

type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// collect returns what scan makes of each row of a query.
func collect[T any](ctx context.Context, q querier, scan func(*sql.Rows) (T, error), query string, args ...any) (all []T, err error) {
	rows, err := q.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		one, err := scan(rows)
		if err != nil {
			return nil, err
		}
		all = append(all, one)
	}
	return all, rows.Err()
}

func scanText(rows *sql.Rows) (text string, err error) {
	err = rows.Scan(&text)
	return text, err
}

// scanBodiless is scanEntry without the body, of which many would take much memory.
func scanBodiless(rows *sql.Rows) (*attempt.Entry, error) {
	e, err := scanEntry(rows)
	if err == nil {
		e.Body = nil
	}
	return e, err
}
