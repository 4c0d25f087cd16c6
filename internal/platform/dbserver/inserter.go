package dbserver

import (
	"context"
	"database/sql"
	"strings"

	"github.com/binlane/binlane/internal/platform/mysqlerr"
)

// StatementBytes keeps a statement, with its escapes, under any usual max_allowed_packet.
const StatementBytes = 1 << 20

// Inserter gathers rows into multi-row INSERT statements of bounded size.
type Inserter struct {
	To interface {
		ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	}
	// Head is the statement up to VALUES.
	Head string
	// Affected counts the rows that the statements so far have changed.
	Affected int64

	rows   []string
	values []any
	size   int
}

// Add takes a row, whose texts have about size bytes.
func (i *Inserter) Add(ctx context.Context, size int, values ...any) error {
	i.rows = append(i.rows, "(?"+strings.Repeat(",?", len(values)-1)+")")
	i.values = append(i.values, values...)
	i.size += size + 16*len(values)
	if i.size < StatementBytes {
		return nil
	}
	return i.Finish(ctx)
}

// Finish sends the rows that are left.
func (i *Inserter) Finish(ctx context.Context) error {
	if len(i.rows) == 0 {
		return nil
	}
	result, err := i.To.ExecContext(ctx, i.Head+" VALUES "+strings.Join(i.rows, ","), i.values...)
	i.rows, i.values, i.size = i.rows[:0], i.values[:0], 0
	if err != nil {
		return mysqlerr.WithoutValues(err)
	}
	affected, err := result.RowsAffected()
	i.Affected += affected
	return err
}
