package ledger

import (
	"context"
	"fmt"
	"time"

	"github.com/binlane/binlane/internal/payout/gate"
)

// Signature says who decided, and why.
type Signature struct{ By, Note string }

// Standing is what keeps a pipeline's calls back.
type Standing struct {
	// Stopped means that the ledger has lost writes, and waits for a recovery.
	Stopped bool
	// RecoveredAt names the latest recovery. It is zero if there was none, or while Stopped.
	RecoveredAt time.Time
	// Idle means that no lane has a head.
	Idle  bool
	Whole *gate.Gate
	// Opening is that of the whole pipeline, without Free.
	Opening gate.Opening
}

// noHeads takes the pipeline. With equalities alone, the planner may go by its statistics, and read every ended entry.
const noHeads = `NOT EXISTS (SELECT 1 FROM entries FORCE INDEX (chores)
	WHERE pipeline = ? AND chore IN ('call', 'repeat', 'look_up', 'await', 'decide') AND queue >= '')`

// Standing also compares the ledger with its witnesses, and stops it if it is behind them.
func (l *Ledger) Standing(ctx context.Context) (s Standing, err error) {
	witnessed := l.Witnessed()
	row, err := scanPipeline(l.db.QueryRowContext(ctx, "SELECT "+pipelineColumns+", "+noHeads+" FROM pipelines WHERE id = ?", l.pipeline, l.pipeline), &s.Idle)
	if err == nil && row.writes < witnessed {
		err = l.transact(ctx, func(b *batch) error { row = b.row; return nil })
	}
	if err == nil {
		s.Whole, err = decodeGate(row.gate)
	}
	var now time.Time
	if err == nil && s.Whole.Breaker.Tripped() {
		now, err = l.now(ctx)
	}
	if err != nil {
		return s, err
	}
	l.Witness(row.writes)
	s.Stopped = !row.stoppedAt.IsZero()
	if !s.Stopped {
		s.RecoveredAt = row.recoveredAt
	}
	s.Opening = s.Whole.Opening(s.Stopped, now)
	return s, nil
}

func (l *Ledger) now(ctx context.Context) (now time.Time, err error) {
	err = l.db.QueryRowContext(ctx, "SELECT UTC_TIMESTAMP(6)").Scan(&now)
	return now, err
}

// mostGates bounds a report on a destination column that has very many values.
const mostGates = 1000

// Gates returns those of the destinations that are paused, failing or contended for.
func (l *Ledger) Gates(ctx context.Context) (map[string]*gate.Gate, error) {
	stored, err := readGates(ctx, l.db, `TRUE ORDER BY gate LIKE '{"paused"%' DESC LIMIT ?`, arguments(l.pipeline, []int{mostGates}))
	if err != nil {
		return nil, err
	}
	gates := make(map[string]*gate.Gate, len(stored))
	for name, text := range stored {
		if gates[name], err = decodeGate(text); err != nil {
			break
		}
	}
	return gates, err
}

// Pause lets no call be claimed for the destination, or for any with gate.Whole, from its commit on.
// It returns the gate as it was.
func (l *Ledger) Pause(ctx context.Context, destination string, s Signature) (gate.Gate, error) {
	return l.steer(ctx, "pause", destination, s, func(g *gate.Gate) { g.Paused = true })
}

// Resume ends a pause, and resets the gate's breaker.
func (l *Ledger) Resume(ctx context.Context, destination string, s Signature) (gate.Gate, error) {
	return l.steer(ctx, "resume", destination, s, func(g *gate.Gate) { *g = gate.Gate{} })
}

func (l *Ledger) steer(ctx context.Context, order, destination string, s Signature, change func(*gate.Gate)) (was gate.Gate, err error) {
	if destination != gate.Whole {
		s.Note = "destination " + destination + ": " + s.Note
	}
	err = l.transact(ctx, func(b *batch) error {
		if err := b.loadGates(ctx, destination); err != nil {
			return err
		}
		was = *b.gates.loaded[destination]
		change(b.gates.loaded[destination])
		return b.sign(ctx, order, s)
	})
	if err != nil {
		return was, fmt.Errorf("write to the ledger: %w", err)
	}
	return was, nil
}

// sign records an order among the decisions, with no transfer.
func (b *batch) sign(ctx context.Context, order string, s Signature) error {
	b.row.writes += decisionWrites
	_, err := b.tx.ExecContext(ctx, "INSERT INTO decisions (pipeline, transfer_id, decision, decided_by, note, decided_at) VALUES (?, '', ?, ?, ?, ?)",
		b.pipeline, order, []byte(s.By), []byte(s.Note), b.now)
	return err
}

// InFlight counts the calls to the destination, or to any with gate.Whole, that may be running.
func (l *Ledger) InFlight(ctx context.Context, destination string) (count int, err error) {
	err = l.db.QueryRowContext(ctx, `SELECT COUNT(*) FROM entries FORCE INDEX (chores)
		WHERE pipeline = ? AND chore = 'await' AND due_at > UTC_TIMESTAMP(6) AND ? IN ('', destination)`, l.pipeline, []byte(destination)).Scan(&count)
	return count, err
}

// recentEntries is how far back RecentDestinations looks.
const recentEntries = 10_000

// RecentDestinations returns those of the latest entries, the most frequent first.
func (l *Ledger) RecentDestinations(ctx context.Context) (names []string, err error) {
	return collect(ctx, l.db, scanText, `SELECT destination FROM (SELECT destination FROM entries WHERE pipeline = ? ORDER BY seq DESC LIMIT ?) recent
		WHERE destination <> '' GROUP BY destination ORDER BY COUNT(*) DESC, destination`, l.pipeline, recentEntries)
}
