// Package calendar says when the windows of executor.closed are in force. It has no I/O and no clock.
//
// Invariants:
//   - A window is in force exactly while the clocks of its zone show a time in it. So the part that falls
//     into the hour which daylight saving skips does not happen, and the part in a repeated hour happens twice.
//   - Windows that overlap or adjoin are one closure.
package calendar

import (
	"fmt"
	"slices"
	"time"
)

const (
	day  = 24 * time.Hour
	week = 7 * day
	// horizon is how far ahead a closure's beginning or end is looked for. Each comes round in it, even if daylight saving skips it once.
	horizon = 2*week + day
)

// Window is a time of the day or of the week in which no call begins.
type Window struct {
	// Destination is "" for all.
	Destination string
	// From and Until are times of the day. Unless Until is the greater, it is on the next day.
	From, Until time.Duration
	// Days are those on which it begins. With none, it begins on each.
	Days []time.Weekday
	Zone *time.Location
}

func (w Window) beginsOn(weekday time.Weekday) bool {
	return len(w.Days) == 0 || slices.Contains(w.Days, weekday)
}

// at reports whether the window is in force, and returns a later time before which that does not change.
func (w Window) at(now time.Time) (inForce bool, through time.Time) {
	local := now.In(w.Zone)
	hour, minute, second := local.Clock()
	shown := time.Duration(hour)*time.Hour + time.Duration(minute)*time.Minute + time.Duration(second)*time.Second + time.Duration(local.Nanosecond())
	today, yesterday := local.Weekday(), (local.Weekday()+6)%7
	overnight := w.Until <= w.From
	next := day
	switch {
	case overnight && shown < w.Until && w.beginsOn(yesterday):
		inForce, next = true, w.Until
	case !w.beginsOn(today):
	case shown < w.From:
		next = w.From
	case overnight:
		inForce = true
	case shown < w.Until:
		inForce, next = true, w.Until
	}
	through = now.Add(next - shown)
	// On the last day of a leap year, ZoneBounds may give an end that has passed.
	if _, change := local.ZoneBounds(); change.After(now) && change.Before(through) {
		through = change.In(now.Location())
	}
	return inForce, through
}

// Calendar is a pipeline's windows. The zero Calendar is always open.
type Calendar []Window

// For returns the windows that close any of the destinations, which includes those that close all.
func (c Calendar) For(destinations ...string) (windows Calendar) {
	for _, w := range c {
		if w.Destination == "" || slices.Contains(destinations, w.Destination) {
			windows = append(windows, w)
		}
	}
	return windows
}

// Destinations returns each that a window names, in order. It has "" first if one closes all.
func (c Calendar) Destinations() []string {
	names := make([]string, len(c))
	for i, w := range c {
		names[i] = w.Destination
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// at reports whether any window is in force, and returns a later time before which that does not change.
func (c Calendar) at(now time.Time) (closed bool, through time.Time) {
	closedThrough, openThrough := now, now.Add(horizon)
	for _, w := range c {
		inForce, until := w.at(now)
		if inForce && until.After(closedThrough) {
			closedThrough = until
		}
		if !inForce && until.Before(openThrough) {
			openThrough = until
		}
	}
	if closedThrough.After(now) {
		return true, closedThrough
	}
	return false, openThrough
}

// first returns the first time from now on at which the calendar is closed, or open. It looks no further than the horizon.
func (c Calendar) first(closed bool, now time.Time) time.Time {
	for end := now.Add(horizon); now.Before(end); {
		is, through := c.at(now)
		if is == closed {
			break
		}
		now = through
	}
	return now
}

// Closure is a time in which some window is in force throughout. It includes From, and not Until.
type Closure struct{ From, Until time.Time }

// Next returns what is left of the closure that is in force, or else the next one. Without windows, that is empty and far off.
func (c Calendar) Next(now time.Time) Closure {
	from := c.first(true, now)
	return Closure{from, c.first(false, from)}
}

// ClosedUntil returns the end of the closure that is in force, if one is.
func (c Calendar) ClosedUntil(now time.Time) (until time.Time, closed bool) {
	if until = c.first(false, now); until.After(now) {
		return until, true
	}
	return time.Time{}, false
}

// Closed is a destination that is in a window. Its JSON form is documented.
type Closed struct {
	// Destination is "" for all.
	Destination string    `json:"destination,omitempty"`
	Until       time.Time `json:"until"`
}

// InForce returns what is closed now. While all are, it names a destination only if that stays closed for longer.
func (c Calendar) InForce(now time.Time) []Closed {
	all, _ := c.For().ClosedUntil(now)
	inForce := []Closed{}
	for _, destination := range c.Destinations() {
		if until, closed := c.For(destination).ClosedUntil(now); closed && (destination == "" || until.After(all)) {
			inForce = append(inForce, Closed{destination, until.UTC()})
		}
	}
	return inForce
}

// OpenTime returns for how long no window was in force between two times.
func (c Calendar) OpenTime(from, to time.Time) (open time.Duration) {
	for from.Before(to) {
		closed, through := c.at(from)
		if !closed {
			open += min(through.Sub(from), to.Sub(from))
		}
		from = through
	}
	return open
}

// NeverOpen returns a destination that is closed for weeks on end in the year from now, if there is one.
// Windows of two zones may leave a gap in one season only.
func (c Calendar) NeverOpen(now time.Time) (destination string, found bool) {
	for _, destination := range c.Destinations() {
		windows := c.For(destination)
		for at := now; at.Before(now.AddDate(1, 0, 0)); at = at.Add(week) {
			if windows.first(false, at).Sub(at) >= horizon {
				return destination, true
			}
		}
	}
	return "", false
}

// Spelled returns the calendar with each destination as spell gives it.
func (c Calendar) Spelled(spell func(typed string) (string, error)) (Calendar, error) {
	spelled := slices.Clone(c)
	for i, w := range c {
		if w.Destination == "" {
			continue
		}
		destination, err := spell(w.Destination)
		if err != nil {
			return nil, fmt.Errorf("executor.closed[%d].destination: %w", i, err)
		}
		spelled[i].Destination = destination
	}
	return spelled, nil
}
