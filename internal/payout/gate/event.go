package gate

import "time"

// Event is something that a destination's breakers have to know of.
type Event struct {
	Kind        EventKind
	Destination string
	At          time.Time
	Claim       uint64
	// Repeat and Deadline are those of a call that Began.
	Repeat   bool
	Deadline time.Time
	// For one that Failed, Doubt means that it may have moved money, and News that its transfer had not failed so before.
	Doubt, News bool
	Timeout     time.Duration
}

// EventKind says what has happened.
type EventKind int

// The kinds.
const (
	Began EventKind = iota
	// Ended is a call with a definite outcome, and Failed one without.
	Ended
	Failed
	// Settled means that a lookup or an operator has ended a doubt.
	Settled
)

// Apply tells the breakers of an event, and reports whether it changed any.
func (g *Gates) Apply(e Event) (changed bool) {
	for _, name := range Of(e.Destination) {
		was := (*g)[name]
		now := was
		switch e.Kind {
		case Began:
			now.Breaker.pass(e)
		case Ended:
			now.Breaker = Breaker{}
		case Failed:
			now.Breaker.fail(e)
			e.News = e.News && was.Breaker.Failures == 0 // to the whole, a destination that keeps failing is one failure
		case Settled:
			now.Breaker.settle(e.At)
		}
		if now != was {
			g.Set(name, now)
			changed = true
		}
	}
	return changed
}
