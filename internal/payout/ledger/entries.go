package ledger

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/binlane/binlane/internal/payout/attempt"
)

// Histories returns the entries of those of the transfers that have any.
func (l *Ledger) Histories(ctx context.Context, transfers ...string) (map[string]attempt.History, error) {
	return readHistories(ctx, l.db, l.pipeline, transfers)
}

func readHistories(ctx context.Context, q querier, pipeline int, transfers []string) (map[string]attempt.History, error) {
	histories := make(map[string]attempt.History, len(transfers))
	if len(transfers) == 0 {
		return histories, nil
	}
	rows, err := q.QueryContext(ctx, "SELECT "+entryColumns+" FROM entries FORCE INDEX (transfer_lock) WHERE pipeline = ? AND transfer_id IN ("+
		placeholders(len(transfers))+")", arguments(pipeline, transfers)...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		e, err := scanEntry(rows)
		if err != nil {
			return nil, err
		}
		histories[e.Transfer] = append(histories[e.Transfer], e)
	}
	for _, h := range histories {
		slices.SortFunc(h, func(x, y *attempt.Entry) int { return cmp.Compare(x.Seq, y.Seq) })
	}
	return histories, rows.Err()
}

func scanEntry(rows *sql.Rows) (*attempt.Entry, error) {
	var (
		e                attempt.Entry
		move, checked    []byte
		queue            string
		sentAt, deadline sql.NullTime
	)
	err := rows.Scan(&e.Seq, &e.Transfer, &e.User, &e.Event, &e.Partition, &e.Offset, &move,
		&e.Spelling, &e.State, &e.Reason, &e.Chore, &e.DueAt, &e.Tries, &e.Attempt, &e.Call, &e.Claim,
		&e.Doubted, &e.Marked, &e.MarkedAs, &e.Approved, &e.Lifted, &sentAt, &checked, &e.Body, &e.Fields,
		&e.Destination, &queue, &e.Suspect, &deadline)
	if err != nil {
		return nil, err
	}
	e.SentAt, e.Deadline, e.Queued = sentAt.Time, deadline.Time, queue != ""
	if err = json.Unmarshal(move, &e.Move); err == nil && checked != nil {
		err = json.Unmarshal(checked, &e.Checked)
	}
	if err != nil {
		return nil, fmt.Errorf("entry %d of the ledger is damaged: %w", e.Seq, err)
	}
	return &e, nil
}

// loadAnswered reads the entries that are not loaded yet, but only the members that an answer's
// rules use. The others stay zero, and so unchanged. Such an entry is in no history, and gets no turn.
func (b *batch) loadAnswered(ctx context.Context, answers []Answer) error {
	var lacking []uint64
	for _, a := range answers {
		if _, known := b.entries[a.Seq]; !known {
			lacking = append(lacking, a.Seq)
		}
	}
	if len(lacking) == 0 {
		return nil
	}
	scan := func(rows *sql.Rows) (*attempt.Entry, error) {
		var e attempt.Entry
		err := rows.Scan(&e.Seq, &e.Transfer, &e.User, &e.State, &e.Reason, &e.Chore, &e.DueAt, &e.Tries, &e.Claim,
			&e.Doubted, &e.Marked, &e.Destination, &e.Queued, &e.Suspect)
		return &e, err
	}
	found, err := collect(ctx, b.tx, scan, "SELECT seq, transfer_id, user_id, state, reason, chore, due_at, tries, claim, doubted, marked, destination, queue <> '', suspect "+
		"FROM entries FORCE INDEX (PRIMARY) WHERE pipeline = ? AND seq IN ("+placeholders(len(lacking))+")", arguments(b.pipeline, lacking)...)
	for _, e := range found {
		b.hold(e)
	}
	return err
}
