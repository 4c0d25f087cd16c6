package source

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/internal/platform/mysqlerr"
	"github.com/binlane/binlane/internal/platform/table"
)

// Scope is the settings that choose the rows to be paid, as they were written.
type Scope struct {
	Status   string   `json:"status"`
	Triggers []string `json:"triggers"`
	Where    string   `json:"where"`
}

// Scope returns the table's.
func (t *Table) Scope() Scope {
	return Scope{Status: t.config.Status, Triggers: slices.Sorted(slices.Values(t.config.Statuses[StatusTrigger])), Where: t.config.Where.text}
}

// Beyond yields the rows that Triggered does or that MoveDue would move, and that none of the former scopes chooses,
// without their fields. It takes no locks. An error comes last.
func (t *Table) Beyond(ctx context.Context, fit dbserver.Fit, former []Scope) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		if err := t.scanBeyond(ctx, fit, former, func(row Row) bool { return yield(row, nil) }); err != nil {
			yield(Row{}, fmt.Errorf("scan %s: %w", t, err))
		}
	}
}

func (t *Table) scanBeyond(ctx context.Context, fit dbserver.Fit, former []Scope, visit func(Row) bool) error {
	tx, s, err := t.shapes.Begin(ctx, fit, sql.LevelReadCommitted)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	beyond := *s.brief
	beyond.watched = append(slices.Clone(s.watched), s.status.Name)
	for _, scope := range former {
		chosen, err := t.chosenBy(ctx, tx, s, scope)
		if err != nil {
			return err
		}
		beyond.wanted = "IF(" + chosen + ", FALSE, " + beyond.wanted + ")"
	}
	queries := []query{{table: s.byStatus, condition: s.has(StatusTrigger), onlyWanted: true}}
	if s.due != nil {
		due, err := t.dueNow(ctx, &Locked{tx: tx, shape: s})
		if err != nil {
			return err
		}
		queries = append(queries, query{table: s.byDue, condition: due.due, onlyWanted: true})
	}
	for _, q := range queries {
		for row, err := range t.rows(ctx, tx, &beyond, q) {
			if err != nil {
				return err
			}
			// A condition that fails on a row chooses it, to be held.
			if !errors.Is(row.Problem, errWhereFails) && !visit(row) {
				return nil
			}
		}
	}
	return nil
}

// chosenBy returns a former scope as SQL. A column that is gone counts as renamed, so that no row which it chose is taken for new.
func (t *Table) chosenBy(ctx context.Context, tx *sql.Tx, s *shape, scope Scope) (string, error) {
	status := s.status
	if i, kept := s.layout.Find(scope.Status); kept {
		status = &s.layout.Columns[i]
	}
	var literals constants
	for _, written := range scope.Triggers {
		if literal, err := statusLiteral(status, written); err == nil { // otherwise no row has it
			literals = append(literals, literal)
		}
	}
	asks := "FALSE"
	if len(literals) > 0 {
		asks = table.OneOf([]string{column.QuoteName(status.Name)}, literals)
	}
	if s.due != nil { // the scheduler goes by source.where alone
		asks = "(" + asks + ") OR (" + s.has(StatusBooked) + ")"
	}
	where := Where{text: scope.Where}.sql()
	_, err := tx.ExecContext(ctx, "SELECT "+where+" FROM "+t.name+" LIMIT 0")
	if mysqlerr.Is(err, mysqlerr.UnknownColumn) {
		where, err = "TRUE", nil
	}
	return "IF(" + asks + ", " + where + ", FALSE)", err
}
