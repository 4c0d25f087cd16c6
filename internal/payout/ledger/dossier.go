package ledger

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/transfer"
)

// Dossier is what an audit reads of one transfer. The zero value is a transfer without entries.
type Dossier struct {
	History attempt.History
	// Times has, for each entry, when it was sent, or else entered.
	Times []time.Time
	// ChangedAt is the latest change to an entry, and Idle the time since.
	ChangedAt time.Time
	Idle      time.Duration
}

// Version is equal for two readings of a transfer if nothing happened to it between them.
type Version struct {
	lastSeq   uint64
	changedAt int64
}

// Version returns the reading's.
func (d Dossier) Version() Version {
	if len(d.History) == 0 {
		return Version{}
	}
	return Version{d.History[len(d.History)-1].Seq, d.ChangedAt.UnixMicro()}
}

// Split parts the entries of the latest row with the id from those of the rows before it.
func (d Dossier) Split() (current, earlier Dossier) {
	at := len(d.History) - len(d.History.Current())
	current, earlier = d, d
	current.History, current.Times = d.History[at:], d.Times[at:]
	earlier.History, earlier.Times = d.History[:at], d.Times[:at]
	return current, earlier
}

// dated returns when an entry was sent, or else entered.
func dated(e *attempt.Entry) time.Time {
	if e.SentAt.IsZero() {
		return e.EnteredAt
	}
	return e.SentAt
}

// Dossiers reads one moment's state of the transfers that have entries, and takes no lock.
func (l *Ledger) Dossiers(ctx context.Context, transfers []string, withFields bool) (map[string]Dossier, error) {
	var now time.Time
	histories := map[string]attempt.History{}
	err := ask(ctx, l.db, l.askHistories(transfers, histories), askTime(&now))
	if err == nil && withFields {
		err = l.readAllFields(ctx, histories)
	}
	if err != nil {
		return nil, fmt.Errorf("read the ledger: %w", err)
	}
	dossiers := make(map[string]Dossier, len(histories))
	for id, h := range histories {
		d := Dossier{History: h}
		for _, e := range h {
			d.Times = append(d.Times, dated(e))
			if e.ChangedAt.After(d.ChangedAt) {
				d.ChangedAt, d.Idle = e.ChangedAt, now.Sub(e.ChangedAt)
			}
		}
		dossiers[id] = d
	}
	return dossiers, nil
}

func askTime(now *time.Time) question {
	return question{"SELECT UTC_TIMESTAMP(6)", eachRow(func(rows *sql.Rows) error { return rows.Scan(now) })}
}

// EachDated visits, in order and in pages, the entries made so far that were sent, or else entered,
// from since on and before until. A zero time is no bound. No query is open during a visit.
func (l *Ledger) EachDated(ctx context.Context, since, until time.Time, page int, visit func([]attempt.Ref) error) error {
	s := l.endedBetween(since, time.Time{}, everyChore) // an entry comes to its last state after it was sent
	s.ranges[0] += " AND NOT in_lane"
	s.ranges = append(s.ranges,
		l.shelf(shelfOf(transfer.StateWaiting))+" AND chore = 'none'",
		l.shelf(shelfOf(transfer.StateHeld))+" AND chore = 'none'")
	if !until.IsZero() {
		s.condition = " AND entered_at < " + timeLiteral(until)
	}
	return l.eachFound(ctx, s, page, func(entries []*attempt.Entry) error {
		var refs []attempt.Ref
		for _, e := range entries {
			if at := dated(e); !at.Before(since) && (until.IsZero() || at.Before(until)) {
				refs = append(refs, e.Ref())
			}
		}
		return visit(refs)
	})
}

// PaidBackFrom returns so many of the transfers that succeeded, from the entry with a Seq
// backwards, and where to go on. 0 stands for both ends of the ledger.
func (l *Ledger) PaidBackFrom(ctx context.Context, from, entries uint64) (transfers []string, next uint64, err error) {
	page := Page{Newest: true, Limit: int(entries)}
	if from != 0 {
		page.After = from + 1
	}
	refs, err := l.listRefs(ctx, Filter{States: []transfer.State{transfer.StateSucceeded}}, page)
	if len(refs) == page.Limit {
		next = refs[len(refs)-1].Seq - 1
	}
	return slices.Compact(slices.Sorted(slices.Values(transfersOf(refs)))), next, err
}
