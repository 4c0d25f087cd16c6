package ledger

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/transfer"
)

// Ref names an entry.
type Ref struct {
	Seq      uint64
	Transfer string
}

// Head is an entry that has a chore, without its values.
type Head struct {
	Ref
	// User names the lane, and RowUser is as the row spelled it.
	User, RowUser string
	Partition     int
	State         transfer.State
	Chore         attempt.Chore
	// Destination is as last seen, and Queued means that the head waits in its queue.
	Destination string
	Queued      bool
	// Due is on the local clock.
	Due time.Time
}

const headColumns = "seq, transfer_id, user_id, IF(LENGTH(spelling) > 0, spelling, user_id), part, state, chore, destination, queue <> '', due_at, UTC_TIMESTAMP(6)"

// Chores returns up to limit entries of the partitions that have the chore and are not queued, due soonest first.
func (l *Ledger) Chores(ctx context.Context, chore attempt.Chore, partitions []int, limit int) ([]Head, error) {
	return l.heads(ctx, fmt.Sprintf("chore = '%s' AND queue = ''", chore), partitions, limit)
}

// Due is Chores without those that are not due yet.
func (l *Ledger) Due(ctx context.Context, chore attempt.Chore, partitions []int, limit int) ([]Head, error) {
	return l.heads(ctx, fmt.Sprintf("chore = '%s' AND queue = '' AND due_at <= UTC_TIMESTAMP(6)", chore), partitions, limit)
}

// Queued returns the first limit entries of the partitions in a destination's queue.
func (l *Ledger) Queued(ctx context.Context, destination string, partitions []int, limit int) ([]Head, error) {
	return l.heads(ctx, fmt.Sprintf("chore = 'call' AND queue = X'%x'", destination), partitions, limit)
}

func (l *Ledger) heads(ctx context.Context, condition string, partitions []int, limit int) ([]Head, error) {
	if len(partitions) == 0 {
		return nil, nil
	}
	// One ordered range per partition, so that the cost does not grow with the backlog. The index
	// has ties in order of seq. If the order names seq, MySQL reads and sorts the whole range.
	ranges := make([]string, len(partitions))
	for i, partition := range partitions {
		ranges[i] = fmt.Sprintf("(SELECT %s FROM entries FORCE INDEX (chores) WHERE pipeline = %d AND %s AND part = %d ORDER BY due_at LIMIT %d)",
			headColumns, l.pipeline, condition, partition, limit)
	}
	if len(ranges) == 1 {
		return readHeads(ctx, l.db, ranges[0]) // ordered a second time, MySQL 5.7 would return its times as text
	}
	return readHeads(ctx, l.db, strings.Join(ranges, " UNION ALL ")+fmt.Sprintf(" ORDER BY due_at, seq LIMIT %d", limit))
}

// Queues returns up to limit destinations that have queued entries, in order from the first past after.
func (l *Ledger) Queues(ctx context.Context, after string, limit int) (destinations []string, err error) {
	// One step through the index for each. DISTINCT may read every entry.
	for len(destinations) < limit {
		err := l.db.QueryRowContext(ctx, "SELECT queue FROM entries FORCE INDEX (chores) WHERE pipeline = ? AND chore = 'call' AND queue > ? ORDER BY queue LIMIT 1",
			l.pipeline, []byte(after)).Scan(&after)
		if errors.Is(err, sql.ErrNoRows) {
			break
		}
		if err != nil {
			return nil, err
		}
		destinations = append(destinations, after)
	}
	return destinations, nil
}

func readHeads(ctx context.Context, q querier, query string, args ...any) ([]Head, error) {
	rows, err := q.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	received := time.Now()
	var heads []Head
	for rows.Next() {
		var h Head
		var due, now time.Time
		if err := rows.Scan(&h.Seq, &h.Transfer, &h.User, &h.RowUser, &h.Partition, &h.State, &h.Chore, &h.Destination, &h.Queued, &due, &now); err != nil {
			return nil, err
		}
		h.Due = received.Add(due.Sub(now))
		heads = append(heads, h)
	}
	return heads, rows.Err()
}
