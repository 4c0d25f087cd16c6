package faults

import (
	"context"
	"database/sql"
	"slices"
	"sync"
)

const mostBrakes = 20

// brakes are open transactions that have each changed one order. The snapshot waits at such a row.
// Without them it would end before the first fault, at any size that the slow service could take.
type brakes struct {
	// rows are fixed before the clerks begin, who leave them alone.
	rows []int

	mu sync.Mutex
	// open belong to the last of the rows.
	open []*sql.Tx
}

// setBrakes spreads them evenly over the orders.
func (s *shop) setBrakes(ctx context.Context, count int) error {
	for i := range count {
		row := (i + 1) * s.orders / (count + 1)
		tx, err := s.db.BeginTx(ctx, nil)
		if err != nil {
			return err
		}
		s.brakes.rows, s.brakes.open = append(s.brakes.rows, row), append(s.brakes.open, tx)
		if _, err := tx.ExecContext(ctx, s.sql("UPDATE {shop}.orders SET status = 'NEVER' WHERE id = ?"), row); err != nil {
			return err
		}
	}
	return nil
}

func (b *brakes) reserves(id int) bool { return slices.Contains(b.rows, id) }

// release rolls the first one back, and reports whether it still held. A restart of MySQL ends them all.
func (b *brakes) release() (held bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.open) == 0 {
		return false
	}
	first := b.open[0]
	b.open = b.open[1:]
	return first.Rollback() == nil
}

func (b *brakes) releaseAll() {
	for range b.rows {
		b.release()
	}
}
