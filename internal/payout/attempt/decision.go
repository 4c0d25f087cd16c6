package attempt

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/binlane/binlane/transfer"
)

var (
	errSucceeded = errors.New("it has succeeded, which is final")
	errStillHeld = fmt.Errorf("%w; binlane exclude frees the lane that it still holds", errSucceeded)
)

// Settles reports whether an operator may resolve a doubt with the outcome.
func Settles(outcome transfer.Outcome) bool {
	return outcome == transfer.OutcomeSucceeded || outcome == transfer.OutcomeRejected || outcome == transfer.OutcomeNotExecuted
}

// Resolve gives the transfer's attempt in doubt, or a transfer that is suspect, the outcome
// that an operator found. call, unless 0, is the latest call that the operator knew of.
func (r *Rules) Resolve(h History, as transfer.Outcome, call int, now time.Time) (*Entry, error) {
	e := h.Doubtful()
	switch {
	case !Settles(as):
		return nil, fmt.Errorf("%q does not settle a doubt: use succeeded, rejected or not_executed", as)
	case e == nil && h.succeeded():
		return nil, errSucceeded
	case e == nil:
		return nil, errors.New("it has no call in doubt")
	case call != 0 && call != e.Call && as != transfer.OutcomeSucceeded:
		return nil, fmt.Errorf("its latest call is number %d, not %d: find out what that one came to", e.Call, call)
	case e.Chore == ChoreAwait && e.DueAt.After(now) && as != transfer.OutcomeSucceeded:
		return nil, fmt.Errorf("its call may still be running: decide in %s", e.DueAt.Sub(now).Truncate(time.Second)+time.Second)
	}
	reason := Because(CodeResolved)
	suspect := h.Suspect()
	h.vouch(reason, now)
	switch {
	case as == transfer.OutcomeSucceeded:
		if !e.State.Open() {
			e.carry(nil, nil) // the call that paid is a forgotten one, and may have had others
		}
		if e.Chore == ChoreAwait && !e.DueAt.After(now) {
			e.Chore = ChoreNone
		}
		r.end(e, transfer.StateSucceeded, reason, now)
	case e.State.Ended() && (as == transfer.OutcomeNotExecuted || e.State != transfer.StateSkipped):
		// Nothing was forgotten, so its ending stands.
	case as == transfer.OutcomeRejected:
		e.Claim = 0
		if suspect {
			r.standForForgotten(e, h, now)
		}
		r.end(e, transfer.StateRejected, reason, now)
	case e.State.Open():
		e.waitAgain(reason, now)
		fallthrough
	default:
		e.Approved = true
	}
	return e, nil
}

// Doubtful returns the entry that a resolution is for, or nil: the open attempt, or else
// a suspect that has yet to end, or else the last suspect.
func (h History) Doubtful() *Entry {
	e := h.Find(func(e *Entry) bool { return e.State.Open() })
	if e != nil || h.succeeded() {
		return e
	}
	if e := h.Find(func(e *Entry) bool { return e.Suspect && !e.State.Ended() }); e != nil {
		return e
	}
	for _, e := range slices.Backward(h) {
		if e.Suspect {
			return e
		}
	}
	return nil
}

// DropWriteback ends the chore of writing a refusal that the locked row no longer needs. Its writer may have yet to say so.
func (h History) DropWriteback(row Finding) {
	for _, e := range h {
		if e.Chore == ChoreWriteRefusal && !e.AwaitsWriteback(row) {
			e.Wrote()
		}
	}
}

// AwaitsWriteback reports whether a refusal has yet to be written to the locked row.
func (e *Entry) AwaitsWriteback(row Finding) bool {
	written := row == RowElsewhere || row == RowTriggered && e.Marked
	return e.Chore == ChoreWriteRefusal && (e.Marking || !written)
}

// Retry lets the transfer start again. It frees held entries, and returns the one that
// will run in user's lane. If there is none, the caller enters one of KindOperator.
func (h History) Retry(user string, now time.Time) (*Entry, error) {
	if err := h.undecidable(); err != nil {
		return nil, err
	}
	if len(h) == 0 {
		return nil, errors.New("the ledger has no entry for it; binlane sweep publishes rows that the binlog did not show")
	}
	if h.Find(func(e *Entry) bool { return e.Chore == ChoreWriteRefusal || e.Chore == ChoreWriteSuccess }) != nil {
		return nil, errors.New("its last outcome is not yet written to the row: try again once a running binlane has done that")
	}
	for _, e := range h {
		e.Lifted = e.Lifted || e.State.Ended()
		h.acquit(e)
		if e.State == transfer.StateHeld {
			e.free(Because(CodeRetried), now)
		}
	}
	// A marked entry in a former user's lane takes its mark back, which is a move in the present one's.
	e := h.Current().Find(func(e *Entry) bool { return !e.State.Ended() && (e.User == user || e.Marked) })
	if e == nil {
		return nil, nil
	}
	e.Approved = true
	if e.Chore == ChoreCall && !e.Marking {
		e.DueAt, e.Queued = now, false // its row may have another destination by now
	}
	return e, nil
}

// Exclude ends the transfer's entries that were not sent, and returns the last.
// If there is none it returns nil, and the caller enters an excluded one. After a
// success it ends only the held ones, which nothing else would free.
func (r *Rules) Exclude(h History, now time.Time) (*Entry, error) {
	refusal := h.undecidable()
	if refusal != nil && !errors.Is(refusal, errStillHeld) {
		return nil, refusal
	}
	var last *Entry
	for _, e := range h {
		if e.State == transfer.StateHeld || refusal == nil && !e.State.Ended() {
			r.end(e, transfer.StateExcluded, Because(CodeExcluded), now)
			last = e
		}
	}
	return last, nil
}

func (h History) undecidable() error {
	if h.succeeded() && h.Find(func(e *Entry) bool { return e.State == transfer.StateHeld }) != nil {
		return errStillHeld
	}
	if h.succeeded() {
		return errSucceeded
	}
	if h.Find(func(e *Entry) bool { return e.State.Open() }) != nil {
		return errors.New("a call for it may have moved money: find out whether it did, then run binlane resolve")
	}
	return nil
}

func (h History) succeeded() bool {
	return h.Current().Find(func(e *Entry) bool { return e.State == transfer.StateSucceeded }) != nil
}
