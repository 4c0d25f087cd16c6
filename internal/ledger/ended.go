package ledger

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/binlane/binlane/internal/attempt"
	"github.com/binlane/binlane/transfer"
)

const (
	// endTime falls back on times that never change once an entry has ended.
	endTime = "COALESCE(state_at, sent_at, entered_at)"
	// These bound a page of EachEnded, which may pass the second by one entry's fields.
	endedEntries = 2000
	endedBytes   = 4 << 20
)

// Cutoff is a moment of the ledger. Each entry that ended before it is committed, and no other ever ends before it.
type Cutoff struct {
	At time.Time
	// RecoveredAt is that of the latest recovery, or zero.
	RecoveredAt time.Time
	lastSeq     uint64
}

// Cutoff waits for the step that is under way, whose entries are dated from its start.
func (l *Ledger) Cutoff(ctx context.Context) (cut Cutoff, err error) {
	err = l.transact(ctx, func(b *batch) error {
		if !b.row.stoppedAt.IsZero() {
			return errors.New("the ledger has lost writes, so it lacks payments: run binlane recover, and resolve what that holds")
		}
		cut = Cutoff{b.now, b.row.recoveredAt, b.row.lastSeq}
		return nil
	})
	return cut, err
}

// Ended is an entry with its ids, destination, state, attempt, SentAt and Fields, and when it came to that state.
type Ended struct {
	attempt.Entry
	At time.Time
}

// EachEnded visits, oldest entry first, those that came to one of the states from since on, and before both until and
// the cutoff. A zero time is no bound. It takes no lock, and no query is open during a visit.
func (l *Ledger) EachEnded(ctx context.Context, cut Cutoff, states []transfer.State, since, until time.Time, visit func(*Ended) error) error {
	if until.IsZero() || until.After(cut.At) {
		until = cut.At
	}
	names := make([]string, len(states))
	for i, state := range states {
		names[i] = string(state)
	}
	query := "SELECT seq, transfer_id, user_id, spelling, destination, state, attempt, sent_at, fields, " + endTime + " FROM entries FORCE INDEX (PRIMARY) " +
		"WHERE pipeline = ? AND state IN (" + placeholders(len(names)) + ") AND seq > ? AND seq <= ? " +
		"AND (" + endTime + " < ?) IS NOT TRUE AND " + endTime + " < ? ORDER BY seq LIMIT ?"
	limit := endedBytes / transfer.MaxFieldsBytes
	for after := uint64(0); after < cut.lastSeq; {
		upTo := min(after+mostPassed, cut.lastSeq)
		page, full, err := l.endedPage(ctx, query, append(arguments(l.pipeline, names), after, upTo, nullTime(since), until, limit))
		if err != nil {
			return fmt.Errorf("read the ledger: %w", err)
		}
		if after = upTo; full || len(page) == limit {
			after = page[len(page)-1].Seq
		}
		if limit = min(2*limit, endedEntries); full {
			limit = len(page)
		}
		for _, e := range page {
			if err := visit(e); err != nil {
				return err
			}
		}
	}
	return nil
}

// endedPage is full if it stopped at endedBytes.
func (l *Ledger) endedPage(ctx context.Context, query string, values []any) (page []*Ended, full bool, err error) {
	rows, err := l.db.QueryContext(ctx, query, values...)
	if err != nil {
		return nil, false, err
	}
	defer rows.Close()
	size := 0
	for size < endedBytes && rows.Next() {
		e, sentAt := &Ended{}, sql.NullTime{}
		if err := rows.Scan(&e.Seq, &e.Transfer, &e.User, &e.Spelling, &e.Destination, &e.State, &e.Attempt, &sentAt, &e.Fields, &e.At); err != nil {
			return nil, false, err
		}
		e.SentAt, page, size = sentAt.Time, append(page, e), size+len(e.Fields)
	}
	return page, size >= endedBytes, rows.Err()
}
