package source

import (
	"context"
	"database/sql"
	"fmt"
	"iter"

	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/internal/platform/mysqlerr"
)

// choice says which rows a scan yields.
type choice struct {
	condition  func(*shape) string
	onlyWanted bool
	// brief leaves the fields out.
	brief bool
}

// Triggered yields the rows in the trigger status that meet source.where, by due time and then by id.
// They include every row that the binlog showed so before the call, and that still is.
// waiting is called while another transaction delays the scan. fit must pass only the server
// of that binlog, which may be a replica. An error comes last.
func (t *Table) Triggered(ctx context.Context, fit dbserver.Fit, waiting func()) iter.Seq2[Row, error] {
	triggered := func(s *shape) string { return s.has(StatusTrigger) }
	return t.chosenRows(ctx, fit, choice{condition: triggered, onlyWanted: true}, waiting)
}

// MaybeSent is Triggered for the primary's rows in the trigger or the claimed status.
// It leaves source.where aside, since a row may have met that at its call, and meet it again.
func (t *Table) MaybeSent(ctx context.Context, waiting func()) iter.Seq2[Row, error] {
	return t.chosenRows(ctx, dbserver.Primary, choice{condition: (*shape).unfinished}, waiting)
}

func (t *Table) chosenRows(ctx context.Context, fit dbserver.Fit, chosen choice, waiting func()) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		err := t.awaitWriters(ctx, fit, chosen, waiting)
		if err == nil {
			err = t.scan(ctx, fit, chosen, sql.LevelReadCommitted, func(row Row) (bool, error) { return yield(row, nil), nil })
		}
		if err != nil {
			yield(Row{}, fmt.Errorf("scan %s: %w", t, err))
		}
	}
}

// awaitWriters waits for the transactions that have made a row one of the chosen,
// since one may be in the binlog and not yet visible. A locking scan would do the
// same, but would also wait for every other row that it passes.
func (t *Table) awaitWriters(ctx context.Context, fit dbserver.Fit, chosen choice, waiting func()) error {
	var rows []Row
	bytes := 0
	chosen.brief = true
	err := t.scan(ctx, fit, chosen, sql.LevelReadUncommitted, func(row Row) (bool, error) {
		rows = append(rows, row)
		bytes += len(row.ID)
		if len(rows) < largestBatch && bytes < batchBytes {
			return true, nil
		}
		defer func() { rows, bytes = rows[:0], 0 }()
		return true, t.await(ctx, fit, rows, waiting)
	})
	if err != nil || len(rows) == 0 {
		return err
	}
	return t.await(ctx, fit, rows, waiting)
}

// uncommitted returns the ids of those rows, as they were read uncommitted, whose committed state a scan would take differently.
func (t *Table) uncommitted(ctx context.Context, fit dbserver.Fit, rows []Row) ([]string, error) {
	type standing struct {
		id, user string
		status   Status
		unwanted bool
	}
	standingOf := func(row Row) standing { return standing{row.ID, row.User, row.Status, row.Unwanted} }
	ids := make([]string, len(rows))
	for i, row := range rows {
		ids[i] = row.ID
	}
	tx, s, err := t.shapes.Begin(ctx, fit, sql.LevelReadCommitted)
	if err != nil {
		return nil, err
	}
	defer func() { _ = tx.Rollback() }()
	committed := make(map[standing]bool, len(rows))
	for row, err := range t.rows(ctx, tx, s.brief, s.withIDs(ids)) {
		if err != nil {
			return nil, err
		}
		committed[standingOf(row)] = true
	}
	ids = ids[:0]
	for _, row := range rows {
		if !committed[standingOf(row)] {
			ids = append(ids, row.ID)
		}
	}
	return ids, nil
}

func (t *Table) await(ctx context.Context, fit dbserver.Fit, rows []Row, waiting func()) error {
	ids, err := t.uncommitted(ctx, fit, rows)
	if err != nil || len(ids) == 0 {
		return err
	}
	locked, err := t.lockOn(ctx, fit, ids, dbserver.ForReading)
	if err != nil {
		return err
	}
	locked.Release()
	for id := range locked.Busy {
		err := t.awaitRow(ctx, fit, id)
		for mysqlerr.Is(err, mysqlerr.LockWait) {
			waiting()
			err = t.awaitRow(ctx, fit, id)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *Table) awaitRow(ctx context.Context, fit dbserver.Fit, id string) error {
	tx, s, err := t.shapes.Begin(ctx, fit, sql.LevelDefault)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	// An index on the id alone would answer without the row's own lock, so the status is read too.
	_, err = tx.ExecContext(ctx, "SELECT "+s.status.Select()+" FROM "+s.byID+" WHERE "+s.idIn([]string{id})+string(dbserver.ForReading))
	return err
}

func (t *Table) scan(ctx context.Context, fit dbserver.Fit, chosen choice, isolation sql.IsolationLevel, visit func(Row) (bool, error)) error {
	tx, s, err := t.shapes.Begin(ctx, fit, isolation)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if chosen.brief {
		s = s.brief
	}
	q := query{table: s.byStatus, condition: chosen.condition(s), onlyWanted: chosen.onlyWanted, tail: s.order()}
	for row, err := range t.rows(ctx, tx, s, q) {
		if err != nil {
			return err
		}
		if goOn, err := visit(row); err != nil || !goOn {
			return err
		}
	}
	return nil
}
