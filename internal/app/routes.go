package app

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/config"
	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/platform/state"
	"github.com/binlane/binlane/internal/route"
	"github.com/binlane/binlane/internal/route/feed"
	"github.com/binlane/binlane/internal/route/outbox"
	"github.com/binlane/binlane/internal/route/target"
	"github.com/binlane/binlane/position"
)

// routes are a pipeline's outboxes, feeds and targets. Wiring them asks no server anything.
type routes struct {
	host    *route.Host
	targets []*target.Target
	// The pools are apart from the transfers', and small, so that no number of routes uses up a server's connections.
	sourceDB, scanDB, stateDB *sql.DB
}

func (r *routes) open(c *config.Config) error {
	var errs [3]error
	r.sourceDB, errs[0] = connect.Source(c.Source.DSN)
	r.scanDB, errs[1] = connect.Scan(c.Source.DSN)
	r.stateDB, errs[2] = connect.State(c.State.DSN, c.State.Schema)
	if err := errors.Join(errs[:]...); err != nil {
		return err
	}
	r.sourceDB.SetMaxOpenConns(connect.RoutePool)
	r.scanDB.SetMaxOpenConns(connect.RoutePool)
	r.stateDB.SetMaxOpenConns(connect.RoutePool + connect.RouteLeases)
	return nil
}

func (r *routes) close() { _ = errors.Join(r.sourceDB.Close(), r.scanDB.Close(), r.stateDB.Close()) }

func (p *pipeline) wireRoutes() error {
	c, r := p.config, &p.routes
	if err := r.open(c); err != nil {
		return err
	}
	r.host = &route.Host{
		Pipeline: c.Name, Server: c.Source.DSN, Source: r.sourceDB, State: r.stateDB, Kafka: p.kafka,
		Partitions: c.Kafka.Partitions, ReplicationFactor: c.Kafka.ReplicationFactor, Health: p.health, Log: p.log,
	}
	for _, o := range c.Outboxes {
		r.host.Routes = append(r.host.Routes, outbox.New(o, r.sourceDB))
	}
	for _, f := range c.Feeds {
		r.host.Routes = append(r.host.Routes, feed.New(f, feed.Origin{Pipeline: c.Name, Release: p.version}, r.scanDB))
	}
	for _, one := range r.host.Routes {
		one.Tracker.Attach(one.Name, p.health)
	}
	if len(r.host.Routes) > 0 {
		r.host.Share = &cdc.Share{}
	}
	for _, one := range c.Targets {
		t := &target.Target{Config: one, Pipeline: c.Name, State: r.stateDB, Source: r.sourceDB, Kafka: p.kafka, Log: p.log}
		t.Tracker.Attach(t.FullName(), p.health)
		r.targets = append(r.targets, t)
	}
	return nil
}

// trackers returns those of the routes that a process with the roles runs, or stands by for.
func (r *routes) trackers(of roles) (trackers []*route.Tracker) {
	for i := 0; i < len(r.host.Routes) && of.relay; i++ {
		trackers = append(trackers, &r.host.Routes[i].Tracker)
	}
	for i := 0; i < len(r.targets) && of.consume; i++ {
		trackers = append(trackers, &r.targets[i].Tracker)
	}
	return trackers
}

// SweepRoute has an outbox or a feed publish its table's rows, and returns the gap that this clears, or nil.
func (c *Controller) SweepRoute(ctx context.Context, name string) (*position.Gap, error) {
	r, err := c.findRoute(ctx, name)
	if err != nil {
		return nil, err
	}
	cleared, err := c.routes.host.Sweep(ctx, r, c.dryRun)
	return cleared, c.explainRoute(name, err)
}

// RepartitionRoute has an outbox or a feed use all partitions of its topics, and counts those topics.
func (c *Controller) RepartitionRoute(ctx context.Context, name string) (int, error) {
	r, err := c.findRoute(ctx, name)
	if err != nil {
		return 0, err
	}
	topics, err := c.routes.host.Repartition(ctx, r, c.dryRun)
	return topics, c.explainRoute(name, err)
}

// Skipped is what a route gave up. Both members are nil if it does without records that Kafka has lost.
type Skipped struct {
	// Row is the key of an outbox's or a feed's row.
	Row    *string       `json:"row,omitempty"`
	Record *target.Place `json:"record,omitempty"`
}

// SkipInRoute gives up the one record that holds up an outbox, a feed or a target.
func (c *Controller) SkipInRoute(ctx context.Context, name string) (Skipped, error) {
	var targets []string
	for _, t := range c.routes.targets {
		if t.FullName() == name {
			return c.skipInTarget(ctx, t)
		}
		targets = append(targets, t.FullName())
	}
	r, err := c.findRoute(ctx, name, targets...)
	if err != nil {
		return Skipped{}, err
	}
	row, err := c.routes.host.Skip(ctx, r, c.dryRun)
	return Skipped{Row: row}, c.explainRoute(name, err)
}

func (c *Controller) skipInTarget(ctx context.Context, t *target.Target) (skipped Skipped, err error) {
	err = state.Require(ctx, c.stateDB)
	if err == nil {
		skipped.Record, err = t.Skip(ctx, c.dryRun)
	}
	return skipped, c.explainRoute(t.FullName(), err)
}

// findRoute returns an outbox or a feed. Its refusal also offers the other names.
func (p *pipeline) findRoute(ctx context.Context, name string, others ...string) (*route.Route, error) {
	if err := state.Require(ctx, p.stateDB); err != nil {
		return nil, p.explainRoute(name, err)
	}
	return p.routeNamed(name, others...)
}

// routeNamed is findRoute without a look at the state.
func (p *pipeline) routeNamed(name string, others ...string) (*route.Route, error) {
	for _, r := range p.routes.host.Routes {
		if r.Name == name {
			return r, nil
		}
	}
	if len(p.routes.host.Routes) == 0 {
		return nil, Usagef("the configuration has no outboxes or feeds")
	}
	return nil, Usagef("%.80q is not a route that this command takes: name one of %s", name, p.routeNames(others...))
}

func (p *pipeline) routeNames(others ...string) string {
	var names []string
	for _, r := range p.routes.host.Routes {
		names = append(names, r.Name)
	}
	return strings.Join(append(names, others...), ", ")
}

func (p *pipeline) explainRoute(name string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, position.ErrNotFound), lacksState(err):
		return fmt.Errorf("route %s %w: start binlane run or binlane relay once, or correct name and state.schema", name, errNotBegun)
	}
	return fmt.Errorf("route %s: %w", name, p.explainState(err))
}
