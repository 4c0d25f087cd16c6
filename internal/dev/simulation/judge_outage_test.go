package simulation

import (
	"slices"
	"time"
)

// The breaker's figures, as the docs give them.
const tripAfter, probes = 5, 3

// outageCount is the judge's count of the transfers that one outage has put in doubt.
type outageCount struct {
	// doubts has their ids by destination, since each has a breaker of its own.
	doubts map[string][]string
	// allowance counts the settled doubts. Each pays for one more probe.
	allowance int
	// void means that answers were lost or held up, or that the breaker was reset.
	void           bool
	disturbedUntil time.Duration
}

func (j *judge) outageBegan() {
	j.doubts, j.allowance, j.void = map[string][]string{}, 0, j.w.clock < j.disturbedUntil
}

func (j *judge) disturbed(length time.Duration) {
	j.void, j.disturbedUntil = true, max(j.disturbedUntil, j.w.clock+length+timeout)
}

// answered begins the count again: a definite answer to a call from before the outage resets the breaker.
func (j *judge) answered(destination string) { delete(j.doubts, destination) }

func (j *judge) lostInOutage(c *call) {
	w, doubts := j.w, j.doubts[c.destination]
	if j.void || slices.Contains(doubts, c.transfer) {
		return
	}
	j.doubts[c.destination] = append(doubts, c.transfer)
	w.reach(reachedOutageBound, len(doubts) >= tripAfter+probes-1)
	if most := w.limits.MaxInFlight + tripAfter + probes + j.allowance; len(doubts) >= most {
		w.fail("one outage has put more than %d transfers in doubt", most)
	}
}
