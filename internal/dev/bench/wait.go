package bench

import (
	"context"
	"fmt"
	"time"
)

const (
	// patience is how long a contender may make no progress.
	patience  = time.Minute
	pollEvery = 50 * time.Millisecond
	logTail   = 4000
)

// A process is a running contender.
type process interface {
	PID() int
	PeakMemory() (int, error)
	Log() string
	Done() <-chan struct{}
	Stop() error
	Kill()
}

func pids(processes []process) []int {
	ids := make([]int, len(processes))
	for i, p := range processes {
		ids[i] = p.PID()
	}
	return ids
}

func (r *rig) killOnClose(p process) { r.onClose(func() error { p.Kill(); return nil }) }

func sleep(ctx context.Context, length time.Duration) error {
	select {
	case <-time.After(length):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// awaitCount polls until count has reached want. It fails if that stands still, or a worker exits.
func awaitCount(ctx context.Context, want int, count func() (int, error), workers ...process) error {
	for seen, since := 0, time.Now(); ; {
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
				return explain(fmt.Sprintf("it exited at %d of %d", seen, want), worker)
			default:
			}
		}
		if time.Since(since) > patience {
			return explain(fmt.Sprintf("it stood at %d of %d for %s", seen, want, patience), workers[0])
		}
		if err := sleep(ctx, pollEvery); err != nil {
			return err
		}
	}
}

// awaitTrue is awaitCount for a condition.
func awaitTrue(ctx context.Context, done func() bool, workers ...process) error {
	return awaitCount(ctx, 1, func() (int, error) {
		if done() {
			return 1, nil
		}
		return 0, nil
	}, workers...)
}

func explain(problem string, worker process) error {
	log := worker.Log()
	return fmt.Errorf("%s; its log ends:\n%s", problem, log[max(0, len(log)-logTail):])
}
