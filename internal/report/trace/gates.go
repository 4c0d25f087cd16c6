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
	for _, g := range f.way.Gates {
		c := diagnosis.OfGate(g.Name, g.Gate)
		switch {
		case c == nil:
			slowed = append(slowed, f.room(g, head)...)
		case g.Gate.Paused:
			c.Detail += f.pausedBy(g.Pause)
			blocked = append(blocked, f.waitFor(CausePaused, c))
		default:
			blocked = append(blocked, f.waitFor(CauseBreaker, c))
		}
	}
	return slices.Concat(blocked, f.faults(diagnosis.RoleConsumer)), slowed
}

func (f *facts) pausedBy(order ledger.Signed) string {
	if order.At.IsZero() {
		return ""
	}
	return " since " + when(order.At, f.now) + ", " + signed(order.Signature)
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
