package main

import (
	"context"
	"sync"

	"github.com/binlane/binlane/internal/connect"
	"github.com/binlane/binlane/internal/source"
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
	identity, err := p.ledger.Identity(ctx)
	if err != nil {
		return p.explainState(err)
	}
	tenancy := source.NewTenancy(p.sourceDB, p.table.String(), identity)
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
