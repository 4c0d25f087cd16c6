package bank

import (
	"net/http"
	"time"
)

// A keyUse is what an idempotent bank remembers of one key.
type keyUse struct {
	body    string
	running chan struct{} // while a call with this key runs; closed at its end
	settled bool          // it was not refused
	verdict verdict       // if settled
	job     string
}

// An admission is the bank's own decision on a call, before Decide is asked.
// With no field set, the call now holds its user and must be finished.
type admission struct {
	refusal int             // an HTTP status
	await   <-chan struct{} // ask again once this is closed
	repeat  bool            // give verdict again
	verdict verdict
	job     string
}

// execute takes a call to its end in the history, and returns what to answer.
func (b *Bank) execute(call Call, entry int) Action {
	admitted := b.admit(call)
	for admitted.await != nil {
		<-admitted.await
		admitted = b.admit(call)
	}
	if admitted.refusal != 0 {
		b.end(entry, admitted.refusal)
		return Refuse(admitted.refusal)
	}

	action := Pay()
	if b.options.Decide != nil {
		action = b.options.Decide(call)
	}
	if admitted.repeat {
		if action.verdict != refused {
			action.verdict, action.job = admitted.verdict, admitted.job
		}
		b.end(entry, action.status())
		return action
	}
	if action.verdict != refused && b.options.Later {
		return b.accept(call, entry, action)
	}
	b.work(call, entry, action)
	return action
}

func (b *Bank) work(call Call, entry int, action Action) {
	if action.verdict != refused && b.options.Latency != nil {
		select {
		case <-time.After(b.options.Latency(call)):
		case <-b.closing:
		}
	}
	b.finish(call, entry, action)
}

func (b *Bank) admit(call Call) admission {
	b.mu.Lock()
	defer b.mu.Unlock()

	use := b.keys[call.Key]
	if use == nil && b.options.Idempotent {
		use = &keyUse{body: call.Body}
		b.keys[call.Key] = use
	}
	_, userBusy := b.running[call.UserID]
	switch {
	case use != nil && use.body != call.Body:
		b.history.keyConflicts++
		return admission{refusal: http.StatusUnprocessableEntity}
	case use != nil && use.running != nil:
		return admission{await: use.running}
	case b.maintenance:
		return admission{refusal: http.StatusTooManyRequests}
	case use != nil && use.settled:
		return admission{repeat: true, verdict: use.verdict, job: use.job}
	case userBusy:
		b.history.overlaps++
		return admission{refusal: http.StatusLocked}
	}

	if use != nil {
		use.running = make(chan struct{})
	}
	b.running[call.UserID] = struct{}{}
	b.history.keyBegan(call.Key)
	b.history.peakInFlight = max(b.history.peakInFlight, len(b.running))
	return admission{}
}

// finish moves the money, and frees the call's user and key in the same step.
func (b *Bank) finish(call Call, entry int, action Action) {
	b.mu.Lock()
	defer b.mu.Unlock()

	b.history.end(entry, action.status())
	if action.verdict == paid {
		b.history.payments = append(b.history.payments, entry)
	}
	if action.job != "" {
		b.history.jobs[action.job] = finalStates[action.verdict]
	}
	b.history.keyEnded(call.Key, action.verdict)
	delete(b.running, call.UserID)
	if use := b.keys[call.Key]; use != nil {
		close(use.running)
		*use = keyUse{body: use.body, settled: action.verdict != refused, verdict: action.verdict, job: action.job}
	}
}
