package machine

import (
	"errors"
	"fmt"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/transfer"
)

// Verb is what an operator does to a transfer.
type Verb string

// The verbs.
const (
	// VerbResolve gives an attempt in doubt its outcome.
	VerbResolve Verb = "resolve"
	// VerbRetry frees a held transfer, or starts one again that ended without success.
	VerbRetry Verb = "retry"
	// VerbExclude keeps a transfer from being sent until it is retried.
	VerbExclude Verb = "exclude"
)

// Order is what an operator has decided.
type Order struct {
	Verb Verb
	// As is a resolution's outcome, and Call, unless 0, the latest call that it is about.
	As   transfer.Outcome
	Call int
}

// Subject is a transfer to be decided.
type Subject struct {
	Transfer string
	// Attempt is the number in the key that named the transfer, or 0.
	Attempt int
	// User is the row's present lane, and RowUser its spelling of that user, should the decision need a new entry.
	User, RowUser string
	// Row is what the row is locked in.
	Row attempt.Finding
	// Chosen is the entry by which a filter chose the transfer, or nil.
	Chosen *Chosen
}

// Chosen is an entry as it was when a filter chose it.
type Chosen struct {
	attempt.Ref
	// User names the lane.
	User  string
	State transfer.State
	Call  int
	// Destination is the stored one.
	Destination string
}

// Decide returns the entry that an order left, or else why the transfer is as it was. event names a new entry, if one is needed.
func (b *Book) Decide(o Order, s Subject, event string, now time.Time) (e *attempt.Entry, refusal error) {
	h := b.histories[s.Transfer]
	if err := s.refusal(o, h); err != nil {
		return nil, err
	}
	enter := func(state transfer.State, code attempt.Code) *attempt.Entry {
		decided := Arrival{Transfer: s.Transfer, User: s.RowUser, Lane: s.User, Event: event, Offset: -1, Move: attempt.Move{Kind: attempt.KindOperator, At: now}}
		e := decided.entry(state, code)
		b.add(e, now)
		return e
	}
	switch o.Verb {
	case VerbRetry:
		b.change(func() { h.DropWriteback(s.Row) }, h...)
		b.change(func() { e, refusal = h.Retry(s.User, now) }, h...)
		if e == nil && refusal == nil {
			e = enter(transfer.StateWaiting, attempt.CodeRetried)
			e.Approved = true
		}
	case VerbExclude:
		b.change(func() { e, refusal = b.rules.Exclude(h, now) }, h...)
		if e == nil && refusal == nil {
			e = enter(transfer.StateExcluded, attempt.CodeExcluded)
		}
	case VerbResolve:
		// A forgotten payment gets an entry of its own, if it would otherwise take the place of a known rejection.
		if known := h.Doubtful(); known != nil && known.HasOutcome() && o.As == transfer.OutcomeSucceeded {
			s.User, s.RowUser = known.User, known.RowUser()
			enter(transfer.StateSkipped, "").Suspect = true
			h = b.histories[s.Transfer]
		}
		b.change(func() { e, refusal = b.rules.Resolve(h, o.As, o.Call, now) }, h...)
		if refusal == nil {
			b.settled = append(b.settled, e.Destination)
		}
	}
	return e, refusal
}

func (s *Subject) refusal(o Order, h attempt.History) error {
	if o.Verb == VerbRetry && s.User == "" {
		return errors.New("its row is gone or has no usable user, so it cannot be sent; binlane exclude frees its lane")
	}
	if s.Attempt > 0 {
		return h.NamedBy(s.Attempt, o.As)
	}
	if s.Chosen == nil {
		return nil
	}
	if err := s.Chosen.standsFor(h); err != nil || o.Verb != VerbRetry {
		return err
	}
	// A retry by filter is routine for what is merely old, and must not send these along with it.
	if h.Suspect() {
		return errors.New("it may have been sent before binlane recover: ask the executor, then run binlane resolve, or retry it by its id")
	}
	if h.Unconfirmed() {
		return errors.New("its id belonged to an earlier transfer: compare the two with binlane trace, and retry it by its id if it is a new one")
	}
	return nil
}

// standsFor fails unless the entry is unchanged, and is still what its transfer has come to.
func (c *Chosen) standsFor(h attempt.History) error {
	e := h.Entry(c.Seq)
	switch {
	case e == nil:
		return errors.New("the ledger has lost its entry since it was chosen")
	case e.Call != c.Call:
		return fmt.Errorf("call number %d was made since it was chosen, and it is now %s", e.Call, e.State)
	case e.State != c.State:
		return fmt.Errorf("it was %s when it was chosen, and is now %s", c.State, e.State)
	}
	if other := h.Find(func(other *attempt.Entry) bool { return other != e && outdates(other, e) }); other != nil {
		return fmt.Errorf("its %s entry %d no longer stands for it: entry %d is %s", e.State, e.Seq, other.Seq, other.State)
	}
	return nil
}

// outdates reports whether other, and not e, says where their transfer stands.
func outdates(other, e *attempt.Entry) bool {
	switch {
	case other.State == transfer.StateSkipped && other.Attempt == 0:
		return false // repeats and sweeps leave such entries behind any ending
	case e.State == transfer.StateSkipped:
		// Or retrying a repeat that was skipped would send a rejected or excluded transfer.
		return other.Seq > e.Seq || other.State != transfer.StateSkipped && !other.Lifted
	case e.State.Ended():
		return other.Seq > e.Seq
	case e.State == transfer.StateWaiting && other.Seq > e.Seq && other.User != e.User:
		return true
	}
	return other.State.Open()
}
