// Package gate decides whether a call that may be made has room now. It has no I/O and
// no clock. There is one gate for the whole pipeline and one for each destination, and a
// call passes both. The ledger stores them, so all instances go by the same.
//
// Invariants:
//   - No slot is offered past a limit, a pause or a stop.
//   - A tripped breaker lets one new call out at a time. Once three of those are in
//     doubt, it lets out no more until a doubt is settled.
//   - A free slot goes to the instance that runs the fewest calls and wants more. So a
//     lone instance gets all, and a busy one cannot keep another waiting.
package gate

import (
	"math"
	"slices"
	"time"
)

// Whole names the gate that every call passes. No destination is empty.
const Whole = ""

const (
	// Forever is the wait at a gate that only a person or a settled doubt opens.
	Forever = time.Duration(math.MaxInt64 / 2)

	// demandLife is how long slots are kept for an instance that has gone quiet.
	demandLife = time.Second
	// patience is when an instance that gets nothing wins a tie. Until then a slot stays
	// with its instance, since it idles while it changes hands.
	patience = 500 * time.Millisecond
)

// Limits hold across all of a pipeline's instances.
type Limits struct {
	MaxInFlight int
	// PerDestination is 0 for no limit.
	PerDestination int
	// Rate is in calls a second; 0 is no limit.
	Rate float64
}

// Gate is stored in its JSON form. The zero Gate is open.
type Gate struct {
	Paused  bool     `json:"paused,omitzero"`
	Breaker Breaker  `json:"breaker,omitzero"`
	Demands []Demand `json:"demands,omitempty"`
}

// Demand is that of an instance which has calls waiting for a slot.
type Demand struct {
	Instance uint64 `json:"instance"`
	Running  int    `json:"running"`
	Waiting  int    `json:"waiting"`
	// Since is when it was first turned away, unless it has had a slot since.
	Since time.Time `json:"since,omitzero"`
	Until time.Time `json:"until"`
}

// Opening is what a gate leaves to one instance.
type Opening struct {
	// Free counts the slots that the instance may take, once the wait is over.
	Free int
	// CallIn and RepeatIn are the waits for a new call and for a repeat.
	CallIn, RepeatIn time.Duration
	// Probing means that the breaker is tripped, so that each wait is for one call.
	Probing bool
}

// Opening returns the gate's waits. It knows nothing of slots. stopped means that the ledger has lost writes.
func (g *Gate) Opening(stopped bool, now time.Time) Opening {
	b := &g.Breaker
	switch {
	case g.Paused || stopped:
		return Opening{CallIn: Forever, RepeatIn: Forever}
	case !b.Tripped():
		return Opening{}
	case b.Spent():
		return Opening{CallIn: Forever, RepeatIn: max(b.RepeatAt.Sub(now), 0), Probing: true}
	}
	return Opening{CallIn: max(b.CallAt.Sub(now), 0), RepeatIn: max(b.RepeatAt.Sub(now), 0), Probing: true}
}

// Wait returns the wait for a new call or for a repeat.
func (o Opening) Wait(repeat bool) time.Duration {
	if repeat {
		return o.RepeatIn
	}
	return o.CallIn
}

// share deals the free slots out one by one, and returns how many go to the instance.
func (g *Gate) share(free int, instance uint64, running int, now time.Time) int {
	others := slices.DeleteFunc(slices.Clone(g.Demands), func(d Demand) bool { return d.Instance == instance || !d.Until.After(now) })
	since := now.Add(-patience)
	if mine := g.demandOf(instance); !mine.Since.IsZero() && mine.Since.Before(since) {
		since = mine.Since
	}
	share := 0
	for ; free > 0 && len(others) > 0; free-- {
		neediest := 0
		for i, d := range others {
			if d.Running < others[neediest].Running || d.Running == others[neediest].Running && d.waitsSince(now).Before(others[neediest].waitsSince(now)) {
				neediest = i
			}
		}
		d := &others[neediest]
		if d.Running > running+share || d.Running == running+share && !d.waitsSince(now).Before(since) {
			share++
			continue
		}
		d.Running++
		d.Waiting--
		if d.Waiting <= 0 {
			others = slices.Delete(others, neediest, neediest+1)
		}
	}
	return share + max(free, 0)
}

func (d Demand) waitsSince(now time.Time) time.Time {
	if d.Since.IsZero() {
		return now
	}
	return d.Since
}

func (g *Gate) demandOf(instance uint64) Demand {
	if i := slices.IndexFunc(g.Demands, func(d Demand) bool { return d.Instance == instance }); i >= 0 {
		return g.Demands[i]
	}
	return Demand{Instance: instance}
}

// demand replaces an instance's demand. It changes little from step to step, so that it is seldom stored.
func (g *Gate) demand(instance uint64, running, waiting int, served bool, now time.Time) {
	d := g.demandOf(instance)
	d.Running, d.Waiting = running, waiting
	if served {
		d.Since = time.Time{}
	} else if d.Since.IsZero() || !d.Until.After(now) {
		d.Since = now
	}
	if d.Until.Sub(now) < demandLife/2 {
		d.Until = now.Add(demandLife)
	}
	i := slices.IndexFunc(g.Demands, func(d Demand) bool { return d.Instance == instance })
	if i < 0 {
		g.Demands = append(g.Demands, d)
	} else {
		g.Demands[i] = d
	}
	g.Demands = slices.DeleteFunc(g.Demands, func(d Demand) bool { return d.Waiting <= 0 || !d.Until.After(now) })
}
