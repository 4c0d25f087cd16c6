package main

import (
	"context"
	"sync"

	"github.com/binlane/binlane/internal/payout/retention"
	"github.com/binlane/binlane/internal/platform/beat"
)

// upkeep repeats the short audit, prunes the ledger and follows its recoveries, until ctx ends. Only a consumer does:
// a pipeline without one has no entries, and its source may be a replica.
func (p *pipeline) upkeep(ctx context.Context, r roles) {
	if !r.consume {
		return
	}
	var loops sync.WaitGroup
	loops.Go(func() { p.relay.WatchLosses(ctx) })
	loops.Go(func() { p.tenure.Keep(ctx) })
	if every := p.config.Audit.Every; every > 0 {
		loops.Go(func() { p.auditor().Watch(ctx, p.stateDB, p.config.Name, every, p.health) })
	}
	if keep := p.config.State.Retention; keep > 0 {
		pruner := &retention.Pruner{Name: p.config.Name, State: p.stateDB, Ledger: p.ledger, Retention: keep, Health: p.health, Log: p.log}
		loops.Go(func() { pruner.Run(ctx) })
	}
	loops.Wait()
}

// watchColumns warns of a version or a soft-delete flag that is added to the table, which the next start would refuse.
func (p *pipeline) watchColumns(ctx context.Context) {
	for {
		p.health.Warn("unnamed columns", p.table.Unnamed())
		select {
		case <-beat.Next(probeEvery):
		case <-ctx.Done():
			return
		}
	}
}
