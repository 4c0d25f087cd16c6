package app

import (
	"cmp"
	"context"
	"errors"
	"os"
	"sync"

	"github.com/binlane/binlane/internal/payout/calendar"
	"github.com/binlane/binlane/internal/payout/diagnosis"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/report/admin"
	"github.com/binlane/binlane/internal/report/metrics"
	"github.com/binlane/binlane/internal/report/status"
	"github.com/binlane/binlane/internal/report/trace"
)

// startAdmin serves the checks, the metrics and the web page until stop, which comes after the last calls have ended.
func (p *process) startAdmin(listen string) (stop func(), err error) {
	p.metrics = metrics.New(metrics.Sources{
		Pipeline: p.config.Name, Version: p.version, Status: p.Status, Routes: p.trackers, Published: p.published,
		Ready: func() bool { return len(p.health.Obstacles()) == 0 },
	})
	token := func() string { return cmp.Or(p.config.Admin.Token, p.token.Known()) }
	server, err := admin.Start(admin.Config{Address: listen, Token: token, Board: p.health, Metrics: p.metrics.Handler(), Reports: p})
	if err != nil {
		return nil, err
	}
	p.address = server.Addr()
	ctx, cancel := context.WithCancel(context.Background())
	var following sync.WaitGroup
	if p.config.Admin.Token == "" {
		following.Go(func() { p.token.Follow(ctx) })
	}
	return func() {
		server.Close()
		cancel()
		following.Wait()
	}, nil
}

func (p *process) self() status.Process {
	host, _ := os.Hostname() // it is only a label
	self := status.Process{Host: host, PID: os.Getpid(), Admin: p.address, Version: p.version}
	for i, runs := range []bool{p.roles.relay, p.roles.consume, p.roles.schedule} {
		if runs {
			self.Roles = append(self.Roles, diagnosis.Roles[i])
		}
	}
	return self
}

func (p *process) recorder() *status.Recorder {
	return &status.Recorder{
		Settings: p.statusReader(nil).Settings, Process: p.self(),
		State: p.stateDB, Ledger: p.transfers.ledger, Positions: p.positions, Kafka: p.kafka, Board: p.health,
	}
}

// startHeart makes the process known to binlane status, and its transfers to the admin server.
func (p *process) startHeart(ctx context.Context) {
	heartbeat := &status.HeartbeatWriter{Name: p.config.Name, Process: p.self(), State: p.stateDB, Board: p.health, Routes: p.trackers, Calls: &p.callTimer}
	if t := p.transfers; t != nil {
		heartbeat.Ledger, heartbeat.Through = t.ledger, t.relay.Through
		heartbeat.Windows = func() calendar.Calendar { return p.windowsInForce(t.table) }
		p.opened.Store(t)
	}
	p.stopHeartbeat = heartbeat.Start(ctx)
}

// The admin server calls the methods below at any time, also while the process starts.

func (p *process) published() uint64 {
	t := p.opened.Load()
	if t == nil {
		return 0
	}
	return t.relay.Published()
}

func (p *process) Status(ctx context.Context) (status.Report, error) {
	var table *source.Table
	if t := p.opened.Load(); t != nil {
		table = t.table
	}
	reader := p.statusReader(table)
	if !p.roles.usesKafka() {
		reader.Kafka = nil
	}
	return reader.Read(ctx), ctx.Err()
}

func (p *process) History(ctx context.Context) (status.History, error) {
	return status.ReadHistory(ctx, p.statusState, p.config.Name)
}

func (p *process) Trace(ctx context.Context, id string, report func(context.Context) (status.Report, error)) (*trace.Trace, error) {
	tracer, err := p.openedTracer(report)
	if err != nil {
		return nil, err
	}
	return tracer.Trace(ctx, id)
}

func (p *process) User(ctx context.Context, id string, report func(context.Context) (status.Report, error)) (*trace.User, error) {
	tracer, err := p.openedTracer(report)
	if err != nil {
		return nil, err
	}
	return tracer.User(ctx, id)
}

func (p *process) Search(ctx context.Context, id string) (*trace.Matches, error) {
	tracer, err := p.openedTracer(nil)
	if err != nil {
		return nil, err
	}
	return tracer.Search(ctx, id)
}

func (p *process) openedTracer(report func(context.Context) (status.Report, error)) (*trace.Tracer, error) {
	if !p.config.HasTransfers() {
		return nil, errNoTransfers
	}
	t := p.opened.Load()
	if t == nil {
		return nil, errors.New("this process has not opened the table and the ledger yet: its checks say why, and binlane trace tells what it can without them")
	}
	tracer := p.tracer(report)
	tracer.Table, tracer.Ledger = t.table, t.ledger
	return tracer, nil
}
