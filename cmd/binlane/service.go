package main

import (
	"cmp"
	"context"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/consumer"
	"github.com/binlane/binlane/internal/payout/diagnosis"
	"github.com/binlane/binlane/internal/payout/executor"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/payout/relay"
	"github.com/binlane/binlane/internal/payout/scheduler"
	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/platform/health"
)

const (
	processCheck = "process"
	kafkaCheck   = "kafka"
	probeEvery   = time.Second
)

// roles are the loops that one process runs.
type roles struct {
	relay, consume, schedule bool
	// paused pauses the pipeline before any of them starts.
	paused bool
}

// serviceCommand makes a command that runs until it is told to stop.
func (a *app) serviceCommand(name, short string, choose func(*pipeline) (roles, error)) *cobra.Command {
	var listen string
	cmd := &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
		if _, _, err := net.SplitHostPort(listen); listen != "" && err != nil {
			return usagef("--listen is %q: write host:port, such as 127.0.0.1:7071", listen)
		}
		a.serving = true
		return a.withAnyPipeline(func(p *pipeline) error {
			chosen, err := choose(p)
			if err != nil {
				return err
			}
			return p.serve(cmd.Context(), chosen, cmp.Or(listen, p.config.Admin.Listen))
		})
	}}
	cmd.Annotations = map[string]string{longRunning: "true"}
	cmd.Flags().StringVar(&listen, "listen", "", "the admin `address` of this process, in place of admin.listen")
	return cmd
}

// callingCommand makes a service that executes transfers.
func (a *app) callingCommand(name, short string, choose func(*pipeline) roles) *cobra.Command {
	var paused bool
	cmd := a.serviceCommand(name, short, func(p *pipeline) (roles, error) {
		r := choose(p)
		switch c := p.config; {
		case c.HasTransfers() && c.Executor == nil:
			return r, errNoExecutor
		case !c.HasTransfers() && paused:
			return r, errNoTransfers
		case !c.HasTransfers() && !r.relay && len(c.Targets) == 0:
			return r, usagef("the configuration has neither transfers nor targets, so there is nothing to consume: use binlane run")
		}
		r.paused = paused
		return r, nil
	})
	cmd.Flags().BoolVar(&paused, "paused", false, "pause the whole pipeline first, until binlane resume")
	return cmd
}

func (p *pipeline) serve(ctx context.Context, r roles, listen string) error {
	p.health.Pending(processCheck, "starting")
	p.monitor.trackers = p.routes.trackers(r)
	p.monitor.withoutKafka = !r.relay && !r.consume
	address, stopAdmin, err := p.startAdmin(listen)
	if err != nil {
		return err
	}
	defer stopAdmin()
	p.log.Info().Str("version", version()).Str("pipeline", p.config.Name).Str("admin", address).Msg("starting")

	ctx, evict := context.WithCancel(ctx)
	defer evict()
	tenant := &tenant{evict: evict}
	p.monitor.process = r.process(address)
	defer p.monitor.stop()
	if err = p.start(ctx, r, tenant); err == nil {
		err = p.runLoops(ctx, r)
	} else if ctx.Err() != nil {
		err = nil
	}
	if err = errors.Join(tenant.leave(), err); err == nil {
		p.log.Info().Msg("stopped")
	}
	return err
}

// start waits out an outage, and fails on what only a person can put right.
// Kafka comes last, so that a first start has its position however long Kafka takes.
func (p *pipeline) start(ctx context.Context, r roles, tenant *tenant) error {
	if !p.config.HasTransfers() {
		return p.startRoutes(ctx, r)
	}
	err := p.persist(ctx, "mysql", r.checkMySQL, r.checkExecutor, (*pipeline).openTable,
		(*pipeline).createState, (*pipeline).migrateState, (*pipeline).openLedger, tenant.enter, (*pipeline).begin, (*pipeline).makeToken)
	if err == nil {
		p.startMonitor(ctx)
	}
	if err == nil && r.paused {
		err = p.persist(ctx, "mysql", (*pipeline).pauseAtStart)
	}
	if err != nil || !r.relay && !r.consume {
		return err
	}
	steps := []step{r.checkKafka, (*pipeline).openTopic}
	if r.consume {
		steps = append(steps, (*pipeline).takeTenure)
	}
	return p.persist(ctx, kafkaCheck, steps...)
}

// startRoutes is start without transfers. Beside those, no route's fault may end the process.
func (p *pipeline) startRoutes(ctx context.Context, r roles) error {
	steps := []step{(*pipeline).createState, (*pipeline).migrateState, (*pipeline).makeToken}
	if r.relay {
		steps = append(steps, (*pipeline).beginRoutes)
	}
	err := p.persist(ctx, "mysql", steps...)
	if err == nil {
		p.startMonitor(ctx)
	}
	return err
}

func (p *pipeline) persist(ctx context.Context, check health.Name, steps ...step) error {
	for len(steps) > 0 {
		err := steps[0](p, ctx)
		if err == nil {
			steps = steps[1:]
			continue
		}
		if ctx.Err() != nil || !connect.Outage(err) {
			return err
		}
		p.health.Report(check, err)
		select {
		case <-time.After(probeEvery):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	p.health.Report(check, nil)
	return nil
}

func (p *pipeline) runLoops(ctx context.Context, r roles) (ended error) {
	var loops sync.WaitGroup
	if !p.config.HasTransfers() {
		p.watch(ctx, &loops, relay.StateCheck, p.reachState)
		p.watch(ctx, &loops, kafkaCheck, p.kafka.Reach)
	} else if err := p.launchTransfers(ctx, r, &loops, &ended); err != nil {
		return err
	}
	p.launchRoutes(ctx, r, &loops)
	p.health.Report(processCheck, nil)
	<-ctx.Done()
	p.health.Pending(processCheck, "stopping")
	p.log.Info().Msg("stopping")
	loops.Wait()
	return ended
}

func (p *pipeline) watch(ctx context.Context, loops *sync.WaitGroup, check health.Name, probe func(context.Context) error) {
	p.health.Expect(check)
	p.health.Pending(check, "starting")
	loops.Go(func() { p.health.Watch(ctx, check, probeEvery, probe) })
}

func (p *pipeline) reachState(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	return p.explainState(p.stateDB.PingContext(ctx))
}

// launchTransfers puts the consumer's error in ended.
func (p *pipeline) launchTransfers(ctx context.Context, r roles, loops *sync.WaitGroup, ended *error) (err error) {
	var calls *consumer.Consumer
	if r.consume {
		if calls, err = p.newConsumer(); err != nil {
			return err
		}
	}
	launch := func(check health.Name, loop func()) {
		p.health.Pending(check, "starting")
		loops.Go(loop)
	}
	p.health.Expect(relay.StateCheck)
	launch(relay.StateCheck, func() { p.relay.WatchGap(ctx) })
	if r.relay || r.consume {
		p.watch(ctx, loops, kafkaCheck, p.relay.CheckTopic)
	}
	if r.relay {
		launch(diagnosis.CheckRelay, func() { p.relay.Run(ctx) })
	}
	if r.consume {
		launch(diagnosis.CheckConsumer, func() { *ended = calls.Run(ctx) })
	}
	if r.schedule {
		launch(diagnosis.CheckScheduler, func() {
			scheduler.Run(ctx, p.table, p.config.Schedule.Every, p.health, p.log, p.metrics().Scheduled)
		})
	}
	loops.Go(func() { p.watchColumns(ctx) })
	loops.Go(func() { p.upkeep(ctx, r) })
	return nil
}

var errNoExecutor = usageError{errors.New("the configuration has no executor, so no transfer can be executed: add executor.url and executor.outcomes, or only publish with binlane relay")}

func (p *pipeline) newConsumer() (*consumer.Consumer, error) {
	e := p.config.Executor
	calls, err := executor.New(e.HTTP)
	if err != nil {
		return nil, err
	}
	rules := p.rules()
	rules.Lookups = attempt.Lookups{Enabled: e.HTTP.Lookup != nil, SettleAfter: e.SettleAfter, NamesKey: calls.LookupNamesKey()}
	return &consumer.Consumer{
		Table: p.table, Ledger: p.ledger, Positions: p.positions, Topic: p.relay.Topic, Executor: p.metrics().Measure(calls),
		Group: p.config.Kafka.Group, SessionTimeout: p.config.Kafka.SessionTimeout,
		Rules: rules, Limits: gate.Limits{MaxInFlight: e.MaxInFlight, PerDestination: e.PerDestination, Rate: e.Rate},
		LogEnd: p.binlog.End, AwaitRelay: p.relay.Await, Health: p.health, Log: p.log, Meter: p.metrics(),
	}, nil
}
