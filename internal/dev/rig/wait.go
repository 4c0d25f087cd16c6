package rig

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/binlane/binlane/internal/dev/stack/sidecar"
)

const (
	// Patience is how long there may be no progress. It has to outlast a busy
	// machine's slowest restart, and binlane's longest pause between two tries.
	Patience = 2 * time.Minute
	// PollEvery is the time between two counts.
	PollEvery = 50 * time.Millisecond

	logTail = 4000
)

// A Process is a running binlane, or a peer of it.
type Process interface {
	PID() int
	PeakMemory() (int, error)
	Log() string
	Done() <-chan struct{}
	Stop() error
	Kill()
}

// LogTail returns the end of a process's log.
func LogTail(p Process) string {
	log := p.Log()
	return log[max(0, len(log)-logTail):]
}

// Sleep fails if ctx ends first.
func Sleep(ctx context.Context, length time.Duration) error {
	select {
	case <-time.After(length):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Await asks until done is true or ctx ends. what completes "waiting for".
func Await(ctx context.Context, what string, every time.Duration, done func() bool) error {
	for !done() {
		if err := Sleep(ctx, every); err != nil {
			return fmt.Errorf("waiting for %s: %w", what, err)
		}
	}
	return nil
}

// Persist tries until it succeeds or ctx ends, as one does through an outage.
func Persist(ctx context.Context, what string, try func() error) error {
	var last error
	err := Await(ctx, what, 250*time.Millisecond, func() bool {
		last = try()
		return last == nil
	})
	if err != nil {
		return fmt.Errorf("%w; the last try: %w", err, last)
	}
	return nil
}

// WhileProgress returns a context that ends once progress has stood still for limit.
func WhileProgress(ctx context.Context, limit time.Duration, progress func() int) (context.Context, context.CancelCauseFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		seen, since := progress(), time.Now()
		for Sleep(ctx, limit/100) == nil {
			if now := progress(); now != seen {
				seen, since = now, time.Now()
			} else if time.Since(since) > limit {
				cancel(fmt.Errorf("no progress for %s", limit))
			}
		}
	}()
	return ctx, cancel
}

// AwaitCount polls until count has reached want. It fails if that stands still, or if a worker exits.
func AwaitCount(ctx context.Context, want int, count func() (int, error), workers ...Process) error {
	seen, since := 0, time.Now()
	for {
		now, err := count()
		if err != nil || now >= want {
			return err
		}
		if now != seen {
			seen, since = now, time.Now()
		}
		for _, worker := range workers {
			select {
			case <-worker.Done():
				return Explain(fmt.Sprintf("a process exited at %d of %d", seen, want), worker)
			default:
			}
		}
		if time.Since(since) > Patience {
			return Explain(fmt.Sprintf("the count stood at %d of %d for %s", seen, want, Patience), workers...)
		}
		if err := Sleep(ctx, PollEvery); err != nil {
			return err
		}
	}
}

// AwaitTrue is AwaitCount for a condition.
func AwaitTrue(ctx context.Context, done func() bool, workers ...Process) error {
	return AwaitCount(ctx, 1, func() (int, error) {
		if done() {
			return 1, nil
		}
		return 0, nil
	}, workers...)
}

// AwaitReady returns once the process is ready, and fails if that takes longer than [Patience].
func AwaitReady(ctx context.Context, p *sidecar.Process) error {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	return p.AwaitReady(ctx)
}

// Explain returns an error with the end of each process's log.
func Explain(problem string, processes ...Process) error {
	for _, p := range processes {
		problem += fmt.Sprintf("\nthe log of process %d ends:\n%s", p.PID(), LogTail(p))
	}
	return errors.New(problem)
}
