package trace

import (
	"fmt"
	"slices"
	"time"

	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/report/status"
)

// gates returns what lets no call out, and what only makes calls take turns. head is the lane's, or nil.
func (f *facts) gates(head *ledger.Listed) (blocked, slowed []Wait) {
	if f.way.Stopped {
		blocked = append(blocked, Wait{Cause: CauseStopped, Detail: "the ledger has lost writes, so all calls are stopped",
			Fixes: f.fix("with the time of the backup in place of TIME", "recover", "--since", "TIME")})
	}
	blocked = append(blocked, f.absent(status.RoleConsumer)...)
	for _, g := range f.way.Gates {
		calls, resume := "all calls", []string{"resume"}
		if g.Name != gate.Whole {
			calls, resume = "calls to "+name(g.Name), append(resume, "--destination", g.Name)
		}
		switch b := &g.Gate.Breaker; {
		case g.Gate.Paused:
			blocked = append(blocked, Wait{Cause: CausePaused, Detail: calls + " are paused" + f.pausedBy(g.Pause), Fixes: f.fix("to end the pause", resume...)})
		case b.Tripped() && b.Spent():
			blocked = append(blocked, Wait{Cause: CauseBreaker, Detail: calls + " are stopped by the breaker, whose probes all ended in doubt",
				Fixes: append(f.fix("to find the doubts; each that you resolve lets one more probe out", "list", "--state", "in_doubt"),
					f.fix("once the service works, to reset the breaker", resume...)...)})
		case b.Tripped():
			blocked = append(blocked, Wait{Cause: CauseBreaker, Detail: calls + " wait for the breaker, which lets one probe out at a time until the service gives a definite answer",
				Fixes: f.fix("once the service works, to reset the breaker", resume...)})
		default:
			slowed = append(slowed, f.room(g, head)...)
		}
	}
	return slices.Concat(blocked, f.faults(status.RoleConsumer)), slowed
}

func (f *facts) pausedBy(order ledger.Signed) string {
	if order.At.IsZero() {
		return ""
	}
	return " since " + when(order.At, f.now) + ", " + signed(order.Signature)
}

func (f *facts) room(g ledger.Passing, head *ledger.Listed) []Wait {
	switch {
	case g.Name != gate.Whole && (g.InFlight >= f.Limits.PerDestination && f.Limits.PerDestination > 0 || head != nil && head.Parked && head.Destination == g.Name):
		return []Wait{{Cause: CauseQueue, Detail: fmt.Sprintf("its lane is in the queue for %s, which has %d of its %d calls running (executor.max_in_flight_per_destination)",
			name(g.Name), g.InFlight, f.Limits.PerDestination)}}
	case g.Name != gate.Whole:
		return nil
	case g.InFlight >= f.Limits.MaxInFlight && f.Limits.MaxInFlight > 0:
		return []Wait{{Cause: CauseSlots, Detail: fmt.Sprintf("its lane waits for a slot, since %d of %d are taken (executor.max_in_flight)", g.InFlight, f.Limits.MaxInFlight)}}
	case f.Limits.Rate > 0 && f.way.NextCallAt.After(f.now.Add(-time.Second/10)):
		return []Wait{{Cause: CauseRate, Detail: fmt.Sprintf("its lane takes turns with the others, at %g calls a second (executor.rate)", f.Limits.Rate)}}
	}
	return nil
}
