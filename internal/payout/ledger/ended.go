package ledger

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/diagnosis"
	"github.com/binlane/binlane/transfer"
)

const (
	// endTime is when an entry came to its state. One that was made in it has no state_at.
	// Nor has one that ended before that column was added, and it must stay in the period in which it was exported.
	endTime = "COALESCE(state_at, sent_at, entered_at)"
	// These bound a page of EachEnded, which may pass the second by one entry's fields.
	endedEntries = 2000
	endedBytes   = 4 << 20
)

// Cutoff is a moment of the ledger. Each entry that ended before it is committed, and no other ever ends
// before it, unless its outcome is one that a Loss took.
type Cutoff struct{ At time.Time }

// Cutoff waits for the step that is under way, whose entries are dated from its start. It needs only SELECT.
func (l *Ledger) Cutoff(ctx context.Context) (cut Cutoff, err error) {
	tx, err := l.db.BeginTx(ctx, nil)
	if err != nil {
		return cut, err
	}
	defer func() { _ = tx.Rollback() }()
	witnessed := l.Witnessed()
	row, err := scanPipeline(tx.QueryRowContext(ctx, "SELECT "+pipelineColumns+" FROM pipelines WHERE id = ? LOCK IN SHARE MODE", l.pipeline))
	if err != nil {
		return cut, fmt.Errorf("read the ledger: %w", err)
	}
	// A statement's time is its start, which for the one above may be long before it got the lock.
	var readOnly bool
	err = tx.QueryRowContext(ctx, "SELECT UTC_TIMESTAMP(6), @@GLOBAL.read_only").Scan(&cut.At, &readOnly)
	switch {
	case err != nil:
		return cut, fmt.Errorf("read the ledger: %w", err)
	case readOnly:
		return cut, errReadOnly
	case !row.stoppedAt.IsZero() || row.writes < witnessed:
		return cut, fmt.Errorf("payments may be missing, since %w", diagnosis.LedgerStopped())
	}
	return cut, nil
}

// readPipeline takes no lock.
func (l *Ledger) readPipeline(ctx context.Context) (pipelineRow, error) {
	row, err := scanPipeline(l.db.QueryRowContext(ctx, "SELECT "+pipelineColumns+" FROM pipelines WHERE id = ?", l.pipeline))
	if err != nil {
		return row, fmt.Errorf("read the ledger: %w", err)
	}
	return row, nil
}

// keepOverturned remembers the rejections and deferrals that a late success is about to replace.
// It comes before the touched entries are written.
func (b *batch) keepOverturned(ctx context.Context) error {
	var seqs []uint64
	for seq, e := range b.touched {
		if stored := b.entries[seq].stored; stored != nil && stored.HasOutcome() && stored.State != e.State {
			seqs = append(seqs, seq)
		}
	}
	if len(seqs) == 0 {
		return nil
	}
	_, err := b.tx.ExecContext(ctx, "INSERT IGNORE INTO overturned (pipeline, seq, former_state, former_at) SELECT pipeline, seq, state, "+endTime+
		" FROM entries WHERE pipeline = ? AND seq IN ("+placeholders(len(seqs))+")", arguments(b.pipeline, seqs)...)
	return err
}

// Ended is an entry with its ids, destination, state, attempt, SentAt and Fields, and when it came to that state.
type Ended struct {
	attempt.Entry
	At time.Time
}

// endings is an entry, and the outcome that it had before, if a late success overturned one.
type endings struct {
	Ended
	formerState sql.Null[transfer.State]
	formerAt    sql.NullTime
}

func (e *endings) all() []*Ended {
	if !e.formerState.Valid {
		return []*Ended{&e.Ended}
	}
	former := e.Ended
	former.State, former.At = e.formerState.V, e.formerAt.Time
	return []*Ended{&former, &e.Ended}
}

// EachEnded visits, oldest entry first, those that came to one of the states from since on, and before both until and
// the cutoff. An entry that had two outcomes has a visit for each. A zero time is no bound. It takes no lock, and
// no query is open during a visit.
func (l *Ledger) EachEnded(ctx context.Context, cut Cutoff, states []transfer.State, since, until time.Time, visit func(*Ended) error) error {
	if until.IsZero() || until.After(cut.At) {
		until = cut.At
	}
	row, err := l.readPipeline(ctx)
	if err != nil {
		return err
	}
	names := make([]string, len(states))
	for i, state := range states {
		names[i] = string(state)
	}
	query := "SELECT seq, transfer_id, user_id, spelling, destination, state, attempt, sent_at, fields, " + endTime + ", former_state, former_at " +
		"FROM entries FORCE INDEX (PRIMARY) LEFT JOIN overturned USING (pipeline, seq) WHERE pipeline = ? " +
		"AND (state IN (" + placeholders(len(names)) + ") AND (" + endTime + " < ?) IS NOT TRUE AND " + endTime + " < ? OR former_at IS NOT NULL) " +
		"AND seq > ? AND seq <= ? ORDER BY seq LIMIT ?"
	limit := endedBytes / transfer.MaxFieldsBytes
	for after := uint64(0); after < row.lastSeq; {
		upTo := min(after+mostPassed, row.lastSeq)
		page, full, err := l.endedPage(ctx, query, append(arguments(l.pipeline, names), nullTime(since), until, after, upTo, limit))
		if err != nil {
			return fmt.Errorf("read the ledger: %w", err)
		}
		after = upTo
		if full || len(page) == limit {
			after = page[len(page)-1].Seq
		}
		limit = min(2*limit, endedEntries)
		if full {
			limit = len(page)
		}
		for _, entry := range page {
			for _, e := range entry.all() {
				if !slices.Contains(states, e.State) || e.At.Before(since) || !e.At.Before(until) {
					continue
				}
				if err := visit(e); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// endedPage is full if it stopped at endedBytes.
func (l *Ledger) endedPage(ctx context.Context, query string, values []any) (page []*endings, full bool, err error) {
	rows, err := l.db.QueryContext(ctx, query, values...)
	if err != nil {
		return nil, false, err
	}
	defer rows.Close()
	size := 0
	for size < endedBytes && rows.Next() {
		e, sentAt := &endings{}, sql.NullTime{}
		err := rows.Scan(&e.Seq, &e.Transfer, &e.User, &e.Spelling, &e.Destination, &e.State, &e.Attempt, &sentAt, &e.Fields, &e.At, &e.formerState, &e.formerAt)
		if err != nil {
			return nil, false, err
		}
		e.SentAt, page, size = sentAt.Time, append(page, e), size+len(e.Fields)
	}
	return page, size >= endedBytes, rows.Err()
}
