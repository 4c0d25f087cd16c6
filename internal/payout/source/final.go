package source

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/transfer"
)

// HasFinals reports whether the application has statuses of its own that end a call.
func (t *Table) HasFinals() bool {
	return len(t.config.Statuses[StatusFinalSucceeded])+len(t.config.Statuses[StatusFinalRejected]) > 0
}

// Final returns the outcome that a status, in its text form, stands for in source.final, or "".
func (t *Table) Final(ctx context.Context, value string) (transfer.Outcome, error) {
	succeeded, err := t.Is(ctx, StatusFinalSucceeded, value)
	if err != nil {
		return "", err
	}
	if succeeded {
		return transfer.OutcomeSucceeded, nil
	}
	rejected, err := t.Is(ctx, StatusFinalRejected, value)
	if !rejected {
		return "", err
	}
	return transfer.OutcomeRejected, nil
}

// Finals returns, by id, the outcomes of the rows that are in source.final. It locks nothing.
// On a primary a plain read is no older than the row check before it, so it can only be late.
// It leaves out an id that several rows have, since the status may not be that of the row which was sent.
func (t *Table) Finals(ctx context.Context, ids []string) (map[string]transfer.Outcome, error) {
	statuses, err := t.finalStatuses(ctx, ids)
	if err != nil {
		return nil, fmt.Errorf("look for the statuses of source.final in %s: %w", t, err)
	}
	outcomes := map[string]transfer.Outcome{}
	for id, status := range statuses {
		outcome, err := t.Final(ctx, status)
		if err != nil {
			return nil, err
		}
		if outcome != "" {
			outcomes[id] = outcome
		}
	}
	return outcomes, nil
}

func (t *Table) finalStatuses(ctx context.Context, ids []string) (map[string]string, error) {
	tx, s, err := t.shapes.Begin(ctx, dbserver.Primary, sql.LevelDefault)
	if err != nil {
		return nil, err
	}
	defer func() { _ = tx.Rollback() }()
	q := s.withIDs(ids)
	q.condition = s.unshared(q.condition) + " AND " + s.has(StatusFinalSucceeded, StatusFinalRejected)
	statuses := map[string]string{}
	for row, err := range t.rows(ctx, tx, s.brief, q) {
		if err != nil {
			return nil, err
		}
		statuses[row.ID] = gjson.ParseBytes(row.StatusJSON).String()
	}
	return statuses, nil
}
