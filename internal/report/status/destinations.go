package status

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/binlane/binlane/internal/payout/gate"
)

const (
	// mostDestinations is how many a report has rows for.
	mostDestinations = 50
	// tableTimeout keeps a slow table from holding a report up.
	tableTimeout = time.Second
)

// DestinationState says whether calls go to a destination.
type DestinationState string

// The states.
const (
	DestinationOpen   DestinationState = "open"
	DestinationPaused DestinationState = "paused"
	// DestinationClosed is in a window.
	DestinationClosed DestinationState = "closed"
	// DestinationTripped gets only probes.
	DestinationTripped DestinationState = "tripped"
)

// Destinations are those that have transfers, have had calls lately, or are named by a pause, a breaker or a window.
type Destinations struct {
	// Count is how many were found. If Rows cannot have all, it has those that are not open, and then the busiest.
	Count int           `json:"count"`
	Rows  []Destination `json:"rows"`
	// Unassigned counts the part of the backlog whose destinations are not known.
	Unassigned int64 `json:"unassigned"`
}

// Destination is how one stands, in all instances.
type Destination struct {
	Name string `json:"name"`
	// State includes what keeps all destinations' calls back.
	State DestinationState `json:"state"`
	// Until is when a pause or a window ends by itself.
	Until time.Time `json:"until,omitzero"`
	// Backlog counts its transfers that have not ended. It is nil in place of a 0 that is not Complete.
	Backlog *int64 `json:"backlog"`
	// Complete is false if more may wait for it than was counted.
	Complete bool `json:"complete"`
	InFlight int  `json:"in_flight"`
	// CallSeconds is the mean time of its latest calls. It and SlowestCallSeconds are nil if there were none.
	CallSeconds        *float64 `json:"call_seconds"`
	SlowestCallSeconds *float64 `json:"slowest_call_seconds"`
}

// ownState is what keeps calls back at a gate. A window for all counts at each, since it may adjoin the destination's own.
func (f *facts) ownState(name string) (state DestinationState, until time.Time) {
	g := f.standing.Destinations[name]
	if name == gate.Whole {
		g = f.standing.Whole
	}
	reopens, closed := f.Closed.For(name).ClosedUntil(f.standing.Now)
	switch {
	case g.Paused:
		return DestinationPaused, g.Until
	case closed:
		return DestinationClosed, reopens
	case g.Breaker.Tripped():
		return DestinationTripped, time.Time{}
	}
	return DestinationOpen, time.Time{}
}

// stateOf is what keeps a destination's calls back, at either of their gates.
func (f *facts) stateOf(name string) (state DestinationState, until time.Time) {
	state, until = f.ownState(name)
	whole, wholeUntil := f.ownState(gate.Whole)
	outlasts := whole == DestinationPaused && (wholeUntil.IsZero() || state == DestinationTripped || !until.IsZero() && wholeUntil.After(until))
	if state == DestinationOpen || outlasts {
		return whole, wholeUntil
	}
	return state, until
}

// assign asks the table for the destinations that the ledger does not know yet. What it is not told stays unassigned.
func (r *Reader) assign(ctx context.Context, f *facts) {
	if r.DestinationsOf == nil || len(f.spread.Unchecked) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, tableTimeout)
	defer cancel()
	found, _ := r.DestinationsOf(ctx, slices.Compact(slices.Sorted(slices.Values(f.spread.Unchecked)))) // the check of the source says what is wrong
	for _, id := range f.spread.Unchecked {
		if destination := found[id]; destination != gate.Whole {
			f.spread.Entries[destination]++
		}
	}
}

func (f *facts) destinations(b *Backlog) *Destinations {
	if !f.HasDestinations {
		return nil
	}
	times := f.heartbeats.callTimes()
	names := slices.Concat(slices.Collect(maps.Keys(f.spread.Entries)), slices.Collect(maps.Keys(f.standing.Destinations)),
		slices.Collect(maps.Keys(times)), f.Closed.Destinations())
	slices.Sort(names)
	names = slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == gate.Whole })

	all := &Destinations{Count: len(names), Rows: []Destination{}, Unassigned: b.Total}
	for _, entries := range f.spread.Entries {
		all.Unassigned = max(0, all.Unassigned-entries)
	}
	shut := map[string]int{}
	for _, name := range names {
		if state, _ := f.ownState(name); state != DestinationOpen {
			shut[name] = 1
		}
	}
	slices.SortStableFunc(names, func(x, y string) int {
		return cmp.Or(cmp.Compare(shut[y], shut[x]), cmp.Compare(f.spread.Entries[y], f.spread.Entries[x]), cmp.Compare(times[y].Calls, times[x].Calls))
	})
	names = names[:min(len(names), mostDestinations)]
	// The rows that are shown keep their places while their figures change.
	slices.SortFunc(names, func(x, y string) int { return cmp.Or(cmp.Compare(shut[y], shut[x]), cmp.Compare(x, y)) })
	for _, name := range names {
		d := Destination{Name: name, Complete: b.Complete && all.Unassigned == 0, InFlight: f.spread.InFlight[name]}
		d.State, d.Until = f.stateOf(name)
		d.Until = d.Until.UTC()
		if entries := f.spread.Entries[name]; entries > 0 || d.Complete {
			d.Backlog = &entries
		}
		if t := times[name]; t.Calls > 0 {
			d.CallSeconds, d.SlowestCallSeconds = seconds(t.Sum/time.Duration(t.Calls)), seconds(t.Longest)
		}
		all.Rows = append(all.Rows, d)
	}
	return all
}
