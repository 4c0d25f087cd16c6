package faults

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"
)

// patience is how long a run may make no progress. It has to outlast a busy
// machine's slowest restart, and binlane's longest pause between two tries.
const patience = 2 * time.Minute

// sleep ends early with ctx, which the caller's next step then notices.
func sleep(ctx context.Context, length time.Duration) {
	select {
	case <-time.After(length):
	case <-ctx.Done():
	}
}

func between(random *rand.Rand, least, most time.Duration) time.Duration {
	return least + time.Duration(random.Int64N(int64(most-least)))
}

// await asks until done is true or ctx ends.
func await(ctx context.Context, what string, every time.Duration, done func() bool) error {
	for !done() {
		if sleep(ctx, every); ctx.Err() != nil {
			return fmt.Errorf("waiting for %s: %w", what, context.Cause(ctx))
		}
	}
	return nil
}

// persist tries until it succeeds or ctx ends, as one does through an outage.
func persist(ctx context.Context, what string, try func() error) error {
	var last error
	if err := await(ctx, what, 250*time.Millisecond, func() bool { last = try(); return last == nil }); err != nil {
		return fmt.Errorf("%w; the last try: %w", err, last)
	}
	return nil
}

// whileProgress returns a context that ends once progress has stood still for limit.
func whileProgress(ctx context.Context, limit time.Duration, progress func() int) (context.Context, context.CancelCauseFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		for seen, since := progress(), time.Now(); ctx.Err() == nil; sleep(ctx, limit/100) {
			if now := progress(); now != seen {
				seen, since = now, time.Now()
			} else if time.Since(since) > limit {
				cancel(fmt.Errorf("no progress for %s", limit))
			}
		}
	}()
	return ctx, cancel
}
