// Package gate decides whether a call that may be made has room now. It has no I/O and
// no clock. There is one gate for the whole pipeline and one for each destination, and a
// call passes both. The instances share a Board, and each has a Room of its own.
//
// Invariants:
//   - A room offers no slot past its lease, and a lease grows only by what no other lease and no running call has.
//   - A room stops using what it gives up before the board hears of that.
//   - While the holders' limits differ, each keeps to the strictest that it has heard of.
//   - The rate's ticks lie on one grid for all instances, and each tick is in one lease.
//   - A tripped breaker lets one new call out at a time, from one instance. Once three of those are in
//     doubt, it lets out no more until a doubt is settled.
//   - Slots go to the instances that want them, in equal parts. So a lone instance gets all, and a busy one
//     cannot keep another waiting.
package gate

import (
	"maps"
	"math"
	"slices"
	"time"
)

// Whole names the gate that every call passes. No destination is empty.
const Whole = ""

// Forever is the wait for what only a person, a call's end or a deal brings.
const Forever = time.Duration(math.MaxInt64 / 2)

// mostWatched bounds the gates that a board keeps for failures which have tripped nothing yet.
const mostWatched = 256

// Gate is stored in its JSON form. The zero Gate is open.
type Gate struct {
	Paused bool `json:"paused,omitzero"`
	// Until, unless zero, is when the pause ends by itself. It is a time of the day, so no step of the clock moves it.
	Until   time.Time `json:"until,omitzero"`
	Breaker Breaker   `json:"breaker,omitzero"`
	// Prober is the one holder whose calls a tripped breaker lets through, or 0.
	Prober Holder `json:"prober,omitzero"`
}

// Gates has those that are not the zero Gate, by name.
type Gates map[string]Gate

// Board is what a pipeline's instances share. It is stored in its JSON form.
type Board struct {
	Gates Gates `json:"gates,omitempty"`
	// Leases are in order of their holders.
	Leases []Lease `json:"leases,omitempty"`
}

// Clone returns a board that shares nothing which a change to it would touch.
func (b Board) Clone() Board { return Board{maps.Clone(b.Gates), slices.Clone(b.Leases)} }

// Set replaces a gate.
func (g *Gates) Set(name string, to Gate) {
	if !to.Breaker.Tripped() {
		to.Prober = 0
	}
	_, known := (*g)[name]
	switch {
	case to == Gate{}:
		delete(*g, name)
		return
	case *g == nil:
		*g = Gates{}
	case !known && len(*g) >= mostWatched:
		maps.DeleteFunc(*g, func(name string, other Gate) bool { return name != Whole && !other.Paused && !other.Breaker.Tripped() })
	}
	(*g)[name] = to
}

// Expire ends the pauses whose time has come.
func (g *Gates) Expire(now time.Time) {
	for name, gate := range *g {
		if !gate.Until.IsZero() && !gate.Until.After(now) {
			gate.Paused, gate.Until = false, time.Time{}
			g.Set(name, gate)
		}
	}
}

// Of returns the gates that a call to the destination passes, its own first.
func Of(destination string) []string {
	if destination == Whole {
		return []string{Whole}
	}
	return []string{destination, Whole}
}
