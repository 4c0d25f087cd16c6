package consumer

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/binlane/binlane/internal/payout/gate"
)

// reloads hands new limits to the loop.
type reloads struct {
	latest atomic.Pointer[gate.Limits]
	once   sync.Once
	came   signal
}

func (r *reloads) signal() signal {
	r.once.Do(func() { r.came = make(signal, 1) })
	return r.came
}

// Reload replaces Limits, with the windows, from the next step on. It is safe from any goroutine, before, during and after Run.
// It fails, and changes nothing, if a window names what cannot be a destination in the table.
func (c *Consumer) Reload(limits gate.Limits) (err error) {
	if limits.Closed, err = limits.Closed.Spelled(c.Table.Destination); err != nil {
		return err
	}
	c.reloads.latest.Store(&limits)
	c.reloads.signal().send()
	return nil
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
