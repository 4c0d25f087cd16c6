package consumer

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/binlane/binlane/internal/payout/calendar"
	"github.com/binlane/binlane/internal/payout/gate"
)

// reloads hands new limits to the loop.
type reloads struct {
	latest atomic.Pointer[gate.Limits]
	// mu guards typed, which is latest with its destinations as they were given.
	mu    sync.Mutex
	typed gate.Limits

	once sync.Once
	came signal
}

func (r *reloads) signal() signal {
	r.once.Do(func() { r.came = make(signal, 1) })
	return r.came
}

// Reload replaces Limits, with the windows, from the next step on. It is safe from any goroutine, before, during and after Run.
// It fails, and changes nothing, if a window names what cannot be a destination in the table.
func (c *Consumer) Reload(limits gate.Limits) error {
	c.reloads.mu.Lock()
	defer c.reloads.mu.Unlock()
	spelled, err := limits.Closed.Spelled(c.Table.Destination)
	if err == nil {
		c.reloads.typed = limits
		c.reloads.publish(spelled)
	}
	return err
}

// respell follows a change to the destination's column, such as of its collation. If that has lost a value, the windows stay.
func (c *Consumer) respell() {
	c.reloads.mu.Lock()
	defer c.reloads.mu.Unlock()
	spelled, err := c.reloads.typed.Closed.Spelled(c.Table.Destination)
	if err == nil && len(spelled) > 0 && !slices.Equal(spelled.Destinations(), c.CurrentLimits().Closed.Destinations()) {
		c.reloads.publish(spelled)
	}
}

func (r *reloads) publish(spelled calendar.Calendar) {
	limits := r.typed
	limits.Closed = spelled
	r.latest.Store(&limits)
	r.signal().send()
}

// CurrentLimits returns those of the latest Reload, or else Limits.
func (c *Consumer) CurrentLimits() gate.Limits {
	if limits := c.reloads.latest.Load(); limits != nil {
		return *limits
	}
	return c.Limits
}

// reload also tells the other instances at once, since the strictest limits hold for all.
func (l *loop) reload() {
	l.machine.Reload(l.CurrentLimits(), l.Now())
	l.surveyedAt = time.Time{}
}
