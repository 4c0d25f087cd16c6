package ledger

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/journal"
	"github.com/binlane/binlane/internal/platform/dbserver"
)

// These bound the steps that Prune has in memory, but for one.
const (
	pruneSteps = 128
	pruneBytes = 256 << 10
)

// oldStep is a row of the journal, with its waits as they are stored.
type oldStep struct {
	number  uint64
	at      time.Time
	entries []*attempt.Entry
	details []journal.Detail
}

// Prune rewrites a batch of the steps that are older than retention. It removes the bodies, fields and answers of the entries
// that have been finished for that long, and whatever a later step has written anew. A step that has anything else
// is looked at again when that could first be old enough. more means that Prune should be called again.
//
// It locks nothing that a step needs: what it removes is never read for a decision again.
func (l *Ledger) Prune(ctx context.Context, retention time.Duration) (pruned int, more bool, err error) {
	pruned, more, err = l.prune(ctx, retention)
	if err != nil {
		return 0, false, fmt.Errorf("prune the ledger: %w", err)
	}
	return pruned, more, nil
}

func (l *Ledger) prune(ctx context.Context, retention time.Duration) (pruned int, more bool, err error) {
	h, err := l.header(ctx)
	if err != nil || h.readOnly {
		return 0, false, err
	}
	cutoff := h.now.Add(-retention)
	steps, transfers, err := l.oldSteps(ctx, cutoff)
	if err != nil || len(steps) == 0 {
		return 0, false, err
	}
	histories, err := l.Histories(ctx, transfers...)
	if err != nil {
		return 0, false, err
	}
	statements := make([]string, len(steps))
	for i, s := range steps {
		var payloads int
		statements[i], payloads = l.rewrite(s, histories, cutoff, h.now)
		pruned += payloads
	}
	return pruned, true, dbserver.Transact(ctx, l.db, statements, func(*dbserver.Answers) error { return nil })
}

func (l *Ledger) oldSteps(ctx context.Context, cutoff time.Time) (steps []oldStep, transfers []string, err error) {
	type sized struct{ step, bytes uint64 }
	scan := func(rows *sql.Rows) (s sized, err error) {
		err = rows.Scan(&s.step, &s.bytes)
		return s, err
	}
	found, err := dbserver.Collect(ctx, l.db, scan, "SELECT step, LENGTH(entries) + LENGTH(details) FROM journal FORCE INDEX (by_use) WHERE pipeline = ? AND in_use_at < ? ORDER BY in_use_at LIMIT ?",
		l.pipeline, cutoff, pruneSteps)
	var numbers []uint64
	for bytes := uint64(0); len(numbers) < len(found) && bytes < pruneBytes; {
		bytes += found[len(numbers)].bytes
		numbers = append(numbers, found[len(numbers)].step)
	}
	if len(numbers) == 0 {
		return nil, nil, err
	}
	steps, err = dbserver.Collect(ctx, l.db, scanOldStep, "SELECT step, stepped_at, entries, details FROM journal WHERE pipeline = ? AND step IN "+dbserver.List(numbers, number), l.pipeline)
	for _, s := range steps {
		for _, e := range s.entries {
			transfers = append(transfers, e.Transfer)
		}
		for _, d := range s.details {
			transfers = append(transfers, d.Transfer)
		}
	}
	return steps, transfers, err
}

func scanOldStep(rows *sql.Rows) (s oldStep, err error) {
	var entries, details sql.RawBytes
	if err := rows.Scan(&s.number, &s.at, &entries, &details); err != nil {
		return s, err
	}
	s.entries, err = journal.Entries(entries, s.at, nil)
	if err == nil {
		s.details, err = journal.Details(details, s.at, nil)
	}
	if err != nil {
		return s, damaged(s.number, err)
	}
	return s, nil
}

// rewrite returns the statement that prunes a step, and how many payloads that removes.
func (l *Ledger) rewrite(s oldStep, histories map[string]attempt.History, cutoff, now time.Time) (statement string, payloads int) {
	kept := journal.NewWriter(s.at, len(s.entries))
	var inUseAt time.Time
	spare := func(e *attempt.Entry) {
		at := now
		if e.Finished() {
			at = e.ChangedAt
		}
		if inUseAt.IsZero() || at.Before(inUseAt) {
			inUseAt = at
		}
	}
	for _, stored := range s.entries {
		e := histories[stored.Transfer].Entry(stored.Seq)
		if e != nil && e.Revision > stored.Revision {
			continue
		}
		if stored.Finished() && stored.ChangedAt.Before(cutoff) {
			stored.Result = nil
		}
		kept.Entry(*stored)
		if !stored.Finished() || stored.Result != nil {
			spare(stored)
		}
	}
	for _, d := range s.details {
		if e := histories[d.Transfer].Entry(d.Seq); e != nil && (!e.Finished() || !e.ChangedAt.Before(cutoff)) {
			kept.Detail(d)
			spare(e)
		} else if d.IsPayload {
			payloads++
		}
	}
	// A restored ledger may have given the number to another step.
	where := fmt.Sprintf(" WHERE pipeline = %d AND step = %d AND stepped_at = %s", l.pipeline, s.number, timeLiteral(s.at))
	entries, details := kept.Columns()
	again := "NULL"
	if !inUseAt.IsZero() {
		again = timeLiteral(inUseAt)
	} else if len(entries) == 0 {
		return "DELETE FROM journal" + where, payloads
	}
	return fmt.Sprintf("UPDATE journal SET in_use_at = %s, entries = %s, details = %s%s", again, blobLiteral(entries), blobLiteral(details), where), payloads
}
