package attempt

import (
	"slices"
	"time"

	"github.com/binlane/binlane/internal/payout/calendar"
)

// OpenWait returns how long e has waited since a time, outside the windows that kept it or its lane back.
func (e *Entry) OpenWait(closed calendar.Calendar, since, now time.Time) time.Duration {
	if len(closed) == 0 {
		return now.Sub(since)
	}
	return closed.For(append([]string{e.Destination}, e.WaitedFor...)...).OpenTime(since, now)
}

// pastMaxAge leaves out the time in windows, or a weekend would hold every transfer that had waited through it.
func (r *Rules) pastMaxAge(e *Entry, since, now time.Time) bool {
	return r.MaxAge > 0 && now.Sub(since) > r.MaxAge && e.OpenWait(r.Closed, since, now) > r.MaxAge
}

// Successor returns the WaitedFor of the entry that takes e's place at the head of its lane.
func (r *Rules) Successor(e *Entry) []string {
	if len(r.Closed) == 0 {
		return nil
	}
	if e.Destination == "" || slices.Contains(e.WaitedFor, e.Destination) {
		return e.WaitedFor
	}
	return append(slices.Clone(e.WaitedFor), e.Destination)
}

// trimWaitedFor keeps the destinations whose windows have added to e's wait, so that a busy lane does not hand one on for ever.
func (r *Rules) trimWaitedFor(e *Entry, now time.Time) {
	if len(e.WaitedFor) == 0 {
		return
	}
	open := r.Closed.For().OpenTime(e.Move.At, now)
	e.WaitedFor = slices.DeleteFunc(slices.Clone(e.WaitedFor), func(destination string) bool {
		return r.Closed.For(destination).OpenTime(e.Move.At, now) == open
	})
}
