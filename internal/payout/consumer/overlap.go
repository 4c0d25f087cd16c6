package consumer

import "github.com/binlane/binlane/internal/payout/machine"

// overlap says why a call must not leave beside those that have not returned, or returns "".
//
// The ledger takes a call to be over at its deadline. A handler may run on, while the machine repeats
// its call, or has an operator's word to go on in its lane, or counts slots anew for other partitions.
func (w *world) overlap(call machine.Call) string {
	if _, busy := w.running[call.User]; busy {
		return "an earlier call of its user has not returned"
	}
	if len(w.running) >= w.CurrentLimits().MaxInFlight {
		return "calls that have not returned take up executor.max_in_flight"
	}
	return ""
}

func (w *world) began(call machine.Call) {
	if w.running == nil {
		w.running = map[string]uint64{}
	}
	w.running[call.User] = call.Claim
}

func (w *world) returned(a answer) {
	w.inFlight--
	if w.running[a.User] == a.Claim {
		delete(w.running, a.User)
	}
}
