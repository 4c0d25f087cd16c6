package attempt

import (
	"time"

	"github.com/binlane/binlane/transfer"
)

// Answer is what one claimed call came to.
type Answer struct {
	Claim      uint64
	Outcome    transfer.Outcome
	Cause      string
	RetryAfter time.Duration
	// Result is as in Entry. NewKey means that the service has stored this refusal under the key.
	Result []byte
	NewKey bool
}

// Answer applies a call's outcome to its entry, however late it comes. Applying
// one twice changes nothing.
func (r *Rules) Answer(e *Entry, a Answer, now time.Time) {
	said := detailed(CodeAnswer, a.Cause)
	if e.Claim != a.Claim {
		r.answerLate(e, a, now)
		return
	}
	if !definite(a.Outcome) && a.Outcome != transfer.OutcomeAccepted {
		// The call may still be running, so it keeps its slot until its deadline.
		if e.State.Open() {
			e.State, e.Reason = transfer.StateInDoubt, said
		}
		return
	}
	e.Claim = 0
	if a.Outcome != transfer.OutcomeNotExecuted && (e.State != transfer.StateSucceeded || a.Outcome == transfer.OutcomeSucceeded) {
		e.keepResult(a.Result)
	}
	switch {
	case e.State == transfer.StateSucceeded:
		r.end(e, e.State, e.Reason, now)
	case a.Outcome == transfer.OutcomeSucceeded:
		r.end(e, transfer.StateSucceeded, said, now)
	case a.Outcome == transfer.OutcomeRejected:
		r.end(e, transfer.StateRejected, said, now)
	case a.Outcome == transfer.OutcomeDeferred:
		r.end(e, transfer.StateDeferred, said, now)
	case a.Outcome == transfer.OutcomeAccepted, e.Accepted:
		r.accept(e, said, now)
		r.followLater(e, a.RetryAfter, now)
	default:
		e.State, e.Reason, e.Chore = transfer.StateWaiting, said, ChoreCall
		e.KeySpent = a.NewKey
		if e.Doubted {
			e.State, e.Reason = transfer.StateInDoubt, detailed(CodeRepeatRefused, a.Cause)
			e.Chore = r.beforeRepeat()
		}
		e.putOff(now, firstRetry, longestPause)
		e.honour(a.RetryAfter, now)
	}
}

func (r *Rules) answerLate(e *Entry, a Answer, now time.Time) {
	switch {
	case a.Outcome == transfer.OutcomeAccepted:
		r.acceptLate(e, a, now)
	case a.Outcome == transfer.OutcomeSucceeded && e.State != transfer.StateSucceeded:
		e.keepResult(a.Result)
		r.end(e, transfer.StateSucceeded, detailed(CodeLateAnswer, a.Cause), now)
	}
}

// expire handles a deadline that passed without a definite answer. The claim
// stays, so that a late answer still counts.
func (r *Rules) expire(e *Entry, now time.Time) {
	e.Chore = ChoreDecide
	if !e.State.Open() {
		r.end(e, e.State, e.Reason, now)
		return
	}
	if e.Accepted {
		r.accept(e, detailed(CodeLateAnswer, string(transfer.OutcomeAccepted)), now)
		return
	}
	if e.State == transfer.StateSending {
		e.State, e.Reason = transfer.StateInDoubt, Because(CodeNoAnswer)
	}
	if !r.Idempotent {
		e.Tries = 0 // they count lookups from here on
		return
	}
	e.Chore = r.beforeRepeat()
	e.putOff(now, firstRetry, longestPause)
}

func (r *Rules) beforeRepeat() Chore {
	if r.Lookups.Enabled {
		return ChoreLookUp
	}
	return ChoreRepeat
}

// forgotten reports whether the service may have forgotten e's key. A repeat would then pay
// again, and a lookup would not find the payment.
func (r *Rules) forgotten(e *Entry, now time.Time) bool {
	return r.MaxAge > 0 && now.Sub(e.SentAt) > r.MaxAge
}

func definite(outcome transfer.Outcome) bool {
	return outcome == transfer.OutcomeSucceeded || outcome == transfer.OutcomeRejected ||
		outcome == transfer.OutcomeDeferred || outcome == transfer.OutcomeNotExecuted
}
