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
// the scan. An error comes last.
func (t *Table) Triggered(ctx context.Context, waiting func()) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		err := t.settle(ctx, waiting)
		if err == nil {
			err = t.scan(ctx, sql.LevelReadCommitted, func(_ *shape, row Row) (bool, error) { return yield(row, nil), nil })
		}
		if err != nil {
			yield(Row{}, fmt.Errorf("scan %s: %w", t, err))
		}
	}
}

// settle waits for the transactions that have put a row in the trigger status,
// since one may be in the binlog and not yet visible. A locking scan would do the
// same, but would also wait for every other row that it passes.
func (t *Table) settle(ctx context.Context, waiting func()) error {
	var (
		ids  []string
		last *shape
	)
	err := t.scan(ctx, sql.LevelReadUncommitted, func(s *shape, row Row) (bool, error) {
		if ids, last = append(ids, row.ID), s; len(ids) < settleBatch {
			return true, nil
		}
		defer func() { ids = ids[:0] }()
		return true, t.await(ctx, s, ids, waiting)
	})
	if err != nil || len(ids) == 0 {
		return err
	}
	return t.await(ctx, last, ids, waiting)
}

func (t *Table) await(ctx context.Context, s *shape, ids []string, waiting func()) error {
	locked, err := t.Lock(ctx, ids, ForReading)
	if err != nil {
		return err
	}
	locked.Release()
	for id := range locked.Busy {
		for {
			_, err := t.db.ExecContext(ctx, "SELECT 1 FROM "+s.byID+" WHERE "+s.idIn([]string{id})+string(ForReading))
			if err == nil {
				break
			}
			if !refused(err, errorLockWait) {
				return err
			}
			waiting()
		}
	}
	return nil
}

func (t *Table) scan(ctx context.Context, isolation sql.IsolationLevel, visit func(*shape, Row) (bool, error)) error {
	tx, s, err := t.begin(ctx, &sql.TxOptions{Isolation: isolation})
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	for row, err := range t.rows(ctx, tx, s, t.name+" WHERE "+s.has(StatusTrigger)+s.order()) {
		if err != nil {
			return err
		}
		if goOn, err := visit(s, row); err != nil || !goOn {
			return err
		}
	}
	return nil
}
