package ledger

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/payout/machine"
	"github.com/binlane/binlane/internal/platform/dbserver"
)

const (
	// mostKept bounds the decisions of a Story, and the answers that an entry was imported with.
	mostKept = 1000
	// MostAhead is where the count of a Place stops.
	MostAhead = 10_000
)

// Story is all that the ledger has of one transfer, oldest first.
type Story struct {
	// Now is the database's time.
	Now       time.Time
	Entries   attempt.History
	Answers   []machine.Kept
	Decisions []Signed
	// Cut means that there are older answers or decisions than these.
	Cut bool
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
		err = s.read(ctx, tx, l, id)
	}
	if err != nil {
		return s, fmt.Errorf("read the ledger: %w", err)
	}
	return s, nil
}

func (s *Story) read(ctx context.Context, tx *sql.Tx, l *Ledger, id string) (err error) {
	histories := map[string]attempt.History{}
	if err := ask(ctx, tx, l.askHistories([]string{id}, histories), askTime(&s.Now)); err != nil || len(histories) == 0 {
		return err
	}
	s.Entries = histories[id]
	if err := l.readFields(ctx, tx, s.Entries); err != nil {
		return err
	}
	if s.Answers, err = l.answers(ctx, tx, s.Entries); err != nil {
		return err
	}
	s.Decisions, err = dbserver.Collect(ctx, tx, scanSigned, signedOf+" AND decision NOT IN ('pause', 'resume', 'recover') ORDER BY id DESC LIMIT ?", l.pipeline, []byte(id), mostKept)
	slices.Reverse(s.Decisions)
	s.Cut = max(len(s.Decisions), len(s.Answers)) >= mostKept || s.Entries.Find(func(e *attempt.Entry) bool { return len(e.AnswerSteps) == machine.MostAnswerSteps }) != nil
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
	Head  *attempt.Entry
	Ahead int
}

// Place returns what comes before the entry with a Seq in a lane.
func (l *Ledger) Place(ctx context.Context, lane string, seq uint64) (p Place, err error) {
	ahead := l.from("by_lane") + " AND user_id = " + dbserver.Literal(lane) + " AND in_lane = TRUE AND seq < " + number(seq)
	refs, err := dbserver.Collect(ctx, l.db, scanRef, "SELECT seq, transfer_id FROM "+ahead+" ORDER BY seq LIMIT 1")
	if err != nil {
		return p, err
	}
	heads, err := l.entries(ctx, refs)
	if len(heads) > 0 {
		p.Head = heads[0]
		err = l.db.QueryRowContext(ctx, "SELECT COUNT(*) FROM (SELECT 1 FROM "+ahead+" LIMIT ?) counted", MostAhead).Scan(&p.Ahead)
	}
	return p, err
}

// Passing is how one gate stands.
type Passing struct {
	// Name is the destination, or gate.Whole.
	Name string
	Gate gate.Gate
	// Pause is the order that paused it, if it is paused.
	Pause Signed
	// InFlight counts the calls that have passed it and may be running.
	InFlight int
}

// Way is what a call has to pass.
type Way struct {
	// Stopped means that the ledger has lost writes.
	Stopped bool
	// SteppedAt is the time of the ledger's latest step.
	SteppedAt time.Time
	// Gates has the whole pipeline's first.
	Gates []Passing
}

// Way returns the gates of calls to the destinations.
func (l *Ledger) Way(ctx context.Context, destinations ...string) (w Way, err error) {
	h, err := l.header(ctx)
	if err != nil {
		return w, err
	}
	running, err := l.running(ctx, l.db, h.now.Add(h.skew))
	if err != nil {
		return w, err
	}
	h.board.Gates.Expire(h.now)
	w.Stopped, w.SteppedAt = h.stopped(), h.steadyAt.Add(-h.skew)
	for _, name := range slices.Compact(slices.Sorted(slices.Values(append([]string{gate.Whole}, destinations...)))) {
		p := Passing{Name: name, Gate: h.board.Gates[name], InFlight: running.At(name)}
		if p.Gate.Paused {
			if p.Pause, err = l.pausedBy(ctx, name); err != nil {
				return w, err
			}
		}
		w.Gates = append(w.Gates, p)
	}
	return w, nil
}

// pausedBy returns the latest order to pause a gate, if it is among the latest orders. Only its note names the destination.
func (l *Ledger) pausedBy(ctx context.Context, destination string) (Signed, error) {
	orders, err := dbserver.Collect(ctx, l.db, scanSigned, signedOf+" AND decision = 'pause' ORDER BY id DESC LIMIT ?", l.pipeline, "", mostKept)
	for _, order := range orders {
		note, named := strings.CutPrefix(order.Note, "destination "+destination+": ")
		if named || destination == gate.Whole && !strings.HasPrefix(note, "destination ") {
			order.Note = note
			return order, nil
		}
	}
	return Signed{}, err
}
