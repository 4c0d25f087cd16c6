package bank

import (
	"fmt"
	"net/http"
)

// StateDeferred is the state of a job that the bank has booked for later. A key never has it.
const StateDeferred State = "deferred"

var finalStates = [...]State{paid: StatePaid, rejected: StateRejected, deferred: StateDeferred}

// JobURL returns the URL of a job's lookup, with its {answer.job} placeholder.
func (b *Bank) JobURL() string { return "http://" + b.addr + "/jobs/{answer.job}" }

// accept gives a call that holds its user a job, which goes on after the answer.
func (b *Bank) accept(call Call, entry int, action Action) Action {
	action.job = fmt.Sprintf("job-%d", entry+1)
	b.mu.Lock()
	b.history.jobs[action.job] = StateRunning
	b.history.entries[entry].Status = action.status()
	b.mu.Unlock()
	go func() {
		b.work(call, entry, action)
		if b.options.Settled != nil {
			b.options.Settled(call, finalStates[action.verdict])
		}
	}()
	return action
}

func (b *Bank) serveJob(w http.ResponseWriter, r *http.Request) {
	b.mu.Lock()
	state, known := b.history.jobs[r.PathValue("job")]
	b.mu.Unlock()
	if !known {
		state = StateUnknown
	}
	b.answerLookup(w, r, state)
}
