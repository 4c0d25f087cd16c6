package consumer

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/calendar"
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
	var closed []calendar.Closed
	for ; ctx.Err() == nil; poll(ctx, watchEvery, c.changed) {
		c.respell()
		query, cancel := context.WithTimeout(ctx, queryTimeout)
		if standing, err := c.Ledger.Standing(query); err == nil {
			c.reportStanding(standing)
			c.reportDestinations(standing.Destinations)
			closed = c.logWindows(closed, standing.Now)
		}
		if owner := c.owner.Load(); owner == nil {
			c.Health.Warn(diagnosis.CheckHeld, nil)
		} else if held, err := owner.Chores(query, attempt.ChoreDecide, mostCounted); err == nil {
			c.Health.Warn(diagnosis.CheckHeld, when(len(held) > 0, diagnosis.Held(len(held), mostCounted)))
		}
		cancel()
	}
}

// logWindows returns those that are in force. They are no warning, so only a change is logged, and without the destinations.
func (c *Consumer) logWindows(was []calendar.Closed, now time.Time) []calendar.Closed {
	closed := c.CurrentLimits().Closed.InForce(now)
	for _, one := range closed {
		if !slices.Contains(was, one) {
			c.Log.Info().Bool("all", one.Destination == gate.Whole).Time("until", one.Until).Msg("calls wait in a window of executor.closed")
		}
	}
	if len(closed) == 0 && len(was) > 0 {
		c.Log.Info().Msg("no window of executor.closed is in force any more")
	}
	return closed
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
