package ledger

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/transfer"
)

const (
	// mostKept bounds the answers and the decisions of a Story. A refused call may be made thousands of times.
	mostKept = 1000
	// MostAhead is where the count of a Place stops.
	MostAhead = 10_000
)

// Story is all that the ledger has of one transfer, oldest first.
type Story struct {
	// Now is the database's time.
	Now       time.Time
	Entries   []Listed
	Answers   []Kept
	Decisions []Signed
	// Cut means that there are older answers or decisions than these.
	Cut bool
}

// Kept is a stored answer to a call or a lookup.
type Kept struct {
	Seq     uint64
	Attempt int
	Outcome transfer.Outcome
	// Status is the HTTP status, or 0, and Body the start of the answer.
	Status int
	Cause  string
	Body   []byte
	At     time.Time
}

// Signed is a stored decision or order.
type Signed struct {
	// What is the command, and for a resolution its outcome.
	What string
	Signature
	At time.Time
}

// Story reads one moment's state, and takes no lock.
func (l *Ledger) Story(ctx context.Context, id string) (s Story, err error) {
	tx, err := l.db.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead})
	if err == nil {
		defer func() { _ = tx.Rollback() }()
		err = s.read(ctx, tx, l.pipeline, id)
	}
	if err != nil {
		return s, fmt.Errorf("read the ledger: %w", err)
	}
	return s, nil
}

func (s *Story) read(ctx context.Context, tx *sql.Tx, pipeline int, id string) error {
	histories, err := readHistories(ctx, tx, pipeline, []string{id})
	if err == nil {
		err = tx.QueryRowContext(ctx, "SELECT UTC_TIMESTAMP(6)").Scan(&s.Now)
	}
	if err != nil || len(histories) == 0 {
		return err
	}
	var seqs []uint64
	for _, e := range histories[id] {
		seqs = append(seqs, e.Seq)
	}
	ofEntries := " FORCE INDEX (PRIMARY) WHERE pipeline = ? AND seq IN (" + placeholders(len(seqs)) + ")"
	if s.Entries, err = collect(ctx, tx, scanListed, "SELECT "+listedColumns+" FROM entries"+ofEntries+" ORDER BY seq", arguments(pipeline, seqs)...); err != nil {
		return err
	}
	for i := range s.Entries {
		s.Entries[i].Entry = histories[id][i]
	}
	scanKept := func(rows *sql.Rows) (k Kept, err error) {
		err = rows.Scan(&k.Seq, &k.Attempt, &k.Outcome, &k.Status, &k.Cause, &k.Body, &k.At)
		return k, err
	}
	s.Answers, err = collect(ctx, tx, scanKept, "SELECT seq, attempt, outcome, status, cause, body, recorded_at FROM answers"+ofEntries+
		" ORDER BY recorded_at DESC LIMIT ?", append(arguments(pipeline, seqs), mostKept)...)
	if err != nil {
		return err
	}
	s.Decisions, err = collect(ctx, tx, scanSigned, signedOf+" AND decision NOT IN ('pause', 'resume', 'recover') ORDER BY id DESC LIMIT ?", pipeline, []byte(id), mostKept)
	slices.Reverse(s.Answers)
	slices.Reverse(s.Decisions)
	s.Cut = max(len(s.Answers), len(s.Decisions)) == mostKept
	return err
}

const signedOf = "SELECT decision, decided_by, note, decided_at FROM decisions FORCE INDEX (by_transfer) WHERE pipeline = ? AND transfer_id = ?"

func scanSigned(rows *sql.Rows) (s Signed, err error) {
	err = rows.Scan(&s.What, &s.By, &s.Note, &s.At)
	return s, err
}

// Place is where an entry stands in a lane, or would.
type Place struct {
	// Head is the lane's, or nil if no entry is ahead. Ahead counts those, up to MostAhead.
	Head  *Listed
	Ahead int
}

// Place returns what comes before the entry with a Seq in a lane.
func (l *Ledger) Place(ctx context.Context, lane string, seq uint64) (p Place, err error) {
	const ahead = " FROM entries FORCE INDEX (user_lock) WHERE pipeline = ? AND user_id = ? AND turn >= 0 AND turn < ? AND seq <> ?"
	values := []any{l.pipeline, []byte(lane), seq, seq}
	heads, err := collect(ctx, l.db, scanListed, "SELECT "+listedColumns+ahead+" ORDER BY turn LIMIT 1", values...)
	if len(heads) > 0 {
		p.Head = &heads[0]
		err = l.db.QueryRowContext(ctx, "SELECT COUNT(*) FROM (SELECT 1"+ahead+" LIMIT ?) counted", append(values, MostAhead)...).Scan(&p.Ahead)
	}
	return p, err
}

// Passing is how one gate stands.
type Passing struct {
	// Name is the destination, or gate.Whole.
	Name string
	Gate *gate.Gate
	// Pause is the order that paused it, if it is paused.
	Pause Signed
	// InFlight counts the calls that have passed it and may be running.
	InFlight int
}

// Way is what a call has to pass.
type Way struct {
	// Stopped means that the ledger has lost writes.
	Stopped bool
	// NextCallAt is the earliest that the rate allows.
	NextCallAt time.Time
	// Gates has the whole pipeline's first.
	Gates []Passing
}

// Way returns the gates of calls to the destinations. Unlike Standing it never writes.
func (l *Ledger) Way(ctx context.Context, destinations ...string) (w Way, err error) {
	row, err := scanPipeline(l.db.QueryRowContext(ctx, "SELECT "+pipelineColumns+" FROM pipelines WHERE id = ?", l.pipeline))
	if err != nil {
		return w, err
	}
	names := slices.Compact(slices.Sorted(slices.Values(append([]string{gate.Whole}, destinations...))))
	stored, err := readGates(ctx, l.db, "destination IN ("+placeholders(len(names))+")", arguments(l.pipeline, names))
	if err != nil {
		return w, err
	}
	stored[gate.Whole], w.Stopped, w.NextCallAt = row.gate, !row.stoppedAt.IsZero(), row.nextCallAt
	for _, name := range names {
		p := Passing{Name: name}
		if p.Gate, err = decodeGate(stored[name]); err == nil {
			p.InFlight, err = l.InFlight(ctx, name)
		}
		if err == nil && p.Gate.Paused {
			p.Pause, err = l.pausedBy(ctx, name)
		}
		if err != nil {
			return w, err
		}
		w.Gates = append(w.Gates, p)
	}
	return w, nil
}

// pausedBy returns the latest order to pause a gate, if it is among the latest orders. Only its note names the destination.
func (l *Ledger) pausedBy(ctx context.Context, destination string) (Signed, error) {
	orders, err := collect(ctx, l.db, scanSigned, signedOf+" AND decision = 'pause' ORDER BY id DESC LIMIT ?", l.pipeline, "", mostKept)
	for _, order := range orders {
		note, named := strings.CutPrefix(order.Note, "destination "+destination+": ")
		if named || destination == gate.Whole && !strings.HasPrefix(note, "destination ") {
			order.Note = note
			return order, nil
		}
	}
	return Signed{}, err
}
