package route

import (
	"context"
	"errors"
	"time"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/position"
)

// ErrNothingRefused means that there is nothing to skip.
var ErrNothingRefused = errors.New("no refused record holds it up")

var errNoGap = errors.New("no gap is open")

// steer changes a stored route and clears its gap, if change does. That deposes whoever runs
// it, who then goes on from what was stored, and so at most repeats some messages.
func (h *Host) steer(ctx context.Context, r *Route, dryRun bool, change func(*Stored) error) error {
	for {
		stored, err := read(ctx, h.store(r).Load)
		if err == nil {
			err = change(&stored)
		}
		if err != nil || dryRun {
			return err
		}
		err = Briefly(ctx, func(ctx context.Context) error {
			return h.store(r).Replace(ctx, stored.Fence, stored.Note.on(stored.Checkpoint), stored.Gap)
		})
		if !errors.Is(err, position.ErrFenced) {
			return err
		}
	}
}

// Sweep has the route publish its table's rows, from the first on. It returns the gap that this clears, if any.
func (h *Host) Sweep(ctx context.Context, r *Route, dryRun bool) (cleared *position.Gap, err error) {
	err = h.steer(ctx, r, dryRun, func(s *Stored) error {
		cleared = s.Gap
		return h.openSweep(ctx, r, s)
	})
	return cleared, err
}

// sweepAtGap does nothing if another instance came first, whose sweep it would only begin again.
func (h *Host) sweepAtGap(ctx context.Context, r *Route) error {
	Pause(ctx, pauseAfterError-time.Since(r.sweptAt)) // the cause may still be there
	r.sweptAt = time.Now()
	var gap *position.Gap
	err := h.steer(ctx, r, false, func(s *Stored) error {
		gap = s.Gap
		if gap == nil {
			return errNoGap
		}
		return h.openSweep(ctx, r, s)
	})
	if err == nil {
		remedy := "sweeping the table"
		if lostByKafka(gap) {
			remedy = "publishing again what Kafka has lost"
		}
		h.Log.Warn().Str("route", r.Name).Str("gap", gap.Cause).Msg(remedy + ", since " + gap.Detail)
	} else if errors.Is(err, errNoGap) {
		return nil
	}
	return err
}

func (h *Host) openSweep(ctx context.Context, r *Route, s *Stored) error {
	ctx, cancel := context.WithTimeout(ctx, 2*QueryTimeout)
	defer cancel()
	if err := s.Note.follows(r); err != nil {
		return err
	}
	if lostByKafka(s.Gap) {
		return h.clearLoss(ctx, r, s, true)
	}
	if err := r.Work.Verify(ctx, true); err != nil {
		return err
	}
	if s.Gap != nil {
		// The position comes first, so that a change is in the scan, in the log after it, or in both.
		now, err := cdc.Now(ctx, h.Source, h.Server, r.Table)
		if err != nil {
			return err
		}
		s.Checkpoint, s.Gap, s.Note.Basis, s.Note.Refused, s.Note.Skipped = now, nil, "", nil, nil
		s.Note.Jumps, s.Note.Resend = s.Note.Jumps+1, nil
	}
	s.Note.openSweep()
	r.Work.Bound(ctx, &s.Note.Sweep, s.Checkpoint.Position.Server)
	return nil
}

// Skip gives up the message that parks the route, and returns its row. At a gap that Kafka left, it gives up the lost records and returns nil.
func (h *Host) Skip(ctx context.Context, r *Route, dryRun bool) (row *string, err error) {
	err = h.steer(ctx, r, dryRun, func(s *Stored) error {
		if lostByKafka(s.Gap) {
			return h.clearLoss(ctx, r, s, false)
		}
		if s.Note.Refused == nil {
			return ErrNothingRefused
		}
		row = s.Note.Refused
		s.Note.Refused, s.Note.Skipped, s.Note.SkippedAt = nil, append(s.Note.Skipped, *row), time.Now()
		return nil
	})
	return row, err
}

// Repartition has the route hash its keys over all the partitions that its topics have now. It returns how many topics that is.
func (h *Host) Repartition(ctx context.Context, r *Route, dryRun bool) (topics int, err error) {
	err = h.steer(ctx, r, dryRun, func(*Stored) error {
		pins := h.pins(r)
		err := pins.load(ctx)
		// A second try finds the pins released.
		topics = max(topics, len(pins.pinned))
		if err == nil && !dryRun {
			err = pins.release(ctx)
		}
		return err
	})
	return topics, err
}
