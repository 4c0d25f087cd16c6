package ledger

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
)

// Dossier is what an audit reads of one transfer. The zero value is a transfer without entries.
type Dossier struct {
	// History lacks the bodies and what only a turn needs. A lone entry also lacks its Move and Checked, which only order entries.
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

const entryTime = "COALESCE(sent_at, entered_at)"

// filed is an entry of a Dossier, as it is stored.
type filed struct {
	*attempt.Entry
	move, checked      []byte
	at, changedAt, now time.Time
}

func scanFiled(rows *sql.Rows) (filed, error) {
	f, sentAt := filed{Entry: new(attempt.Entry)}, sql.NullTime{}
	err := rows.Scan(&f.Seq, &f.Transfer, &f.User, &f.Spelling, &f.State, &f.Chore, &f.DueAt, &f.Tries, &f.Doubted, &f.Lifted, &f.Suspect, &f.Fields,
		&f.move, &f.checked, &sentAt, &f.at, &f.changedAt, &f.now)
	f.SentAt = sentAt.Time
	return f, err
}

// Dossiers reads one moment's state of the transfers that have entries, and takes no lock.
func (l *Ledger) Dossiers(ctx context.Context, transfers []string, withFields bool) (map[string]Dossier, error) {
	dossiers := make(map[string]Dossier, len(transfers))
	if len(transfers) == 0 {
		return dossiers, nil
	}
	fields := "NULL"
	if withFields {
		fields = "fields"
	}
	all, err := collect(ctx, l.db, scanFiled, "SELECT seq, transfer_id, user_id, spelling, state, chore, due_at, tries, doubted, lifted, suspect, "+fields+
		", move, checked, sent_at, "+entryTime+", changed_at, UTC_TIMESTAMP(6) FROM entries FORCE INDEX (transfer_lock) "+
		"WHERE pipeline = ? AND transfer_id IN ("+placeholders(len(transfers))+")", arguments(l.pipeline, transfers)...)
	if err != nil {
		return nil, fmt.Errorf("read the ledger: %w", err)
	}
	slices.SortFunc(all, func(x, y filed) int { return cmp.Compare(x.Seq, y.Seq) })
	for _, f := range all {
		d := dossiers[f.Transfer]
		d.History, d.Times = append(d.History, f.Entry), append(d.Times, f.at)
		if f.changedAt.After(d.ChangedAt) {
			d.ChangedAt, d.Idle = f.changedAt, f.now.Sub(f.changedAt)
		}
		dossiers[f.Transfer] = d
	}
	for _, f := range all {
		if len(dossiers[f.Transfer].History) == 1 {
			continue
		}
		if err = json.Unmarshal(f.move, &f.Move); err == nil && f.checked != nil {
			err = json.Unmarshal(f.checked, &f.Checked)
		}
		if err != nil {
			return nil, fmt.Errorf("entry %d of the ledger is damaged: %w", f.Seq, err)
		}
	}
	return dossiers, nil
}

func scanRef(rows *sql.Rows) (r Ref, err error) {
	err = rows.Scan(&r.Seq, &r.Transfer)
	return r, err
}

// mostPassed bounds the entries that one query of EachDated passes over.
const mostPassed = 50_000

// EachDated visits, in order and in pages, the entries made so far that were sent, or else entered,
// from since on and before until. A zero time is no bound. No query is open during a visit.
func (l *Ledger) EachDated(ctx context.Context, since, until time.Time, page int, visit func([]Ref) error) error {
	var last uint64
	if err := l.db.QueryRowContext(ctx, "SELECT last_seq FROM pipelines WHERE id = ?", l.pipeline).Scan(&last); err != nil {
		return fmt.Errorf("read the ledger: %w", err)
	}
	for after := uint64(0); after < last; {
		upTo := min(after+mostPassed, last)
		refs, err := collect(ctx, l.db, scanRef, "SELECT seq, transfer_id FROM entries FORCE INDEX (PRIMARY) WHERE pipeline = ? AND seq > ? AND seq <= ? "+
			"AND ("+entryTime+" < ? OR "+entryTime+" >= ?) IS NOT TRUE ORDER BY seq LIMIT ?", l.pipeline, after, upTo, nullTime(since), nullTime(until), page)
		if err != nil {
			return fmt.Errorf("read the ledger: %w", err)
		}
		after = upTo
		if len(refs) == page {
			after = refs[page-1].Seq
		}
		if err := visit(refs); err != nil {
			return err
		}
	}
	return nil
}

// PaidBackFrom returns the transfers that succeeded among so many entries, from the one with a Seq
// backwards, and where to go on. 0 stands for both ends of the ledger.
func (l *Ledger) PaidBackFrom(ctx context.Context, from, entries uint64) (transfers []string, next uint64, err error) {
	if from == 0 {
		row, err := l.readPipeline(ctx)
		if err != nil {
			return nil, 0, err
		}
		from = row.lastSeq
	}
	next = from - min(from, entries)
	transfers, err = collect(ctx, l.db, scanText, "SELECT DISTINCT transfer_id FROM entries FORCE INDEX (PRIMARY) "+
		"WHERE pipeline = ? AND seq > ? AND seq <= ? AND state = 'succeeded'", l.pipeline, next, from)
	return transfers, next, err
}
