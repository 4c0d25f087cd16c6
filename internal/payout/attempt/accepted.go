package attempt

import (
	"encoding/json"
	"time"

	"github.com/binlane/binlane/transfer"
)

// An accepted call is looked up after half of its age, within these bounds.
const firstFollow, longestFollow = 250 * time.Millisecond, 5 * time.Minute

// accept frees e's slot. Its lane waits until a lookup, its row or an operator says what the call came to.
func (r *Rules) accept(e *Entry, reason Reason, now time.Time) {
	e.noteAccepted()
	e.State, e.Reason, e.Chore = transfer.StateAccepted, reason, ChoreFollow
	e.Claim, e.Tries = 0, 0
	e.Queued, e.Marking = false, false
	r.followLater(e, 0, now)
}

func (e *Entry) noteAccepted() {
	if !e.Accepted {
		e.Accepted, e.AcceptedLate = true, e.Doubted || e.State != transfer.StateSending
	}
}

func (r *Rules) followLater(e *Entry, retryAfter time.Duration, now time.Time) {
	age, pause := now.Sub(e.SentAt), longestFollow
	if r.Lookups.Enabled {
		pause = min(max(age/2, firstFollow, retryAfter), max(longestFollow, retryAfter))
	}
	if r.MaxAge > 0 {
		pause = min(pause, max(r.MaxAge-e.OpenWait(r.Closed, e.SentAt, now), 0)+time.Millisecond)
	}
	e.DueAt = now.Add(pause)
}

// acceptLate is for a call that e no longer waits for. The service has it all the same, so no other may follow unasked.
func (r *Rules) acceptLate(e *Entry, a Answer, now time.Time) {
	switch {
	case e.State == transfer.StateSucceeded:
	case e.State.Ended():
		e.Suspect = e.Suspect || !e.HasOutcome() || e.Reason.ByOperator() && !e.Accepted
	case e.Call == 0: // a restore has lost the claim, and e may not be its lane's head
		e.makeSuspect()
	case e.Chore == ChoreAwait, e.Accepted:
		e.keepResult(a.Result)
		e.noteAccepted()
	default:
		e.keepResult(a.Result)
		r.accept(e, detailed(CodeLateAnswer, a.Cause), now)
	}
}

// atWork reports whether a lookup shows that the service is at work on e's call, and has not merely failed to find it or found an earlier attempt.
func (r *Rules) atWork(e *Entry, l Lookup) bool {
	return l.Outcome == transfer.OutcomeAccepted && (e.Accepted || l.Proven && r.describesAttempt(e))
}

// followsAgain reports whether a call that is at work leaves its doubt. A final status that is not believed would bring it back at once.
func (r *Rules) followsAgain(e *Entry, now time.Time) bool {
	return e.Reason.Code != CodeFinalUnclear && e.Reason.Code != CodeSuspect && !r.pastMaxAge(e, e.SentAt, now)
}

// followOn is for a lookup that has not ended an accepted call.
func (r *Rules) followOn(e *Entry, l Lookup, objection Cause, now time.Time) {
	switch {
	case r.pastMaxAge(e, e.SentAt, now):
		e.doubtAccepted(CodeAcceptedTooOld, now)
	case objection.Code != CodeAnswer && l.AskedAt.After(e.Deadline): // until then, the lookup may only be behind
		e.doubtAccepted(CodeAcceptedUnclear, now)
	default:
		r.followLater(e, l.RetryAfter, now)
	}
	if r.Lookups.Enabled {
		e.Reason.Lookup = objection
	}
}

func (e *Entry) doubtAccepted(code Code, now time.Time) {
	e.State, e.Reason, e.Chore = transfer.StateInDoubt, Because(code), ChoreDecide
	e.putOff(now, firstLookup, longestPause)
}

// Final is a status of source.final that a row was seen in, after the entry's call with that number was claimed.
type Final struct {
	Call    int
	Outcome transfer.Outcome
}

// AwaitsFinal reports whether a status of source.final may end e.
func (e *Entry) AwaitsFinal() bool { return e.State.Open() && e.Chore != ChoreAwait }

// Heeds reports whether a final status changes e. A call that is not known to have arrived may still pay, whatever
// the application has given up on, so only a success ends its doubt. That holds after a late acceptance too, since the
// status may be older. A suspect's rejection may be a forgotten call's.
func (h History) Heeds(e *Entry, f Final) bool {
	believed := f.Outcome == transfer.OutcomeSucceeded || e.Accepted && !e.AcceptedLate && !h.Suspect()
	return e.AwaitsFinal() && e.Call == f.Call && !h.succeeded() && (believed || e.State == transfer.StateAccepted)
}

// Finalize takes the application's word for e's outcome. The row has its status, so nothing is written back.
func (r *Rules) Finalize(e *Entry, h History, f Final, now time.Time) {
	switch {
	case !h.Heeds(e, f):
	case f.Outcome == transfer.OutcomeSucceeded:
		r.end(e, transfer.StateSucceeded, Because(CodeFinal), now)
		e.Wrote()
	case h.Suspect():
		e.doubtAccepted(CodeSuspect, now)
	case e.AcceptedLate:
		e.doubtAccepted(CodeFinalUnclear, now)
	default:
		r.end(e, transfer.StateRejected, Because(CodeFinal), now)
		e.Wrote()
	}
}

// PassedFinal returns the final status that e's row has left again since e's call, as the move in e's lane says.
func (h History) PassedFinal(e *Entry) (f Final, passed bool) {
	if !e.AwaitsFinal() {
		return Final{}, false
	}
	later := h.Find(func(later *Entry) bool {
		return later.Move.From != "" && later.Seq > e.Seq && later.User == e.User && later.Move.follows(e)
	})
	if later == nil {
		return Final{}, false
	}
	return Final{Call: e.Call, Outcome: later.Move.From}, true
}

// keepResult lays an answer's values over those of the answer that accepted the call, if one did.
func (e *Entry) keepResult(result []byte) {
	if !e.Accepted || e.Result == nil {
		e.Result = result
		return
	}
	var values map[string]json.RawMessage
	if json.Unmarshal(e.Result, &values) == nil && json.Unmarshal(result, &values) == nil {
		e.Result, _ = json.Marshal(values) // they were JSON a moment ago
	}
}
