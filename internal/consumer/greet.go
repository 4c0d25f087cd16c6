package consumer

import (
	"context"
	"errors"
	"time"

	"github.com/binlane/binlane/internal/connect"
)

const (
	executorCheck = "executor"
	// greetEvery is also the time that a greeting has.
	greetEvery = 3 * time.Second
)

// awaitWelcome keeps an instance whose TLS does not fit the executor's from being ready, and from
// taking partitions that others could serve. An executor that is only down does neither.
// It reports whether ctx still lasts.
func (c *Consumer) awaitWelcome(ctx context.Context) bool {
	for {
		greeting, cancel := context.WithTimeout(ctx, greetEvery)
		greetings := c.Executor.Greet(greeting)
		cancel()
		if call := greetings[0]; errors.Is(call.Err, connect.ErrSecurity) {
			if c.Health.Report(executorCheck, call.Err); !pause(ctx, greetEvery) {
				return false
			}
			continue
		}
		c.Health.Report(executorCheck, nil)
		for _, lookup := range greetings[1:] {
			if errors.Is(lookup.Err, connect.ErrSecurity) {
				c.Log.Error().Msg("calls go on, but lookups cannot: " + lookup.Err.Error())
			}
		}
		return ctx.Err() == nil
	}
}
