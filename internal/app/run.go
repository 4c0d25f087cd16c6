package app

import (
	"cmp"
	"context"
	"errors"
	"os"
	"sync"
	"sync/atomic"

	"github.com/binlane/binlane/internal/config"
	"github.com/binlane/binlane/internal/payout/executor"
	"github.com/binlane/binlane/internal/payout/relay"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/payout/tenure"
	"github.com/binlane/binlane/internal/report/metrics"
	"github.com/binlane/binlane/internal/report/status"
	"github.com/binlane/binlane/internal/route"
)

// Mode chooses the loops that a process runs.
type Mode int

// The modes are those of binlane run, relay, consume and schedule.
const (
	All Mode = iota
	OnlyRelay
	OnlyConsume
	OnlySchedule
)

// Service describes one process of a pipeline.
type Service struct {
	Mode Mode
	// Listen takes the place of admin.listen, unless it is "".
	Listen string
	// PausedBy names who pauses the pipeline before any loop starts. With "" nobody does.
	PausedBy string
	// Handler takes the executor's place, unless it is nil.
	Handler executor.HandlerFunc
	// Each value from Reloads has the file of Edition, which is that of the Options, read again.
	Reloads <-chan os.Signal
	Edition *config.Edition
}

// roles are the loops of a mode that the configuration has.
type roles struct{ relay, consume, schedule bool }

func (r roles) usesKafka() bool { return r.relay || r.consume }

func (s Service) roles(c *config.Config) (roles, error) {
	r := roles{
		relay:    s.Mode == All || s.Mode == OnlyRelay,
		consume:  s.Mode == All || s.Mode == OnlyConsume,
		schedule: (s.Mode == All || s.Mode == OnlySchedule) && c.Schedule != nil,
	}
	switch {
	case s.Mode == OnlySchedule && c.Schedule == nil:
		return r, Usagef("the configuration has no schedule: add schedule.from and schedule.due")
	case r.consume && c.HasTransfers() && c.Executor == nil:
		return r, Usagef("the configuration has no executor, so no transfer can be executed: add executor.url and executor.outcomes, or only publish with binlane relay")
	case s.Handler != nil && !c.HasTransfers():
		return r, Usagef("the configuration has no source.table, so the handler would never be called: add it, or use binlane run")
	case r.consume && c.HasTransfers() && c.Executor.ForHandler() && s.Handler == nil:
		return r, Usagef("the executor has no url, so this configuration is for a Go program that calls pipeline.Run: start that, or add executor.url and executor.outcomes")
	case s.PausedBy != "" && !c.HasTransfers():
		return r, errNoTransfers
	case s.Mode == OnlyConsume && !c.HasTransfers() && len(c.Targets) == 0:
		return r, Usagef("the configuration has neither transfers nor targets, so there is nothing to consume: use binlane run")
	}
	return r, nil
}

// process is a pipeline that runs.
type process struct {
	*pipeline
	roles   roles
	service Service
	// address is where the admin server listens.
	address   string
	trackers  []*route.Tracker
	metrics   *metrics.Metrics
	callTimer status.CallTimer

	// The steps of the start set these, in this order.
	table     *source.Table
	transfers *transfers
	tenure    *tenure.Tenure
	// opened is transfers, once other goroutines may read it. They may not read its relay's Topic.
	opened atomic.Pointer[transfers]

	executor      replaceable
	tenant        tenant
	stopHeartbeat func()
}

// Run runs a process until ctx ends, and returns once its calls in flight have ended.
// It waits out an outage, and fails on what only a person can put right.
func Run(ctx context.Context, o Options, s Service) error {
	r, err := s.roles(o.Config)
	if err != nil {
		return err
	}
	return withPipeline(o, func(wired *pipeline) error {
		p := &process{pipeline: wired, roles: r, service: s, trackers: wired.routes.trackers(r), stopHeartbeat: func() {}}
		return p.serve(ctx, cmp.Or(s.Listen, o.Config.Admin.Listen))
	})
}

func (p *process) serve(ctx context.Context, listen string) error {
	p.health.Pending(processCheck, "starting")
	stopAdmin, err := p.startAdmin(listen)
	if err != nil {
		return err
	}
	defer stopAdmin()
	p.log.Info().Str("version", p.version).Str("pipeline", p.config.Name).Str("admin", p.address).Msg("starting")

	ctx, p.tenant.evict = context.WithCancel(ctx)
	defer p.tenant.evict()
	defer func() { p.stopHeartbeat() }()
	err = p.start(ctx)
	switch {
	case err == nil:
		err = p.runLoops(ctx)
	case ctx.Err() != nil:
		err = nil
	}
	err = errors.Join(p.tenant.leave(), err)
	if err == nil {
		p.log.Info().Msg("stopped")
	}
	return err
}

func (p *process) runLoops(ctx context.Context) error {
	var loops sync.WaitGroup
	var consumerErr error
	if !p.config.HasTransfers() {
		p.watch(ctx, &loops, relay.StateCheck, p.reachState)
		p.watch(ctx, &loops, kafkaCheck, p.kafka.Reach)
	} else if err := p.launchTransfers(ctx, &loops, &consumerErr); err != nil {
		return err
	}
	p.launchRoutes(ctx, &loops)
	go p.followReloads(ctx)
	p.health.Report(processCheck, nil)
	<-ctx.Done()
	p.health.Pending(processCheck, "stopping")
	p.log.Info().Msg("stopping")
	loops.Wait()
	return consumerErr
}
