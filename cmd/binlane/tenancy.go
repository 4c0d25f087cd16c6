package main

import (
	"context"
	"sync"

	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/payout/tenure"
	"github.com/binlane/binlane/internal/platform/connect"
)

// tenant keeps other pipelines off the table from its enter step until leave.
type tenant struct {
	// evict stops the process.
	evict   context.CancelFunc
	stop    context.CancelFunc
	keeping sync.WaitGroup
	evicted error
}

func (t *tenant) enter(p *pipeline, ctx context.Context) error { //nolint:revive // it is a step
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	if err := p.openTenure(ctx); err != nil {
		return err
	}
	tenancy := p.tenancy()
	if err := tenancy.Enter(ctx); err != nil {
		return connect.ExplainMySQL("source.dsn", p.config.Source.DSN, err)
	}
	// The table stays ours while the last calls finish.
	lasting, stop := context.WithCancel(context.WithoutCancel(ctx))
	t.stop = stop
	t.keeping.Go(func() {
		t.evicted = tenancy.Keep(lasting)
		t.evict()
	})
	return nil
}

// leave returns why the process was stopped, if it was for another pipeline.
func (t *tenant) leave() error {
	if t.stop != nil {
		t.stop()
	}
	t.keeping.Wait()
	return t.evicted
}

func (p *pipeline) openTenure(ctx context.Context) error {
	identity, err := p.ledger.Identity(ctx)
	p.tenure = &tenure.Tenure{Name: p.config.Name, Identity: identity, Table: p.table, State: p.stateDB, Kafka: p.kafka, Topic: p.config.Kafka.Topic}
	return p.explainState(err)
}

func (p *pipeline) tenancy() *source.Tenancy {
	return source.NewTenancy(p.sourceDB, p.table.Key(), p.tenure.Identity)
}

// takeTenure comes before the consumer's first call.
func (p *pipeline) takeTenure(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	return p.tenure.Take(ctx)
}
