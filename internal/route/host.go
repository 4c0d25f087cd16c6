package route

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"

	"github.com/go-sql-driver/mysql"
	"github.com/rs/zerolog"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/internal/platform/health"
	"github.com/binlane/binlane/internal/platform/state"
	"github.com/binlane/binlane/position"
)

// Check names the host on the health board.
const Check = "routes"

// quiet are the tables whose changes move no position, since each save would cause the next.
var quiet = []cdc.Table{{Name: position.LiveTable}}

// Host runs a pipeline's routes. Set its fields and attach their trackers, then call its methods.
type Host struct {
	Pipeline string
	Routes   []*Route

	Server        *mysql.Config
	Source, State *sql.DB
	Share         *cdc.Share
	Kafka         *connect.Kafka
	// Partitions and ReplicationFactor are for a topic that a route creates.
	Partitions, ReplicationFactor int

	Health *health.Board
	Log    zerolog.Logger
}

func (h *Host) store(r *Route) *position.Store {
	return position.NewStore(h.State, key(h.Pipeline, r.Name))
}

// Begin gives each new route its first position, and returns the first failure.
func (h *Host) Begin(ctx context.Context) error {
	for _, r := range h.Routes {
		if _, err := h.begin(ctx, r); err != nil {
			return fmt.Errorf("route %s: %w", r.Name, err)
		}
	}
	return nil
}

func (h *Host) begin(ctx context.Context, r *Route) (Stored, error) {
	if !r.logged {
		err := Briefly(ctx, func(ctx context.Context) error {
			_, err := dbserver.CheckBinlog(ctx, h.Source, r.Table.Schema)
			return err
		})
		if err != nil {
			return Stored{}, err
		}
		r.logged = true
	}
	stored, err := read(ctx, h.store(r).Peek)
	isNew := errors.Is(err, position.ErrNotFound)
	if isNew {
		if err = h.create(ctx, r); err == nil {
			stored, err = read(ctx, h.store(r).Peek)
		}
	}
	if err == nil {
		err = stored.Note.follows(r)
	}
	if err == nil && !isNew && r.SweepFirst && stored.Note.Sweep.Number == 0 {
		// It may have begun under a configuration that asked less of the table.
		err = Briefly(ctx, func(ctx context.Context) error { return r.Work.Verify(ctx, true) })
	}
	return stored, err
}

// Run runs the routes, or stands by for the instance that does, until ctx ends.
func (h *Host) Run(ctx context.Context) {
	for ctx.Err() == nil {
		// Each has its position before the process is ready, whoever runs it.
		h.each(func(r *Route) { h.admit(ctx, r) })
		h.Health.Report(Check, nil)
		err := state.Hold(ctx, h.State, "routes:"+h.Pipeline, func(ctx context.Context) error {
			h.each(func(r *Route) { h.lead(ctx, r) })
			return ctx.Err()
		})
		if errors.Is(err, state.ErrHeld) {
			h.each(func(r *Route) { r.furthest = nil }) // the other may sweep past it
		} else {
			Pause(ctx, pauseAfterError) // the next look at each route says what is wrong
		}
	}
}

func (h *Host) each(do func(*Route)) {
	var all sync.WaitGroup
	for _, r := range h.Routes {
		all.Go(func() { do(r) })
	}
	all.Wait()
}

// admit reports whether the route can go on, and otherwise says why not.
func (h *Host) admit(ctx context.Context, r *Route) bool {
	var stored Stored
	err := Contain(func() (err error) { stored, err = h.begin(ctx, r); return err })
	if ctx.Err() != nil {
		return false
	}
	if gap := stored.Gap; err == nil && gap != nil {
		r.furthest = nil // the sweep covers whatever was lost
		if !r.SweepsAtGap(stored.Note) {
			err = GapError(r.Name, stored)
		} else if err = h.sweepAtGap(ctx, r); err != nil {
			err = fmt.Errorf("gap at %s (%s): %s; the route is parked until it can sweep: %w", stored.Checkpoint.Position, gap.Cause, gap.Detail, err)
		}
	}
	r.Tracker.Block(PartHalted, connect.ExplainMySQL("source.dsn", h.Server, err), "")
	return err == nil
}

// GapError describes a stored route's open gap.
func GapError(name string, s Stored) error {
	remedy := "binlane route sweep " + name
	if lostByKafka(s.Gap) {
		remedy += " to publish the lost records again, or binlane route skip " + name + " to do without them"
	}
	return fmt.Errorf("gap at %s (%s): %s; the route is parked until you run %s", s.Checkpoint.Position, s.Gap.Cause, s.Gap.Detail, remedy)
}

func (h *Host) lead(ctx context.Context, r *Route) {
	r.Tracker.Activate(true)
	defer r.Tracker.Activate(false)
	for ctx.Err() == nil {
		if !h.admit(ctx, r) {
			Pause(ctx, pauseAfterError)
			continue
		}
		if err := h.runOnce(ctx, r); err != nil && !errors.Is(err, position.ErrFenced) && ctx.Err() == nil {
			r.Tracker.Block(PartReading, connect.ExplainMySQL("source.dsn", h.Server, err), "")
			Pause(ctx, pauseAfterError)
		}
	}
}
