package ledger

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/binlane/binlane/transfer"
)

// Census is how many entries are in each state, at one moment. The counts change in the same commit as the entries, and no rule reads them.
type Census struct {
	// Now is the database's time.
	Now    time.Time
	Counts map[transfer.State]int64
}

// Ended counts the entries that have.
func (c Census) Ended() (count int64) {
	for state, n := range c.Counts {
		if state.Ended() {
			count += n
		}
	}
	return count
}

// Census reads the pipeline's row and its partitions', however large the ledger is.
func (l *Ledger) Census(ctx context.Context) (Census, error) {
	var (
		c               Census
		counts          [len(states)]int64
		columns, totals strings.Builder
	)
	into := []any{&c.Now}
	for i, state := range states {
		fmt.Fprintf(&columns, ", count_%s", state)
		fmt.Fprintf(&totals, ", SUM(count_%s)", state)
		into = append(into, &counts[i])
	}
	err := l.db.QueryRowContext(ctx, fmt.Sprintf("SELECT UTC_TIMESTAMP(6)%s FROM (SELECT id%s FROM pipelines WHERE id = %d "+
		"UNION ALL SELECT pipeline%[2]s FROM partitions WHERE pipeline = %d) parts", &totals, &columns, l.pipeline)).Scan(into...)
	if err != nil {
		return c, fmt.Errorf("read the ledger's counts: %w", err)
	}
	c.Counts = map[transfer.State]int64{}
	for i, state := range states {
		c.Counts[state] = counts[i]
	}
	return c, nil
}
