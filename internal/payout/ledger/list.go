package ledger

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/transfer"
)

// Filter chooses entries. An empty member chooses all. User may be in any spelling.
type Filter struct {
	States         []transfer.State
	User, Transfer string
	// Suspect chooses those that may have been sent while the ledger lost writes.
	Suspect bool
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
	if filter.Suspect {
		where += " AND suspect AND state <> 'succeeded'"
	}
	return where, values, nil
}

// Page is a stretch of the entries that a filter chooses.
type Page struct {
	// Since and Until, unless zero, bound when an entry was made. Until is outside.
	Since, Until time.Time
	// Newest turns the order round.
	Newest bool
	// After, unless 0, is the Seq of the last entry of the page before.
	After uint64
	Limit int
	// CalledAt, unless empty, leaves out the entries whose call went to another destination.
	CalledAt string
}

// Listed is an entry with its times. Only a Story fills in more of it than listedColumns.
type Listed struct {
	*attempt.Entry
	EnteredAt, ChangedAt time.Time
}

const listedColumns = "seq, transfer_id, user_id, spelling, destination, state, reason, chore, due_at, queue <> '', tries, attempt, last_call, suspect, move, entered_at, changed_at"

func scanListed(rows *sql.Rows) (Listed, error) {
	var move []byte
	e := Listed{Entry: &attempt.Entry{}}
	err := rows.Scan(&e.Seq, &e.Transfer, &e.User, &e.Spelling, &e.Destination, &e.State, &e.Reason, &e.Chore, &e.DueAt, &e.Queued,
		&e.Tries, &e.Attempt, &e.Call, &e.Suspect, &move, &e.EnteredAt, &e.ChangedAt)
	if err == nil && json.Unmarshal(move, &e.Move) != nil {
		err = fmt.Errorf("entry %d of the ledger is damaged: its move is not JSON", e.Seq)
	}
	return e, err
}

// List returns a page of the entries that the filter chooses.
func (l *Ledger) List(ctx context.Context, filter Filter, page Page) (entries []Listed, err error) {
	s, err := l.plan(ctx, filter, page)
	order := " ORDER BY seq"
	if page.Newest {
		order += " DESC"
	}
	if err == nil {
		// The inner query sorts numbers, and often needs only the index.
		entries, err = collect(ctx, l.db, scanListed, "SELECT STRAIGHT_JOIN "+listedColumns+" FROM (SELECT STRAIGHT_JOIN seq FROM "+s.from+" WHERE "+s.where+order+
			" LIMIT ?) chosen JOIN entries FORCE INDEX (PRIMARY) USING (seq) WHERE pipeline = ?"+order, append(s.values, page.Limit, l.pipeline)...)
	}
	if err != nil {
		return nil, fmt.Errorf("read the ledger: %w", err)
	}
	return entries, nil
}
