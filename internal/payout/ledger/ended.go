package ledger

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/diagnosis"
	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/transfer"
)

// endedBytes bounds the fields that EachEnded has at one time, but for one entry's.
const endedBytes = 4 << 20

// Cutoff is a moment of the ledger. Each entry that ended before it is committed, and no other ever ends
// before it, unless its outcome is one that a Loss took.
type Cutoff struct{ At time.Time }

// Cutoff waits for the steps that are under way, whose entries are dated from their start. It needs only SELECT.
func (l *Ledger) Cutoff(ctx context.Context) (cut Cutoff, err error) {
	tx, err := l.db.BeginTx(ctx, nil)
	if err != nil {
		return cut, err
	}
	defer func() { _ = tx.Rollback() }()
	h, err := l.readHeader(ctx, tx, shareLock, shareLock)
	switch {
	case err != nil:
		return cut, err
	case h.readOnly:
		return cut, errReadOnly
	case h.stopped():
		return cut, fmt.Errorf("payments may be missing, since %w", diagnosis.LedgerStopped())
	}
	return Cutoff{h.now}, nil
}

// Ended is an entry with its Fields, in a state that it came to At a time.
type Ended struct {
	attempt.Entry
	At time.Time
}

// EachEnded visits, oldest entry first, those that came to one of the states from since on, and before both until and
// the cutoff. An entry that had two outcomes has a visit for each. A zero time is no bound. It takes no lock, and
// no query is open during a visit.
func (l *Ledger) EachEnded(ctx context.Context, cut Cutoff, wanted []transfer.State, since, until time.Time, visit func(*Ended) error) error {
	if until.IsZero() || until.After(cut.At) {
		until = cut.At
	}
	endings := func(e *attempt.Entry) []*Ended {
		former := Ended{*e, e.OverturnedAt}
		former.State = e.Overturned
		former.Result = nil // it is the success's by now
		return slices.DeleteFunc([]*Ended{&former, {*e, e.StateAt}}, func(ended *Ended) bool {
			return !slices.Contains(wanted, ended.State) || ended.At.Before(since) || !ended.At.Before(until)
		})
	}
	s := l.endedBetween(since, until, "'await', 'write_success', 'write_refusal'")
	s.condition += " AND state IN " + dbserver.List(append([]transfer.State{transfer.StateSucceeded}, wanted...), word)
	return l.eachFound(ctx, s, readBatch, func(entries []*attempt.Entry) error {
		entries = slices.DeleteFunc(entries, func(e *attempt.Entry) bool { return len(endings(e)) == 0 })
		return l.eachWithFields(ctx, entries, func(e *attempt.Entry) error {
			for _, ended := range endings(e) {
				if err := visit(ended); err != nil {
					return err
				}
			}
			return nil
		})
	})
}

// endedBetween finds the entries that came to their last state in a time, those that had another outcome before, and those with one of some chores.
func (l *Ledger) endedBetween(since, until time.Time, chores string) search {
	overturned := number(shelfOf(transfer.StateSucceeded))
	finished := l.from("by_chore") + " AND chore = 'none' AND queue = '' AND part = 0 AND shelf <> " + overturned
	if !since.IsZero() {
		finished += " AND due_at >= " + timeLiteral(since)
	}
	if !until.IsZero() {
		finished += " AND due_at < " + timeLiteral(until)
	}
	return search{ranges: []string{
		finished,
		l.from("by_chore") + " AND chore IN (" + chores + ") AND queue >= '' AND shelf <> " + overturned,
		l.shelf(shelfOf(transfer.StateSucceeded)),
	}}
}

// eachFound visits in order, a page at a time, the entries that a search finds at one moment.
func (l *Ledger) eachFound(ctx context.Context, s search, page int, visit func([]*attempt.Entry) error) error {
	query := "SELECT * FROM (" + s.all("seq, transfer_id") + ") found ORDER BY seq"
	return eachBatch(ctx, l.db, scanRef, query, page, func(refs []attempt.Ref) error {
		entries, err := l.entries(ctx, refs)
		if err != nil {
			return fmt.Errorf("read the ledger: %w", err)
		}
		return visit(entries)
	})
}

func (l *Ledger) eachWithFields(ctx context.Context, entries []*attempt.Entry, visit func(*attempt.Entry) error) error {
	for len(entries) > 0 {
		count := 0
		for bytes := 0; count < len(entries) && bytes < endedBytes; count++ {
			bytes += entries[count].PayloadBytes
		}
		if err := l.readFields(ctx, l.db, entries[:count]); err != nil {
			return fmt.Errorf("read the ledger: %w", err)
		}
		for _, e := range entries[:count] {
			if err := visit(e); err != nil {
				return err
			}
			e.Fields = nil
		}
		entries = entries[count:]
	}
	return nil
}
