package ledger

import (
	"context"
	"database/sql"
	"slices"

	"github.com/binlane/binlane/internal/platform/dbserver"
)

type querier = dbserver.Querier

// question is a query, and what reads its rows. The zero question asks nothing.
type question struct {
	query string
	read  func(*sql.Rows) error
}

// ask takes one round trip for all the questions.
func ask(ctx context.Context, q querier, questions ...question) error {
	questions = slices.DeleteFunc(questions, func(one question) bool { return one.query == "" })
	if len(questions) == 0 {
		return nil
	}
	queries := make([]string, len(questions))
	for i, one := range questions {
		queries[i] = one.query
	}
	return dbserver.Send(ctx, q, queries, func(answers *dbserver.Answers) error {
		for _, one := range questions {
			rows, err := answers.Next() //nolint:rowserrcheck // Send checks it
			if err != nil {
				return err
			}
			if err := one.read(rows); err != nil {
				return err
			}
		}
		return nil
	})
}

func eachRow(scan func(*sql.Rows) error) func(*sql.Rows) error {
	return func(rows *sql.Rows) error {
		for rows.Next() {
			if err := scan(rows); err != nil {
				return err
			}
		}
		return rows.Err()
	}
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
