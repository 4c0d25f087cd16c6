package ledger

import (
	"context"
	"database/sql"
	"strings"
	"time"

	"github.com/binlane/binlane/internal/platform/mysqlerr"
)

// statementBytes keeps a statement, with its escapes, under any usual max_allowed_packet.
const statementBytes = 1 << 20

// inserter gathers rows into multi-row INSERT statements of bounded size.
type inserter struct {
	to interface {
		ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	}
	head     string
	rows     []string
	values   []any
	size     int
	affected int64
}

func (i *inserter) add(ctx context.Context, size int, values ...any) error {
	i.rows, i.values = append(i.rows, "("+placeholders(len(values))+")"), append(i.values, values...)
	i.size += size + 16*len(values)
	if i.size < statementBytes {
		return nil
	}
	return i.finish(ctx)
}

func (i *inserter) finish(ctx context.Context) error {
	if len(i.rows) == 0 {
		return nil
	}
	result, err := i.to.ExecContext(ctx, i.head+" VALUES "+strings.Join(i.rows, ","), i.values...)
	i.rows, i.values, i.size = i.rows[:0], i.values[:0], 0
	if err != nil {
		return mysqlerr.WithoutValues(err)
	}
	affected, err := result.RowsAffected()
	i.affected += affected
	return err
}

func placeholders(count int) string { return strings.TrimSuffix(strings.Repeat("?,", count), ",") }

func arguments[T int | uint64 | string](pipeline int, values []T) []any {
	all := append(make([]any, 0, 1+len(values)), pipeline)
	for _, value := range values {
		all = append(all, value)
	}
	return all
}

func nullTime(t time.Time) sql.NullTime { return sql.NullTime{Time: t, Valid: !t.IsZero()} }
