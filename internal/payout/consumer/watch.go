package consumer

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/payout/ledger"
)

const (
	watchEvery  = time.Second
	mostCounted = 1000
)

const stopped = "the ledger has lost writes, as after a restore or a failover, or its recovery has not ended, so all calls are stopped: " +
	"run binlane recover --since TIME, with the time of the backup"

// watch keeps warnings up while calls are kept back. The line that announced one may have been lost in a crash.
// The lanes check reports a ledger that fails.
func (c *Consumer) watch(ctx context.Context, owned *ownership) {
	for c.activity.poll(ctx, watchEvery, nil) {
		query, cancel := context.WithTimeout(ctx, queryTimeout)
		if c.activity.idle() {
			c.Health.Warn("held", nil)
		} else if held, err := c.Ledger.Chores(query, attempt.ChoreDecide, owned.list(), mostCounted); err == nil {
			c.warnOf("held", len(held), "users that wait for an operator: %s; see binlane list --state in_doubt,held")
		}
		if gates, err := c.Ledger.Gates(query); err == nil {
			c.reportDestinations(gates)
		}
		cancel()
	}
}

// reportDestinations names none, since they are row values.
func (c *Consumer) reportDestinations(gates map[string]*gate.Gate) {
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
	c.warnOf("paused destinations", paused, "destinations that are paused: %s; binlane resume --dry-run names them")
	c.warnOf("failing destinations", tripped, "destinations whose calls keep failing, and get only probes: %s; binlane resume --dry-run names them")
	c.warnOf("silent destinations", spent, "destinations whose probes ended in doubt too, and get no new call until a doubt is settled: %s; binlane resume --dry-run names them")
}

func (c *Consumer) warnOf(check string, count int, format string) {
	switch count {
	case 0:
		c.Health.Warn(check, nil)
	case mostCounted:
		c.Health.Warn(check, fmt.Errorf(format, fmt.Sprint(count, " or more")))
	default:
		c.Health.Warn(check, fmt.Errorf(format, fmt.Sprint(count)))
	}
}

func (c *Consumer) reportStanding(s ledger.Standing) {
	when := func(is bool, text string) error {
		if !is {
			return nil
		}
		return errors.New(text)
	}
	b := &s.Whole.Breaker
	c.Health.Report("ledger", when(s.Stopped, stopped))
	c.Health.Warn("paused", when(s.Whole.Paused, "calls are paused until binlane resume"))
	c.Health.Warn("breaker", when(b.Tripped(), "the executor refuses all calls or answers none, so it gets only probes: look at it, and at executor.outcomes"))
	c.Health.Warn("probes", when(b.Spent(), "the probes ended in doubt too, so no new call is made until a doubt is settled: "+
		"once the executor is well, run binlane resolve or binlane resume"))
}
