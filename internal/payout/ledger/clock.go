package ledger

import (
	"context"
	"sync"
	"time"
)

// Waits are stored on a steady clock: the server's, plus the pipeline's skew. A process sees a step of the server's
// clock against its own monotonic one, and takes it out of the skew. So no step lengthens or shortens a wait.

// leastStep is the least change of the server's clock that is not taken for drift.
const leastStep = 500 * time.Millisecond

var processStart = time.Now()

// clock is the server's, as this process's monotonic one continues it. It is for one skew, and never steps.
type clock struct {
	skew time.Duration

	mu sync.Mutex
	// At processStart, the server's clock stood between early and late.
	early, late time.Time
}

func (c *clock) now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.early.Add(c.late.Sub(c.early)/2 + time.Since(processStart)).Truncate(time.Microsecond)
}

// follow takes a later reading, unless that shows a step, which it returns.
func (c *clock) follow(reading *clock) (step time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	apart := max(reading.early.Sub(c.late), c.early.Sub(reading.late))
	if apart >= leastStep {
		return (reading.early.Sub(c.early) + reading.late.Sub(c.late)) / 2
	}
	if apart > 0 || reading.late.Sub(reading.early) < c.late.Sub(c.early) {
		c.early, c.late = reading.early, reading.late
	}
	return 0
}

// Skew grows by each step back of the server's clock that a process notices.
func (l *Ledger) Skew(ctx context.Context) (time.Duration, error) {
	h, err := l.header(ctx)
	return h.skew, err
}

// look reads the header, and returns the clock that goes with it. A change of the skew deposes all owners, since their times are then wrong.
func (l *Ledger) look(ctx context.Context) (header, *clock, error) {
	l.looking.Lock()
	defer l.looking.Unlock()
	asked := time.Since(processStart)
	h, err := l.header(ctx)
	if err != nil {
		return h, nil, err
	}
	if h.readOnly {
		return h, nil, errReadOnly
	}
	reading := &clock{skew: h.skew, early: h.now.Add(-time.Since(processStart)), late: h.now.Add(-asked)}
	if l.clock == nil || l.clock.skew != h.skew {
		l.clock = reading
	}
	skew := h.skew - l.clock.follow(reading).Truncate(time.Microsecond)
	// No process may have lived through a step back. Then the latest step shows it.
	if behind := h.steadyAt.Sub(h.now.Add(skew)); behind >= leastStep {
		skew += behind
	}
	if skew == h.skew {
		return h, l.clock, nil
	}
	err = l.edit(ctx, editing{}, func(e *edit) error {
		if e.skew == h.skew { // or another process has seen the step first
			e.board.Gates.Shift(e.skew - skew)
			e.skew, e.deposed = skew, e.holders()
		}
		reading.skew = e.skew
		return nil
	})
	if err != nil {
		return h, nil, err
	}
	l.clock = reading
	return h, l.clock, nil
}
