package main

import (
	"context"
	"database/sql"
	"errors"
	"sync"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/config"
	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/route"
	"github.com/binlane/binlane/internal/route/feed"
	"github.com/binlane/binlane/internal/route/outbox"
	"github.com/binlane/binlane/internal/route/target"
)

// routes are a pipeline's outboxes, feeds and targets. Wiring them asks no server anything.
type routes struct {
	host    *route.Host
	targets []*target.Target
	// The pools are apart from the transfers', and small, so that no number of routes uses up a server's connections.
	sourceDB, scanDB, stateDB *sql.DB
}

const (
	routeConnections = 4
	// leases are that of the outboxes and feeds, and that of the targets.
	leases = 2
)

func (r *routes) open(c *config.Config) error {
	var errs [3]error
	r.sourceDB, errs[0] = connect.Source(c.Source.DSN)
	r.scanDB, errs[1] = connect.Scan(c.Source.DSN)
	r.stateDB, errs[2] = connect.State(c.State.DSN, c.State.Schema)
	if err := errors.Join(errs[:]...); err != nil {
		return err
	}
	r.sourceDB.SetMaxOpenConns(routeConnections)
	r.scanDB.SetMaxOpenConns(routeConnections)
	r.stateDB.SetMaxOpenConns(routeConnections + leases)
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
		r.host.Routes = append(r.host.Routes, feed.New(f, feed.Origin{Pipeline: c.Name, Release: version()}, r.scanDB))
	}
	for _, one := range r.host.Routes {
		one.Tracker.Attach(one.Name, p.health)
	}
	if len(r.host.Routes) > 0 {
		r.host.Share = &cdc.Share{}
	}
	for _, one := range c.Targets {
		t := &target.Target{Config: one, Pipeline: c.Name, State: r.stateDB, Source: r.sourceDB, Kafka: p.kafka}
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

func (p *pipeline) beginRoutes(ctx context.Context) error {
	return connect.ExplainMySQL("source.dsn", p.config.Source.DSN, p.routes.host.Begin(ctx))
}

// launchRoutes has the relay's role run the outboxes and feeds, and the consumer's the targets.
func (p *pipeline) launchRoutes(ctx context.Context, r roles, loops *sync.WaitGroup) {
	if host := p.routes.host; r.relay && len(host.Routes) > 0 {
		p.health.Pending(route.Check, "starting")
		loops.Go(func() { host.Run(ctx) })
	}
	if targets := p.routes.targets; r.consume && len(targets) > 0 {
		loops.Go(func() { target.RunAll(ctx, p.routes.stateDB, p.config.Name, targets) })
	}
}
