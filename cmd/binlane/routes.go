package main

import (
	"context"
	"database/sql"
	"sync"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/connect"
	"github.com/binlane/binlane/internal/feed"
	"github.com/binlane/binlane/internal/outbox"
	"github.com/binlane/binlane/internal/route"
	"github.com/binlane/binlane/internal/target"
)

// routes are a pipeline's outboxes, feeds and targets. Wiring them asks no server anything.
type routes struct {
	host    *route.Host
	targets []*target.Target
	scanDB  *sql.DB
}

func (p *pipeline) wireRoutes() (err error) {
	c, r := p.config, &p.routes
	if r.scanDB, err = connect.Scan(c.Source.DSN); err != nil {
		return usagef("source.dsn: %w", err)
	}
	r.host = &route.Host{
		Pipeline: c.Name, Server: c.Source.DSN, Source: p.sourceDB, State: p.stateDB, Kafka: p.kafka,
		Partitions: c.Kafka.Partitions, ReplicationFactor: c.Kafka.ReplicationFactor, Health: p.health, Log: p.log,
	}
	for _, o := range c.Outboxes {
		r.host.Routes = append(r.host.Routes, outbox.New(o, p.sourceDB))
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
	for _, config := range c.Targets {
		t := &target.Target{Config: config, Pipeline: c.Name, State: p.stateDB, Kafka: p.kafka}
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
	for i := 0; i < len(p.routes.targets) && r.consume; i++ {
		loops.Go(func() { p.routes.targets[i].Run(ctx) })
	}
}
