package operator

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/binlane/binlane/internal/payout/calendar"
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
	// Until, unless zero, is when a pause ends by itself.
	Until time.Time
	// Closed has the windows, which no order opens.
	Closed calendar.Calendar
}

// ErrPast refuses a pause that would be over before it began.
var ErrPast = errors.New("that time has passed")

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
	// Closed are the windows that are in force.
	Closed []calendar.Closed `json:"closed"`
}

// PauseState is the GateState after a pause.
type PauseState struct {
	GateState
	// Until is when the pause ends by itself, if it does.
	Until time.Time `json:"until,omitzero"`
	// InFlight counts the calls that may still be running.
	InFlight int `json:"in_flight"`
	// Others are recent transfers' destinations, if the order's is not among them. A pause of a misspelled one would hold nothing.
	Others []string `json:"recent_destinations,omitempty"`
}

// ResumeState is the GateState after a resume.
type ResumeState struct {
	GateState
	// WasKeptBack means that the order's gate was paused, or its breaker tripped.
	WasKeptBack bool `json:"was_kept_back"`
	// Backoffs counts the transfers whose backoff or Retry-After it has ended.
	Backoffs int `json:"backoffs_ended"`
}

// Resume ends a pause, resets the breaker, and ends the backoffs.
func (o Order) Resume(ctx context.Context) (ResumeState, error) {
	state, before, err := o.give(ctx, o.Ledger.Resume)
	if err != nil {
		return ResumeState{}, err
	}
	resumed := ResumeState{GateState: state, WasKeptBack: before.Paused || before.Breaker.Tripped()}
	resumed.Backoffs, err = o.Ledger.EndBackoffs(ctx, o.Destination, o.DryRun)
	resumed.Changed = resumed.WasKeptBack || resumed.Backoffs > 0
	return resumed, err
}

// checkUntil goes by the database's clock, as the pause will.
func (o Order) checkUntil(ctx context.Context) error {
	if o.Until.IsZero() {
		return nil
	}
	standing, err := o.Ledger.Standing(ctx)
	if err == nil && !o.Until.After(standing.Now) {
		return fmt.Errorf("%w: it is %s, and the state's server says that it is %s now",
			ErrPast, o.Until.Format(time.RFC3339), standing.Now.Format(time.RFC3339))
	}
	return err
}

// Pause stops claims. With wait, it returns once each call that was claimed has ended, or is past its deadline.
func (o Order) Pause(ctx context.Context, wait bool) (PauseState, error) {
	if err := o.checkUntil(ctx); err != nil {
		return PauseState{}, err
	}
	state, before, err := o.give(ctx, func(ctx context.Context, destination string, s ledger.Signature) (gate.Gate, error) {
		return o.Ledger.PauseUntil(ctx, destination, o.Until, s)
	})
	if err != nil {
		return PauseState{}, err
	}
	state.Changed = !before.Paused || !before.Until.Equal(o.Until)
	paused := PauseState{GateState: state, Until: o.Until}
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
		Closed: o.Closed.InForce(standing.Now),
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
