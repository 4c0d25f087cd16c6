package attempt

import (
	"time"

	"github.com/binlane/binlane/transfer"
)

// Lookups says whether the executor can be asked about a call, and how far to believe it.
type Lookups struct {
	Enabled bool
	// SettleAfter is how long past its deadline a call may still take effect. With 0, that is for ever.
	SettleAfter time.Duration
	// NamesKey is false if a lookup names only the transfer.
	NamesKey bool
}

// Lookup is what the executor said when it was asked about a call that is accepted or in doubt.
type Lookup struct {
	// Call is the entry's latest when it was asked about, and AskedAt is no later than the asking.
	Call       int
	AskedAt    time.Time
	Outcome    transfer.Outcome
	Cause      string
	RetryAfter time.Duration
	// Result is as in Entry.
	Result []byte
	// Proven means that the lookup is known to find the calls that there are, as one at a wrong path does not.
	Proven bool
	// Reused means that an earlier row had the transfer's id.
	Reused bool
}

// WantsLookup reports whether e is to be looked up when it is due.
func (e *Entry) WantsLookup() bool {
	return e.Chore == ChoreFollow || e.State == transfer.StateInDoubt && (e.Chore == ChoreLookUp || e.Chore == ChoreDecide)
}

// LookedUp applies a lookup to its entry, however late it comes.
func (r *Rules) LookedUp(e *Entry, l Lookup, now time.Time) {
	reason := detailed(CodeLookup, l.Cause)
	objection := r.objection(e, l, now)
	if l.Outcome == transfer.OutcomeSucceeded && l.Reused && !r.Lookups.NamesKey {
		objection = Cause{CodeEarlierRow, string(l.Outcome)}
		l.Outcome = transfer.OutcomeUnknown
	}
	if l.Outcome == transfer.OutcomeSucceeded && e.State != transfer.StateSucceeded {
		e.keepResult(l.Result)
		r.end(e, transfer.StateSucceeded, reason, now)
	}
	if !e.WantsLookup() || e.Call != l.Call {
		return
	}
	if objection.Code == "" && !l.Proven {
		objection = Cause{CodeUnproven, string(l.Outcome)}
	}
	atWork := r.atWork(e, l)
	if atWork {
		e.noteAccepted()
	}
	switch {
	case objection.Code != "" && e.Chore == ChoreFollow:
		r.followOn(e, l, objection, now)
	case atWork && r.followsAgain(e, now):
		r.accept(e, reason, now)
	case objection.Code != "":
		r.askAgain(e, l, objection, now)
	case l.Outcome == transfer.OutcomeRejected:
		e.keepResult(l.Result)
		r.end(e, transfer.StateRejected, reason, now)
	case l.Outcome == transfer.OutcomeDeferred:
		e.keepResult(l.Result)
		r.end(e, transfer.StateDeferred, reason, now)
	default:
		e.waitAgain(reason, now)
	}
}

// NeedsProof reports whether a lookup that found no payment would end e's doubt, if it were proven.
func (r *Rules) NeedsProof(e *Entry, l Lookup) bool {
	return !l.Proven && l.Outcome != transfer.OutcomeSucceeded && r.objection(e, l, l.AskedAt).Code == ""
}

// objection says why a lookup that found no payment does not end the doubt, or returns the zero Cause.
func (r *Rules) objection(e *Entry, l Lookup, now time.Time) Cause {
	said := string(l.Outcome)
	switch {
	case !definite(l.Outcome):
		return Cause{CodeAnswer, l.Cause}
	case e.Suspect:
		return Cause{CodeForgottenCall, said}
	case l.Outcome != transfer.OutcomeNotExecuted && r.describesAttempt(e):
		return Cause{}
	case l.Outcome != transfer.OutcomeNotExecuted: // a call that never arrived leaves the earlier answer standing for ever
		return Cause{CodeEarlierAttempt, said}
	case e.Accepted:
		return Cause{CodeWasAccepted, said}
	case r.Lookups.SettleAfter == 0:
		return Cause{CodeNeverSettles, said}
	case l.AskedAt.Before(r.settlesAt(e)):
		return Cause{CodeUnsettled, said}
	case r.forgotten(e, now):
		return Cause{CodePastMaxAge, said}
	}
	return Cause{}
}

// describesAttempt reports whether a lookup can only be about e's attempt.
func (r *Rules) describesAttempt(e *Entry) bool { return r.Lookups.NamesKey || e.Attempt == 1 }

func (r *Rules) settlesAt(e *Entry) time.Time { return e.Deadline.Add(r.Lookups.SettleAfter) }

func (r *Rules) askAgain(e *Entry, l Lookup, objection Cause, now time.Time) {
	e.Reason.Lookup = objection
	switch {
	case e.Chore == ChoreLookUp:
		e.Chore, e.DueAt = ChoreRepeat, now
	case r.forgotten(e, now) && definite(l.Outcome):
		e.DueAt = never
	default:
		e.putOff(now, firstLookup, longestPause)
		if settles := r.settlesAt(e); settles.After(l.AskedAt) && settles.Before(e.DueAt) {
			e.DueAt = settles
		}
		e.honour(l.RetryAfter, now)
	}
}

// waitAgain ends a doubt whose calls have certainly moved no money.
func (e *Entry) waitAgain(reason Reason, now time.Time) {
	e.State, e.Reason, e.Claim = transfer.StateWaiting, reason, 0
	e.Chore, e.DueAt, e.Tries, e.Doubted = ChoreCall, now, 0, false
	e.Accepted, e.AcceptedLate, e.Result = false, false, nil
}
