package consumer

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/payout/machine"
	"github.com/binlane/binlane/internal/platform/health"
)

// So many rows are read so often, which bounds what the watch costs the application's server.
const (
	finalBatch = 1024
	finalPoll  = 250 * time.Millisecond
)

const checkFinals health.Name = "final statuses"

// watchFinals goes round the calls that have no outcome yet, and looks for their rows in source.final.
// It writes nothing to the ledger until it finds one, since a service may take days.
func (c *Consumer) watchFinals(ctx context.Context) {
	var after uint64
	for c.Table.HasFinals() && poll(ctx, finalPoll, nil) {
		owner := c.owner.Load()
		if owner == nil {
			continue
		}
		next, err := c.findFinals(ctx, owner, after)
		if ctx.Err() == nil {
			c.Health.Warn(checkFinals, err)
		}
		after = next
	}
}

// findFinals returns the entry to go on after, which is 0 at the end of a round.
func (c *Consumer) findFinals(ctx context.Context, owner *ledger.Owner, after uint64) (next uint64, err error) {
	query, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	// The calls are read first, so that each status is from after its call's row check.
	calls, err := owner.Unsettled(query, after, finalBatch)
	if err != nil || len(calls) == 0 {
		return 0, err
	}
	if len(calls) == finalBatch {
		next = calls[len(calls)-1].Seq
	}
	ids := make([]string, len(calls))
	for i, call := range calls {
		ids[i] = call.Transfer
	}
	outcomes, err := c.Table.Finals(query, ids)
	if err != nil || len(outcomes) == 0 {
		return next, err
	}
	histories, err := c.Ledger.Histories(query, slices.Collect(maps.Keys(outcomes))...)
	if err != nil {
		return next, err
	}
	var facts []machine.Fact
	for _, call := range calls {
		history, final := histories[call.Transfer], attempt.Final{Call: call.Call, Outcome: outcomes[call.Transfer]}
		if e := history.Entry(call.Seq); e != nil && history.Heeds(e, final) {
			facts = append(facts, machine.Final{About: call.About, Final: final})
		}
	}
	if len(facts) == 0 {
		return next, nil
	}
	return next, c.record(ctx, facts...)
}
