package trace

import (
	"fmt"
	"slices"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/diagnosis"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/payout/ledger"
)

// gates returns what lets no call out, and what only slows calls down. head is the lane's, or nil.
func (f *facts) gates(head *attempt.Entry) (blocked, slowed []Wait) {
	if f.way.Stopped {
		blocked = append(blocked, f.waitFor(CauseStopped, diagnosis.LedgerStopped()))
	}
	blocked = append(blocked, f.absent(diagnosis.RoleConsumer)...)
	windows := f.windows()
	blocked = append(blocked, windows...)
	for _, g := range f.way.Gates {
		c := diagnosis.OfGate(g.Name, g.Gate)
		switch {
		case len(windows) > 0 && !g.Gate.Paused: // neither a slot nor a probe is what it lacks
		case c == nil:
			slowed = append(slowed, f.room(g, head)...)
		case g.Gate.Paused:
			c.Detail = f.pause(g)
			blocked = append(blocked, f.waitFor(CausePaused, c))
		default:
			blocked = append(blocked, f.waitFor(CauseBreaker, c))
		}
	}
	return slices.Concat(blocked, f.faults(diagnosis.RoleConsumer)), slowed
}

func (f *facts) pause(g ledger.Passing) string {
	detail := diagnosis.Paused(g.Name).Detail
	if order := g.Pause; !order.At.IsZero() {
		detail += " since " + when(order.At, f.now) + ", " + signed(order.Signature)
	}
	if !g.Gate.Until.IsZero() {
		detail += ", and go on at " + when(g.Gate.Until, f.now)
	}
	return detail
}

// windows returns those that are in force on the call's way. The one that ends last is first.
func (f *facts) windows() (waits []Wait) {
	for _, c := range f.report.Closed {
		if !c.Until.After(f.now) || !slices.ContainsFunc(f.way.Gates, func(g ledger.Passing) bool { return g.Name == c.Destination }) {
			continue
		}
		subject := "the executor"
		if c.Destination != gate.Whole {
			subject = "destination " + name(c.Destination)
		}
		waits = append(waits, Wait{Cause: CauseClosed, Destination: c.Destination, Until: c.Until, Detail: subject + " is closed (executor.closed) until " + when(c.Until, f.now)})
	}
	slices.SortStableFunc(waits, func(a, b Wait) int { return b.Until.Compare(a.Until) })
	return waits
}

func (f *facts) room(g ledger.Passing, head *attempt.Entry) []Wait {
	switch {
	case g.Name != gate.Whole && (g.InFlight >= f.Limits.PerDestination && f.Limits.PerDestination > 0 || head != nil && head.Queued && head.Destination == g.Name):
		return []Wait{{Cause: CauseQueue, Detail: fmt.Sprintf("its lane is in the queue for %s, which has %d of its %d calls running (executor.max_in_flight_per_destination)",
			name(g.Name), g.InFlight, f.Limits.PerDestination)}}
	case g.Name != gate.Whole:
		return nil
	case g.InFlight >= f.Limits.MaxInFlight && f.Limits.MaxInFlight > 0:
		return []Wait{{Cause: CauseSlots, Detail: fmt.Sprintf("its lane waits for a slot, since %d of %d are taken (executor.max_in_flight)", g.InFlight, f.Limits.MaxInFlight)}}
	case f.Limits.Rate > 0 && f.now.Sub(f.way.SteppedAt).Seconds() < 0.1+1/f.Limits.Rate:
		return []Wait{{Cause: CauseRate, Detail: fmt.Sprintf("its lane shares %g calls a second with the others (executor.rate)", f.Limits.Rate)}}
	}
	return nil
}
