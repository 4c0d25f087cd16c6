package operator

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/payout/ledger"
)

const (
	inFlightPoll = 50 * time.Millisecond
	// namedDestinations is how many recent ones a pause offers in place of one that may be misspelled.
	namedDestinations = 10
)

// Order pauses or resumes the calls to one destination, or all.
type Order struct {
	Ledger *ledger.Ledger
	ledger.Signature
	// Destination is as source.Row has it, or gate.Whole.
	Destination string
	DryRun      bool
}

// GateState is what keeps calls back after an order.
type GateState struct {
	Destination string `json:"destination,omitempty"`
	// Changed is false if the order found nothing to do.
	Changed bool `json:"changed"`
	DryRun  bool `json:"dry_run"`

	Paused              bool     `json:"paused"`
	Failing             bool     `json:"failing"`
	Stopped             bool     `json:"stopped"`
	PausedDestinations  []string `json:"paused_destinations"`
	FailingDestinations []string `json:"failing_destinations"`
}

// PauseState is the GateState after a pause.
type PauseState struct {
	GateState
	// InFlight counts the calls that may still be running.
	InFlight int `json:"in_flight"`
	// Others are recent transfers' destinations, if the order's is not among them. A pause of a misspelled one would hold nothing.
	Others []string `json:"recent_destinations,omitempty"`
}

// Resume ends a pause, and resets the breaker.
func (o Order) Resume(ctx context.Context) (GateState, error) {
	state, before, err := o.give(ctx, o.Ledger.Resume)
	state.Changed = before.Paused || before.Breaker.Tripped()
	return state, err
}

// Pause stops claims. With wait, it returns once each call that was claimed has ended, or is past its deadline.
func (o Order) Pause(ctx context.Context, wait bool) (PauseState, error) {
	state, before, err := o.give(ctx, o.Ledger.Pause)
	if err != nil {
		return PauseState{}, err
	}
	state.Changed = !before.Paused
	paused := PauseState{GateState: state}
	if o.Destination != gate.Whole {
		recent, err := o.Ledger.RecentDestinations(ctx)
		if err != nil {
			return paused, err
		}
		if !slices.Contains(recent, o.Destination) {
			paused.Others = recent[:min(len(recent), namedDestinations)]
		}
	}
	for {
		paused.InFlight, err = o.Ledger.InFlight(ctx, o.Destination)
		if err != nil || paused.InFlight == 0 || !wait || o.DryRun {
			return paused, err
		}
		time.Sleep(inFlightPoll)
	}
}

// give makes the change unless this is a dry run. It also returns the order's gate as it was before.
func (o Order) give(ctx context.Context, change func(context.Context, string, ledger.Signature) (gate.Gate, error)) (state GateState, before gate.Gate, err error) {
	if !o.DryRun {
		if before, err = change(ctx, o.Destination, o.Signature); err != nil {
			return state, before, err
		}
	}
	standing, err := o.Ledger.Standing(ctx)
	if err != nil {
		return state, before, err
	}
	gates := standing.Destinations
	state = GateState{
		Destination: o.Destination, DryRun: o.DryRun, PausedDestinations: []string{}, FailingDestinations: []string{},
		Paused: standing.Whole.Paused, Failing: standing.Whole.Breaker.Tripped(), Stopped: standing.Stopped,
	}
	for _, name := range slices.Sorted(maps.Keys(gates)) {
		if gates[name].Paused {
			state.PausedDestinations = append(state.PausedDestinations, name)
		} else if gates[name].Breaker.Tripped() {
			state.FailingDestinations = append(state.FailingDestinations, name)
		}
	}
	switch {
	case o.DryRun && o.Destination == gate.Whole:
		before = standing.Whole
	case o.DryRun:
		before = gates[o.Destination]
	}
	return state, before, nil
}
