package route

import (
	"context"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/platform/mysqlerr"
)

// Opening says how a route begins.
type Opening struct {
	// Sweeps means that it begins with a sweep, which publishes its rows unless it Excludes them.
	Sweeps, Excludes bool
	// From is the route whose position it takes over, or nil for the binlog's end.
	From *Former
}

// Plan returns how a route would begin now. It changes nothing, and needs no Kafka. The host's State is nil if there is none yet.
func (h *Host) Plan(ctx context.Context, r *Route) (Opening, error) {
	if r.Open == nil {
		return Opening{Sweeps: r.SweepFirst}, nil
	}
	return r.Open(ctx, func(ctx context.Context) (*Former, error) { return h.former(ctx, r) })
}

// create takes the position before any sweep scans, so that a message is in the scan or in the log after it.
func (h *Host) create(ctx context.Context, r *Route) error {
	if err := r.Work.Verify(ctx, r.SweepFirst); err != nil {
		return err
	}
	opening, err := h.Plan(ctx, r)
	if err != nil {
		return err
	}
	first, err := cdc.Now(ctx, h.Source, h.Server, r.Table)
	if err != nil {
		return err
	}
	note, log := Note{Table: r.Table.String()}, h.Log.Info().Str("route", r.Name)
	if opening.Sweeps {
		note.openSweep()
		note.Sweep.Excludes = opening.Excludes
		r.Work.Bound(ctx, &note.Sweep, first.Position.Server)
	}
	if !note.Sweep.Open && !r.SweepFirst {
		note.Sweep = Sweep{} // there was nothing to sweep
	}
	if former := opening.From; former != nil {
		note.Renamed = former.Note.Renamed
		first, log = former.Checkpoint, log.Str("after", former.Name)
	}
	err = h.store(r).Create(ctx, note.on(first), nil)
	if err == nil {
		log.Stringer("position", first.Position).Msg("began a new route")
	} else if mysqlerr.Is(err, mysqlerr.Duplicate) {
		return nil // another process came first
	}
	return err
}
