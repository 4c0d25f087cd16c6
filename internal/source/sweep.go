package source

import (
	"context"
	"database/sql"
	"fmt"
	"iter"
)

const settleBatch = 500

// Triggered yields the rows in the trigger status, by due time and then by id.
// They include every row that the binlog showed in that status before the call
// and that is still in it. waiting is called while another transaction delays
// the scan. fit must pass only the server of that binlog, which may be a replica.
// An error comes last.
func (t *Table) Triggered(ctx context.Context, fit Fit, waiting func()) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		err := t.settle(ctx, fit, waiting)
		if err == nil {
			err = t.scan(ctx, fit, StatusTrigger, sql.LevelReadCommitted, func(row Row) (bool, error) { return yield(row, nil), nil })
		}
		if err != nil {
			yield(Row{}, fmt.Errorf("scan %s: %w", t, err))
		}
	}
}

// Claimed yields the rows that have the claimed status on the primary, if the pipeline has one. An error comes last.
func (t *Table) Claimed(ctx context.Context) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		if _, marks := t.config.Statuses[StatusClaimed]; !marks {
			return
		}
		if err := t.scan(ctx, Primary, StatusClaimed, sql.LevelReadCommitted, func(row Row) (bool, error) { return yield(row, nil), nil }); err != nil {
			yield(Row{}, fmt.Errorf("scan %s: %w", t, err))
		}
	}
}

// settle waits for the transactions that have put a row in the trigger status,
// since one may be in the binlog and not yet visible. A locking scan would do the
// same, but would also wait for every other row that it passes.
func (t *Table) settle(ctx context.Context, fit Fit, waiting func()) error {
	var ids []string
	err := t.scan(ctx, fit, StatusTrigger, sql.LevelReadUncommitted, func(row Row) (bool, error) {
		if ids = append(ids, row.ID); len(ids) < settleBatch {
			return true, nil
		}
		defer func() { ids = ids[:0] }()
		return true, t.await(ctx, fit, ids, waiting)
	})
	if err != nil || len(ids) == 0 {
		return err
	}
	return t.await(ctx, fit, ids, waiting)
}

func (t *Table) await(ctx context.Context, fit Fit, ids []string, waiting func()) error {
	locked, err := t.lockOn(ctx, fit, ids, ForReading)
	if err != nil {
		return err
	}
	locked.Release()
	for id := range locked.Busy {
		for err = t.awaitRow(ctx, fit, id); refused(err, errorLockWait); err = t.awaitRow(ctx, fit, id) {
			waiting()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *Table) awaitRow(ctx context.Context, fit Fit, id string) error {
	tx, s, err := t.begin(ctx, fit, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	// An index on the id alone would answer without the row's own lock, so the status is read too.
	_, err = tx.ExecContext(ctx, "SELECT "+s.status.Select()+" FROM "+s.byID+" WHERE "+s.idIn([]string{id})+string(ForReading))
	return err
}

func (t *Table) scan(ctx context.Context, fit Fit, status Status, isolation sql.IsolationLevel, visit func(Row) (bool, error)) error {
	tx, s, err := t.begin(ctx, fit, &sql.TxOptions{Isolation: isolation})
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	for row, err := range t.rows(ctx, tx, s, "", t.name+" WHERE "+s.has(status)+s.order()) {
		if err != nil {
			return err
		}
		if goOn, err := visit(row); err != nil || !goOn {
			return err
		}
	}
	return nil
}
