package ledger

import (
	"context"
	"fmt"
	"time"

	"github.com/binlane/binlane/internal/payout/gate"
)

// Standing is what keeps a pipeline's calls back.
type Standing struct {
	// Now is the database's time, which pauses and windows go by.
	Now time.Time
	// Limits are those that the latest consumers keep to, or zero.
	Limits gate.Limits
	// Stopped means that the ledger has lost writes, and waits for a recovery.
	Stopped bool
	// RecoveredAt names the latest recovery. It is zero if there was none, or while Stopped.
	RecoveredAt time.Time
	Whole       gate.Gate
	// Destinations has the gates of those that are paused or failing.
	Destinations gate.Gates
}

// Standing takes no lock.
func (l *Ledger) Standing(ctx context.Context) (Standing, error) {
	h, err := l.header(ctx)
	h.board.Gates.Expire(h.now)
	s := Standing{Now: h.now, Limits: gate.Strictest(h.board.Leases), Stopped: h.stopped(), Whole: h.board.Gates[gate.Whole], Destinations: h.board.Gates}
	delete(s.Destinations, gate.Whole)
	if !s.Stopped {
		s.RecoveredAt = h.recoveredAt
	}
	return s, err
}

// Pause lets no call be claimed for the destination, or for any with gate.Whole, from its commit on.
// It returns the gate as it was.
func (l *Ledger) Pause(ctx context.Context, destination string, s Signature) (gate.Gate, error) {
	return l.PauseUntil(ctx, destination, time.Time{}, s)
}

// PauseUntil is Pause for one that ends by itself, unless until is zero. It replaces the end of a pause that there is.
func (l *Ledger) PauseUntil(ctx context.Context, destination string, until time.Time, s Signature) (gate.Gate, error) {
	return l.steer(ctx, "pause", destination, s, func(g gate.Gate) gate.Gate {
		g.Paused, g.Until = true, until
		return g
	})
}

// Resume ends a pause, and resets the gate's breaker.
func (l *Ledger) Resume(ctx context.Context, destination string, s Signature) (gate.Gate, error) {
	return l.steer(ctx, "resume", destination, s, func(gate.Gate) gate.Gate { return gate.Gate{} })
}

func (l *Ledger) steer(ctx context.Context, order, destination string, s Signature, change func(gate.Gate) gate.Gate) (was gate.Gate, err error) {
	if destination != gate.Whole {
		s.Note = "destination " + destination + ": " + s.Note
	}
	err = l.edit(ctx, editing{}, func(e *edit) error {
		e.board.Gates.Expire(e.now)
		was = e.board.Gates[destination]
		e.board.Gates.Set(destination, change(was))
		e.fenceAll()
		return e.sign(ctx, order, s, "")
	})
	if err != nil {
		return was, fmt.Errorf("write to the ledger: %w", err)
	}
	return was, nil
}
