package consumer

import (
	"context"
	"fmt"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/diagnosis"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/platform/health"
)

const (
	watchEvery  = time.Second
	mostCounted = 1000
)

// watch keeps warnings up while calls are kept back. The line that announced one may have been lost in a crash.
// The lanes check reports a ledger that fails.
func (c *Consumer) watch(ctx context.Context) {
	for ; ctx.Err() == nil; poll(ctx, watchEvery, c.changed) {
		c.respell()
		query, cancel := context.WithTimeout(ctx, queryTimeout)
		if standing, err := c.Ledger.Standing(query); err == nil {
			c.reportStanding(standing)
			c.reportDestinations(standing.Destinations)
		}
		if owner := c.owner.Load(); owner == nil {
			c.Health.Warn(diagnosis.CheckHeld, nil)
		} else if held, err := owner.Chores(query, attempt.ChoreDecide, mostCounted); err == nil {
			c.Health.Warn(diagnosis.CheckHeld, when(len(held) > 0, diagnosis.Held(len(held), mostCounted)))
		}
		cancel()
	}
}

// reportDestinations names none, since they are row values.
func (c *Consumer) reportDestinations(gates gate.Gates) {
	var paused, tripped, spent int
	for _, g := range gates {
		switch {
		case g.Paused:
			paused++
		case g.Breaker.Spent():
			spent++
		case g.Breaker.Tripped():
			tripped++
		}
	}
	c.warnOf(diagnosis.CheckPausedDestinations, paused, diagnosis.Paused(gate.Whole))
	c.warnOf(diagnosis.CheckFailingDestinations, tripped, diagnosis.Probing(gate.Whole))
	c.warnOf(diagnosis.CheckSilentDestinations, spent, diagnosis.ProbesInDoubt(gate.Whole))
}

func (c *Consumer) warnOf(check health.Name, destinations int, like *diagnosis.Condition) {
	err := fmt.Errorf("destinations whose %s: %d; binlane resume --dry-run names them", like.Detail, destinations)
	c.Health.Warn(check, when(destinations > 0, err))
}

func (c *Consumer) reportStanding(s ledger.Standing) {
	c.Health.Report(diagnosis.CheckLedger, when(s.Stopped, diagnosis.LedgerStopped()))
	c.Health.Warn(diagnosis.CheckPaused, when(s.Whole.Paused, diagnosis.PausedUntil(gate.Whole, s.Whole.Until)))
	c.Health.Warn(diagnosis.CheckBreaker, when(s.Whole.Breaker.Tripped(), diagnosis.Probing(gate.Whole)))
	c.Health.Warn(diagnosis.CheckProbes, when(s.Whole.Breaker.Spent(), diagnosis.ProbesInDoubt(gate.Whole)))
}

func when(holds bool, err error) error {
	if !holds {
		return nil
	}
	return err
}
