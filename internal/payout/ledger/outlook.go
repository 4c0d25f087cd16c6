package ledger

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/transfer"
)

const (
	// MostHeads is how many heads with one chore a report looks at.
	MostHeads = 5000
	// Past that, it looks at the first heads of so many partitions and queues.
	mostRanges, mostQueues = 100, 10
)

// Outlook is what keeps a pipeline's lanes waiting.
type Outlook struct {
	// WaitingSince is of the oldest entry that has not ended, or zero. With more than MostHeads lanes
	// to call, one that was put off can be missed until it is due.
	WaitingSince time.Time
	// Undecided counts the lanes that wait for an operator, up to MostHeads. First has the oldest few of their heads.
	Undecided int
	First     []*attempt.Entry
	// Moving means that some lane has work which needs no operator.
	Moving bool
}

// Outlook reads a bounded part of an index, and few entries. The pinned topic has so many partitions.
func (l *Ledger) Outlook(ctx context.Context, partitions, few int) (o Outlook, err error) {
	var heads []uint64
	for _, chore := range []attempt.Chore{attempt.ChoreCall, attempt.ChoreRepeat, attempt.ChoreLookUp, attempt.ChoreAwait, attempt.ChoreDecide} {
		seqs, err := collect(ctx, l.db, scanSeq, "SELECT seq FROM entries FORCE INDEX (chores) WHERE pipeline = ? AND chore = ? AND queue >= '' LIMIT ?",
			l.pipeline, string(chore), MostHeads)
		if err == nil && chore == attempt.ChoreCall && len(seqs) == MostHeads {
			seqs, err = l.addDueFirst(ctx, seqs, partitions)
		}
		if err != nil {
			return o, fmt.Errorf("read the ledger's lanes: %w", err)
		}
		slices.Sort(seqs)
		heads = append(heads, seqs[:min(len(seqs), few)]...)
		if chore == attempt.ChoreDecide {
			o.Undecided = len(seqs)
		} else if len(seqs) > 0 {
			o.Moving = true
		}
	}
	if len(heads) == 0 {
		return o, nil
	}
	found, err := collect(ctx, l.db, scanWaiter, "SELECT transfer_id, user_id, spelling, state, reason, chore, last_call, suspect, move, entered_at "+
		"FROM entries FORCE INDEX (PRIMARY) WHERE pipeline = ? AND seq IN ("+placeholders(len(heads))+") ORDER BY seq", arguments(l.pipeline, heads)...)
	if err != nil {
		return o, fmt.Errorf("read the ledger's lanes: %w", err)
	}
	for _, w := range found {
		if w.Chore == attempt.ChoreDecide {
			o.First = append(o.First, w.Entry)
		}
		if !w.State.Ended() && (o.WaitingSince.IsZero() || w.since.Before(o.WaitingSince)) {
			o.WaitingSince = w.since
		}
	}
	return o, nil
}

// waiter is a head, with only the members that a report needs.
type waiter struct {
	*attempt.Entry
	since time.Time
}

func scanWaiter(rows *sql.Rows) (waiter, error) {
	var move []byte
	w := waiter{Entry: &attempt.Entry{}}
	if err := rows.Scan(&w.Transfer, &w.User, &w.Spelling, &w.State, &w.Reason, &w.Chore, &w.Call, &w.Suspect, &move, &w.since); err != nil {
		return w, err
	}
	// A replay's move may be years old, and has not been waiting since.
	err := json.Unmarshal(move, &w.Move)
	if (w.Move.Kind == transfer.KindBinlog || w.Move.Kind == transfer.KindSweep) && w.Move.At.Before(w.since) {
		w.since = w.Move.At
	}
	return w, err
}

// addDueFirst relies on a head's being due from when it was entered, until it is put off.
func (l *Ledger) addDueFirst(ctx context.Context, seqs []uint64, partitions int) ([]uint64, error) {
	some := make([]int, min(partitions, mostRanges))
	for i := range some {
		some[i] = i
	}
	queues, err := l.Queues(ctx, "", mostQueues)
	if err != nil {
		return nil, err
	}
	for _, queue := range append(queues, "") {
		first, err := l.Queued(ctx, queue, some, 1)
		if err != nil {
			return nil, err
		}
		for _, h := range first {
			seqs = append(seqs, h.Seq)
		}
	}
	return seqs, nil
}

func scanSeq(rows *sql.Rows) (seq uint64, err error) {
	err = rows.Scan(&seq)
	return seq, err
}
