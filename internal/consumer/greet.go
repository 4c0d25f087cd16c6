package consumer

import (
	"context"
	"errors"
	"time"

	"github.com/binlane/binlane/internal/connect"
)

const (
	tlsCheck = "executor_tls"
	// greetEvery is also the time that a greeting has.
	greetEvery = 3 * time.Second
)

// awaitWelcome keeps an instance whose TLS does not fit the executor's from being ready, and from
// taking partitions that others could serve. An executor that is only down does neither.
// It reports whether ctx still lasts.
func (c *Consumer) awaitWelcome(ctx context.Context) bool {
	for {
		var refusal error
		greeting, cancel := context.WithTimeout(ctx, greetEvery)
		for _, g := range c.Executor.Greet(greeting) {
			if refusal == nil && errors.Is(g.Err, connect.ErrSecurity) {
				refusal = g.Err
			}
		}
		cancel()
		if c.Health.Report(tlsCheck, refusal); refusal == nil {
			return ctx.Err() == nil
		}
		if !pause(ctx, greetEvery) {
			return false
		}
	}
}
