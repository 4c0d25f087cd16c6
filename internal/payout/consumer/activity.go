package consumer

import (
	"context"
	"sync"
	"time"

	"github.com/binlane/binlane/internal/platform/beat"
)

// idlePoll is how soon an idle consumer sees what other processes did to the ledger.
const idlePoll = time.Second

// activity slows the polls down while no lane has a head. The zero activity is busy.
type activity struct {
	mu sync.Mutex
	// stirred is nil while there is work, and is closed when work comes.
	stirred chan struct{}
}

func (a *activity) set(idle bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch {
	case idle && a.stirred == nil:
		a.stirred = make(chan struct{})
	case !idle && a.stirred != nil:
		close(a.stirred)
		a.stirred = nil
	}
}

// pace returns the period for a poll that has this one while there is work, and a
// channel that is closed if the period gets shorter.
func (a *activity) pace(period time.Duration) (time.Duration, <-chan struct{}) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.stirred != nil {
		period = idlePoll
	}
	return period, a.stirred
}

func (a *activity) idle() bool {
	_, stirred := a.pace(0)
	return stirred != nil
}

// poll waits for the next beat, or for work or wake to come. It reports whether ctx still lasts.
func (a *activity) poll(ctx context.Context, period time.Duration, wake signal) bool {
	period, stirred := a.pace(period)
	select {
	case <-beat.Next(period):
	case <-stirred:
	case <-wake:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
