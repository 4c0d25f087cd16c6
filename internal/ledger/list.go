package ledger

import (
	"context"
	"fmt"

	"github.com/binlane/binlane/internal/attempt"
	"github.com/binlane/binlane/transfer"
)

// Filter chooses entries. An empty member chooses all. User may be in any spelling.
type Filter struct {
	States         []transfer.State
	User, Transfer string
}

// condition returns the filter as SQL on the columns of the nearest table.
func (l *Ledger) condition(ctx context.Context, filter Filter) (where string, values []any, err error) {
	states := make([]string, len(filter.States))
	for i, state := range filter.States {
		states[i] = string(state)
	}
	where, values = "pipeline = ?", arguments(l.pipeline, states)
	if len(states) > 0 {
		where += " AND state IN (" + placeholders(len(states)) + ")"
	}
	if filter.User != "" {
		lane, err := l.FindLane(ctx, filter.User)
		if err != nil {
			return "", nil, err
		}
		// Under an earlier collation, the spelling may have been a lane of its own.
		where, values = where+" AND user_id IN (?, ?)", append(values, []byte(lane), []byte(filter.User))
	}
	if filter.Transfer != "" {
		where, values = where+" AND transfer_id = ?", append(values, []byte(filter.Transfer))
	}
	return where, values, nil
}

// List returns the first limit entries with a Seq above after that the filter chooses, oldest first.
func (l *Ledger) List(ctx context.Context, filter Filter, after uint64, limit int) ([]*attempt.Entry, error) {
	where, values, err := l.condition(ctx, filter)
	if err != nil {
		return nil, err
	}
	rows, err := l.db.QueryContext(ctx, "SELECT "+entryColumns+" FROM entries WHERE "+where+" AND seq > ? ORDER BY seq LIMIT ?", append(values, after, limit)...)
	if err != nil {
		return nil, fmt.Errorf("read the ledger: %w", err)
	}
	defer rows.Close()
	var entries []*attempt.Entry
	for rows.Next() {
		e, err := scanEntry(rows)
		if err != nil {
			return nil, err
		}
		e.Body, e.Fields = nil, nil
		entries = append(entries, e)
	}
	return entries, rows.Err()
}
