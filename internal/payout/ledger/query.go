package ledger

import (
	"context"
	"database/sql"
	"fmt"
	"slices"

	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/internal/platform/spool"
)

// question is a query, and what reads its rows. The zero question asks nothing.
type question struct {
	query string
	read  func(*sql.Rows) error
}

// ask takes one round trip for all the questions.
func ask(ctx context.Context, q dbserver.Querier, questions ...question) error {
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

// eachBatch visits what scan makes of a query's rows. They wait on disk, so the query has ended before the first visit.
func eachBatch[T any](ctx context.Context, q dbserver.Querier, scan func(*sql.Rows) (T, error), query string, size int, visit func([]T) error) error {
	all, err := spool.New[T]()
	if err != nil {
		return err
	}
	defer all.Close()
	var batch []T
	keep := func(rows *sql.Rows) error {
		one, err := scan(rows)
		batch = append(batch, one)
		if err == nil && len(batch) == size {
			err = all.Add(batch)
			batch = batch[:0]
		}
		return err
	}
	if err := dbserver.Each(ctx, q, keep, query); err != nil {
		return fmt.Errorf("read the ledger: %w", err)
	}
	if err := all.Add(batch); err != nil {
		return err
	}
	return all.EachBatch(visit)
}
