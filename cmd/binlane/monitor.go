package main

import (
	"context"
	"net/http"
	"os"
	"sync"
	"sync/atomic"

	"github.com/binlane/binlane/internal/payout/diagnosis"
	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/report/metrics"
	"github.com/binlane/binlane/internal/report/status"
	"github.com/binlane/binlane/internal/route"
)

// monitor is what a running process keeps in order to report on itself.
type monitor struct {
	process status.Process
	// These two are set before the admin address is served.
	withoutKafka bool
	trackers     []*route.Tracker

	opened    atomic.Bool
	stopHeart func()

	once    sync.Once
	metrics *metrics.Metrics
}

func (r roles) process(admin string) status.Process {
	host, _ := os.Hostname() // it is only a label
	p := status.Process{Host: host, PID: os.Getpid(), Admin: admin, Version: version()}
	for i, runs := range []bool{r.relay, r.consume, r.schedule} {
		if runs {
			p.Roles = append(p.Roles, diagnosis.Roles[i])
		}
	}
	return p
}

// startMonitor needs the ledger and the relay, if there are transfers.
func (p *pipeline) startMonitor(ctx context.Context) {
	heart := &status.Heart{Name: p.config.Name, Process: p.monitor.process, State: p.stateDB, Board: p.health, Routes: p.monitor.trackers}
	if p.config.HasTransfers() {
		heart.Ledger, heart.Through = p.ledger, p.relay.Through
		p.monitor.opened.Store(true)
	}
	p.monitor.stopHeart = heart.Start(ctx)
}

func (m *monitor) stop() {
	if m.stopHeart != nil {
		m.stopHeart()
	}
}

// opened reports whether table, ledger and relay may be read from another goroutine. relay.Topic may not.
func (p *pipeline) opened() bool { return p.monitor.opened.Load() }

// statusReport may be called at any time. What cannot be read is a check of the report, so it fails only if ctx ends.
func (p *pipeline) statusReport(ctx context.Context) (status.Report, error) {
	c := p.config
	reader := status.Reader{
		Settings: status.Settings{
			Name: c.Name, OnlyRoutes: !c.HasTransfers(), Schedules: c.Schedule != nil, SweepOnGap: c.Source.OnGap == "sweep", AuditEvery: c.Audit.Every,
		},
		Targets: p.routes.targets,
		Source:  p.sourceDB, State: p.stateDB, ExplainState: p.explainState,
		ExplainSource: func(err error) error { return connect.ExplainMySQL("source.dsn", c.Source.DSN, err) },
	}
	for _, o := range c.Outboxes {
		reader.Outboxes = append(reader.Outboxes, o.Spec)
	}
	for _, f := range c.Feeds {
		reader.Feeds = append(reader.Feeds, f.Spec)
	}
	if c.Executor != nil {
		reader.MaxInFlight = c.Executor.MaxInFlight
	}
	if !p.monitor.withoutKafka {
		reader.Kafka = p.kafka
	}
	return reader.Read(ctx), ctx.Err()
}

func (p *pipeline) metrics() *metrics.Metrics {
	p.monitor.once.Do(func() {
		p.monitor.metrics = metrics.New(metrics.Sources{
			Pipeline: p.config.Name, Version: version(), Status: p.statusReport, Routes: p.monitor.trackers,
			Ready: func() bool { return len(p.health.Obstacles()) == 0 },
			Published: func() uint64 {
				if !p.opened() {
					return 0
				}
				return p.relay.Published()
			},
		})
	})
	return p.monitor.metrics
}

// metricsHandler may be called, and served, at any time.
func (p *pipeline) metricsHandler() http.Handler { return p.metrics().Handler() }
