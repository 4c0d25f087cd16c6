package faults

import (
	"context"
	"database/sql"
	"slices"
	"sync"
)

const mostRowLocks = 20

// rowLocks are open transactions that have each changed one order. The snapshot waits at such a row.
// Without them it would end before the first fault, at any size that the slow service could take.
type rowLocks struct {
	// rows are fixed before the clerks begin, who leave them alone.
	rows []int

	mu sync.Mutex
	// open belong to the last of the rows.
	open []*sql.Tx
}

// setRowLocks spreads them evenly over the orders.
func (s *shop) setRowLocks(ctx context.Context, count int) error {
	for i := range count {
		row := (i + 1) * s.orders / (count + 1)
		tx, err := s.db.BeginTx(ctx, nil)
		if err != nil {
			return err
		}
		s.rowLocks.rows, s.rowLocks.open = append(s.rowLocks.rows, row), append(s.rowLocks.open, tx)
		if _, err := tx.ExecContext(ctx, s.sql("UPDATE {shop}.orders SET status = 'NEVER' WHERE id = ?"), row); err != nil {
			return err
		}
	}
	return nil
}

func (b *rowLocks) reserves(id int) bool { return slices.Contains(b.rows, id) }

// release rolls the first one back, and reports whether it still held. A restart of MySQL ends them all.
func (b *rowLocks) release() (held bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.open) == 0 {
		return false
	}
	first := b.open[0]
	b.open = b.open[1:]
	return first.Rollback() == nil
}

func (b *rowLocks) releaseAll() {
	for range b.rows {
		b.release()
	}
}
