package route

import (
	"context"
	"errors"
	"time"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/position"
)

const (
	// A tool logs many statements in a row, and one sweep covers them all. It begins after a pause in them, or after longestDoubt.
	doubtsPause  = 5 * time.Second
	longestDoubt = 10 * time.Minute
)

// errSweepOpened ends a reading, so that a new runner does the sweep.
var errSweepOpened = errors.New("a sweep was opened")

// doubts has a route sweep by itself after the log may have hidden a change. The route reads on meanwhile, and skips nothing.
// It is for the runner's reader alone.
type doubts struct {
	runner      *Runner
	first, last time.Time
	// planned is nil until the sweep is bounded. It opens once the log is read up to end, so that it overtakes nothing logged.
	planned *Sweep
	end     position.Position
}

func newDoubts(r *Runner) *doubts {
	d := &doubts{runner: r}
	if r.Note().Doubted {
		d.first, d.last = time.Now(), time.Now()
	}
	return d
}

func (d *doubts) add(ctx context.Context, doubt cdc.Doubt) error {
	r := d.runner
	log := r.host.Log.With().Str("route", r.route.Name).Str("because", doubt.Gap.Detail).Logger()
	if r.route.SweepRepeats && !r.route.SweepOnGap || d.first.IsZero() && r.unsweepable(ctx) {
		if doubt.Checksum {
			return nil
		}
		if !doubt.Copy {
			return doubt.Gap
		}
		log.Warn().Msg("if the copy had rows of its own, run binlane route sweep " + r.route.Name)
		return nil
	}
	d.owe(doubt.Gap.Detail)
	return nil
}

// Doubt has the route sweep by itself, since rows may have changed unlogged. It is for the callbacks of Read.
func (r *Runner) Doubt(ctx context.Context, because string) {
	if r.rereads() {
		r.unlogged(because)
		return
	}
	if r.doubts.first.IsZero() && r.unsweepable(ctx) {
		r.host.Log.Warn().Str("route", r.route.Name).Str("because", because).Msg("rows may have changed without a record, and the table cannot be swept")
		return
	}
	r.doubts.owe(because)
}

func (d *doubts) owe(because string) {
	r := d.runner
	d.last = time.Now()
	if d.first.IsZero() {
		d.first = d.last
		r.Update(func(n *Note) { n.Doubted = true })
		r.host.Log.Info().Str("route", r.route.Name).Str("because", because).Msg("the table will be swept")
	}
}

// unsweepable leaves any other failure to the sweep.
func (r *Runner) unsweepable(ctx context.Context) bool {
	err := Briefly(ctx, func(ctx context.Context) error { return r.route.Work.Verify(ctx, true) })
	return errors.As(err, new(Unsweepable))
}

// passed returns errSweepOpened once the sweep is due.
func (d *doubts) passed(ctx context.Context, at position.Position) error {
	if d.planned == nil && d.first.IsZero() {
		return nil
	}
	r := d.runner
	p := r.queue.progress()
	switch {
	case p.note.Sweep.Open:
		return nil
	case d.planned == nil && time.Since(d.last) < doubtsPause && time.Since(d.first) < longestDoubt:
		return nil
	case d.planned == nil:
		return Briefly(ctx, func(ctx context.Context) error { return d.plan(ctx, p.note) })
	case at.Server != d.end.Server:
		d.planned, d.first = nil, time.Now()
		return nil
	case !at.Reached(d.end) || p.read != p.sent: // the next runner would repeat what follows the checkpoint
		return nil
	}
	r.Update(func(n *Note) { n.Sweep, n.Doubted = *d.planned, !d.first.IsZero() })
	return errSweepOpened
}

func (d *doubts) plan(ctx context.Context, note Note) (err error) {
	host, work := d.runner.host, d.runner.route.Work
	if err := work.Verify(ctx, true); err != nil {
		return err
	}
	note.openSweep()
	work.Bound(ctx, &note.Sweep, d.runner.queue.progress().checkpoint.Position.Server)
	if d.end, err = cdc.End(ctx, host.Source, host.Server); err != nil {
		return err
	}
	d.end.FileCreated = 0 // in one log, the files' numbers give the order
	d.planned, d.first = &note.Sweep, time.Time{}
	return nil
}
