package gate

import (
	"slices"
	"time"

	"github.com/binlane/binlane/internal/payout/calendar"
)

// WindowLead is how long before a window the last turn is taken. Its row can still be marked, and its call still arrive, before the window.
const WindowLead = 500 * time.Millisecond

// halts are the pauses and the windows. Unlike the rest of a room, they keep every call back, however few are running.
type halts struct {
	// pauses never come from a deal, whose board may be older than a pause.
	pauses Gates
	// closures has each gate that a window names, and Whole unless there is no window.
	closures map[string]*closure
}

// closure remembers a gate's next, since that is asked for at each turn.
type closure struct {
	windows calendar.Calendar
	calendar.Closure
	askedAt time.Time
}

func (h *halts) follow(windows calendar.Calendar) {
	h.closures = nil
	if len(windows) == 0 {
		return
	}
	h.closures = map[string]*closure{}
	for _, name := range append(windows.Destinations(), Whole) {
		h.closures[name] = &closure{windows: windows.For(name)}
	}
}

// Pause closes the gates that are paused, and opens the others.
func (h *halts) Pause(gates Gates) {
	h.pauses = Gates{}
	for name, g := range gates {
		if g.Paused {
			h.pauses[name] = g
		}
	}
}

// resumes returns when one gate's pause ends. That is no later than now if it has none.
func (h *halts) resumes(name string, now time.Time) time.Time {
	g := h.pauses[name]
	if g.Paused && g.Until.IsZero() {
		return now.Add(Forever)
	}
	return g.Until
}

// Paused reports whether an operator keeps a destination's calls back.
func (h *halts) Paused(destination string, now time.Time) bool {
	return h.resumes(destination, now).After(now) || h.resumes(Whole, now).After(now)
}

// Closure returns the one that a destination is in, or else its next.
func (h *halts) Closure(destination string, now time.Time) calendar.Closure {
	c := h.closures[destination]
	if c == nil {
		c = h.closures[Whole]
	}
	if c == nil || len(c.windows) == 0 {
		never := now.Add(Forever)
		return calendar.Closure{From: never, Until: never}
	}
	if !now.Before(c.Until) || now.Before(c.askedAt) {
		c.Closure, c.askedAt = c.windows.Next(now), now
	}
	return c.Closure
}

// Closed reports whether a destination is in a window, or will be within a lead.
func (h *halts) Closed(destination string, lead time.Duration, now time.Time) bool {
	return h.closures != nil && !now.Add(lead).Before(h.Closure(destination, now).From)
}

// Halted reports whether a pause or a window keeps a destination's turns back.
func (h *halts) Halted(destination string, now time.Time) bool {
	return h.Paused(destination, now) || h.Closed(destination, WindowLead, now)
}

// Reopens returns when what halts a destination now has ended.
func (h *halts) Reopens(destination string, now time.Time) time.Time {
	ends := []time.Time{now, h.resumes(destination, now), h.resumes(Whole, now)}
	if h.Closed(destination, WindowLead, now) {
		ends = append(ends, h.Closure(destination, now).Until)
	}
	return slices.MaxFunc(ends, time.Time.Compare)
}
