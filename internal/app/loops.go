package app

import (
	"context"
	"sync"
	"time"

	"github.com/binlane/binlane/internal/payout/consumer"
	"github.com/binlane/binlane/internal/payout/diagnosis"
	"github.com/binlane/binlane/internal/payout/relay"
	"github.com/binlane/binlane/internal/payout/retention"
	"github.com/binlane/binlane/internal/payout/scheduler"
	"github.com/binlane/binlane/internal/platform/beat"
	"github.com/binlane/binlane/internal/platform/health"
	"github.com/binlane/binlane/internal/route"
	"github.com/binlane/binlane/internal/route/target"
)

const (
	processCheck = "process"
	mysqlCheck   = "mysql"
	kafkaCheck   = "kafka"
	probeEvery   = time.Second
)

func (p *process) launchTransfers(ctx context.Context, loops *sync.WaitGroup, consumerErr *error) (err error) {
	var calls *consumer.Consumer
	if p.roles.consume {
		if calls, err = p.newConsumer(); err != nil {
			return err
		}
	}
	t := p.transfers
	launch := func(check health.Name, loop func()) {
		p.health.Pending(check, "starting")
		loops.Go(loop)
	}
	p.health.Expect(relay.StateCheck)
	launch(relay.StateCheck, func() { t.relay.WatchGap(ctx) })
	loops.Go(func() { t.relay.KeepScope(ctx) })
	if p.roles.usesKafka() {
		p.watch(ctx, loops, kafkaCheck, t.relay.CheckTopic)
		loops.Go(func() { p.recorder().Run(ctx) })
	}
	if p.roles.relay {
		launch(diagnosis.CheckRelay, func() { t.relay.Run(ctx) })
	}
	if p.roles.consume {
		launch(diagnosis.CheckConsumer, func() { *consumerErr = calls.Run(ctx) })
		p.launchUpkeep(ctx, loops)
	}
	if p.roles.schedule {
		launch(diagnosis.CheckScheduler, func() {
			scheduler.Run(ctx, t.table, p.config.Schedule.Every, p.health, p.log, p.metrics.Scheduled)
		})
	}
	loops.Go(func() { p.watchColumns(ctx) })
	return nil
}

// launchUpkeep is only for a consumer: a pipeline without one has no entries, and its source may be a replica.
func (p *process) launchUpkeep(ctx context.Context, loops *sync.WaitGroup) {
	t := p.transfers
	loops.Go(func() { t.relay.WatchLosses(ctx) })
	loops.Go(func() { p.tenure.Keep(ctx) })
	loops.Go(func() { p.runExports(ctx) })
	loops.Go(func() { p.watchWindows(ctx) })
	if every := p.config.Audit.Every; every > 0 {
		loops.Go(func() { t.auditor().Watch(ctx, p.stateDB, p.config.Name, every, p.health) })
	}
	if keep := p.config.State.Retention; keep > 0 {
		pruner := &retention.Pruner{Name: p.config.Name, State: p.stateDB, Ledger: t.ledger, Retention: keep, Owed: p.owedToExports, Health: p.health, Log: p.log}
		loops.Go(func() { pruner.Run(ctx) })
	}
}

// launchRoutes has the relay's role run the outboxes and feeds, and the consumer's the targets.
func (p *process) launchRoutes(ctx context.Context, loops *sync.WaitGroup) {
	if host := p.routes.host; p.roles.relay && len(host.Routes) > 0 {
		p.health.Pending(route.Check, "starting")
		loops.Go(func() { host.Run(ctx) })
	}
	if targets := p.routes.targets; p.roles.consume && len(targets) > 0 {
		loops.Go(func() { target.RunAll(ctx, p.routes.stateDB, p.config.Name, targets) })
	}
}

// intake is a consumer that can take records in, but can make no call.
func (t *transfers) intake() *consumer.Consumer {
	return &consumer.Consumer{
		Table: t.table, Ledger: t.ledger, Positions: t.positions, Topic: t.relay.Topic, Group: t.config.Kafka.Group, Health: t.health, Log: t.log,
	}
}

func (p *process) newConsumer() (*consumer.Consumer, error) {
	t := p.transfers
	calls, lookups, err := p.newExecutor()
	if err != nil {
		return nil, err
	}
	c := t.intake()
	c.SessionTimeout = p.config.Kafka.SessionTimeout
	c.Executor = p.metrics.Measure(calls)
	c.Meter = p.metrics
	c.Timed = p.callTimer.Note
	c.Rules = rules(p.config)
	c.Rules.Lookups = lookups
	c.Limits = limits(p.config)
	if err := c.Reload(c.Limits); err != nil {
		return nil, UsageError{err}
	}
	c.LogEnd = t.relay.Binlog.End
	c.AwaitRelay = t.relay.Await
	p.consumer.Store(c)
	return c, nil
}

func (p *process) watch(ctx context.Context, loops *sync.WaitGroup, check health.Name, probe func(context.Context) error) {
	p.health.Expect(check)
	p.health.Pending(check, "starting")
	loops.Go(func() { p.health.Watch(ctx, check, probeEvery, probe) })
}

func (p *process) reachState(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	return p.explainState(p.stateDB.PingContext(ctx))
}

// watchColumns warns of a version or a soft-delete flag that is added to the table, which the next start would refuse.
func (p *process) watchColumns(ctx context.Context) {
	for {
		p.health.Warn("unnamed columns", p.table.Unnamed())
		select {
		case <-beat.Next(probeEvery):
		case <-ctx.Done():
			return
		}
	}
}
