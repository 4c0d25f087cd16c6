package app

import (
	"context"
	"sync"

	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/payout/tenure"
)

// findTenure returns the two guards against another pipeline on the table: one that had it before, and one that has it now.
func (t *transfers) findTenure(ctx context.Context) (*tenure.Tenure, *source.Tenancy, error) {
	identity, err := t.ledger.Identity(ctx)
	if err != nil {
		return nil, nil, t.explainState(err)
	}
	own := &tenure.Tenure{Name: t.config.Name, Identity: identity, Table: t.table, State: t.stateDB, Kafka: t.kafka, Topic: t.config.Kafka.Topic}
	return own, source.NewTenancy(t.sourceDB, t.table.Key(), identity), nil
}

// tenant keeps other pipelines off the table from enter until leave.
type tenant struct {
	// evict stops the process.
	evict   context.CancelFunc
	stop    context.CancelFunc
	keeping sync.WaitGroup
	evicted error
}

func (t *tenant) enter(ctx context.Context, tenancy *source.Tenancy) error {
	if err := tenancy.Enter(ctx); err != nil {
		return err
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
