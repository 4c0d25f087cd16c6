package route

import (
	"context"
	"time"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/platform/mysqlerr"
	"github.com/binlane/binlane/position"
)

// planTimeout leaves the time to search a long binlog.
const planTimeout = time.Hour

// Opening says how a route begins.
type Opening struct {
	// Sweeps means that it begins with a sweep, and Excludes that it gives the rows which wait that status instead.
	Sweeps, Excludes bool
	// From is the route whose place it takes, or nil if it begins at the binlog's end.
	From *Former
}

// Plan returns how a route would begin now. It changes nothing, and needs no Kafka. The host's State is nil if there is none yet.
func (h *Host) Plan(ctx context.Context, r *Route) (Opening, error) {
	if r.Open == nil {
		return Opening{Sweeps: r.SweepFirst}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, planTimeout)
	defer cancel()
	return r.Open(ctx, func(ctx context.Context) (*Former, error) { return h.former(ctx, r) })
}

// create takes the position before anything looks at the table, so that a message is in the table or in the log after it.
func (h *Host) create(ctx context.Context, r *Route) error {
	var now position.Checkpoint
	err := Briefly(ctx, func(ctx context.Context) (err error) {
		if err = r.Work.Verify(ctx, r.SweepFirst); err == nil {
			now, err = cdc.Now(ctx, h.Source, h.Server, r.Table)
		}
		return err
	})
	if err != nil {
		return err
	}
	opening, err := h.Plan(ctx, r)
	ctx, cancel := context.WithTimeout(ctx, 2*QueryTimeout)
	defer cancel()
	if err != nil {
		if failure := h.noteAsked(ctx, r, now); failure != nil {
			return failure
		}
		return err
	}

	first, log := Stored{Live: position.Live{Checkpoint: now}}, h.Log.Info().Str("route", r.Name)
	if former := opening.From; former != nil {
		if err := former.bequeath(ctx); err != nil {
			return err
		}
		first, log = former.Stored, log.Str("after", former.Name)
	}
	note := opening.note(ctx, r, first.Note, now.Position.Server)
	err = h.store(r).Create(ctx, note.on(first.Checkpoint), first.Gap)
	if mysqlerr.Is(err, mysqlerr.Duplicate) {
		return nil // another process came first
	} else if err != nil {
		return err
	}
	log.Stringer("position", first.Checkpoint.Position).Msg("began a new route")
	return h.asked(r).DeleteNamed(ctx, askedName)
}

// note returns a route's first, given that of the route whose place it takes.
func (o Opening) note(ctx context.Context, r *Route, note Note, server string) Note {
	note.Table, note.Topic = r.Table.String(), r.Topic
	switch {
	case o.Excludes:
		note.Sweep, note.Exclusion = Sweep{Number: 1}, Sweep{Open: true}
		r.Work.Bound(ctx, &note.Exclusion, server)
	case o.Sweeps:
		sweeping := note
		sweeping.openSweep()
		r.Work.Bound(ctx, &sweeping.Sweep, server)
		if sweeping.Sweep.Open || r.SweepFirst {
			return sweeping
		}
	}
	return note
}
