package machine

import (
	"slices"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/transfer"
)

// Fact is something that has happened to an entry outside the ledger: an Answer, a Lookup, a Final or a Writeback.
// It counts however late it comes, and whoever has the lane by then. Applying one twice does no harm.
type Fact interface {
	Subject() About
	apply(b *Book, e *attempt.Entry, now time.Time)
}

// About names a fact's entry and its lane.
type About struct {
	attempt.Ref
	User string
}

// Subject returns a.
func (a About) Subject() About { return a }

// Reply is what the executor sent. Status is the HTTP status, or 0, and Body the start of the answer.
type Reply struct {
	// Attempt is the number in the key that it is about.
	Attempt, Status int
	Body            []byte
}

// Answer is what a claimed call came to.
type Answer struct {
	About
	attempt.Answer
	Reply
	// Unsent means that the call never left, and Expired that this was for lack of time.
	Unsent, Expired bool
	// Unreachable means that no connection could be made.
	Unreachable bool
	// TokenExpired means that only the end of a token refused it, which many calls in flight learn at once.
	TokenExpired bool
	// Handled means that a Go handler gave it, which has no status.
	Handled bool
}

// Lookup is what the executor said of a call that is accepted or in doubt.
type Lookup struct {
	About
	attempt.Lookup
	Reply
	// Deadline, unless zero, is the entry's as of the asking. The clock may have been set since.
	Deadline time.Time
}

// Final is a status of source.final that an entry's row was seen in.
type Final struct {
	About
	attempt.Final
}

// Writeback is a try at an entry's chore of writing to its row.
type Writeback struct {
	About
	Chore attempt.Chore
	Done  bool
	// Omitted is as in attempt.Stored.
	Omitted []attempt.Omission
}

// Kept is an answer to a call or a lookup, as it is stored for people to read.
type Kept struct {
	attempt.Ref
	Reply
	// Claim is the call's. A lookup has the number of the call that it is about.
	Claim   uint64
	Lookup  bool
	Outcome transfer.Outcome
	Cause   string
	// At is set once it is stored.
	At time.Time
}

// Apply drops a fact whose entry was never committed, or is lost.
func (b *Book) Apply(f Fact, now time.Time) {
	e := b.entry(f.Subject().Ref)
	if e == nil {
		return
	}
	b.change(func() {
		f.apply(b, e, now)
		b.heedMoves(e, now)
		b.histories[e.Transfer].SpareNewRow(e)
	}, e)
}

func (a Answer) apply(b *Book, e *attempt.Entry, now time.Time) {
	if !a.Unsent || e.Claim == a.Claim {
		b.answers = append(b.answers, Kept{Ref: a.Ref, Reply: a.Reply, Claim: a.Claim, Outcome: a.Outcome, Cause: a.Cause})
	}
	b.rules.Answer(e, a.Answer, now)
}

func (l Lookup) apply(b *Book, e *attempt.Entry, now time.Time) {
	from := e.State
	if !l.Deadline.IsZero() && l.Call == e.Call {
		l.AskedAt = l.AskedAt.Add(e.Deadline.Sub(l.Deadline))
	}
	l.Reused = b.histories[e.Transfer].Current()[0].Move.NewRow
	b.rules.LookedUp(e, l.Lookup, now)
	if e.State != from && l.Outcome != transfer.OutcomeUnknown {
		b.noteSettled(e, from)
		b.answers = append(b.answers, Kept{Ref: l.Ref, Reply: l.Reply, Claim: uint64(l.Call), Lookup: true, Outcome: l.Outcome, Cause: l.Cause})
	}
}

func (f Final) apply(b *Book, e *attempt.Entry, now time.Time) {
	from := e.State
	b.rules.Finalize(e, b.histories[e.Transfer], f.Final, now)
	b.noteSettled(e, from)
}

// heedMoves ends a call whose row has been through a final status, however briefly.
func (b *Book) heedMoves(e *attempt.Entry, now time.Time) {
	if final, passed := b.histories[e.Transfer].PassedFinal(e); passed {
		b.change(func() { Final{Final: final}.apply(b, e, now) }, e)
	}
}

func (b *Book) noteSettled(e *attempt.Entry, from transfer.State) {
	if from == transfer.StateInDoubt && e.State != from {
		b.settled = append(b.settled, e.Destination)
	}
}

func (w Writeback) apply(_ *Book, e *attempt.Entry, now time.Time) {
	switch {
	case e.Chore != w.Chore:
	case w.Done:
		e.Wrote()
		e.Omitted = w.Omitted
	default:
		e.WriteLater(now)
	}
}

// factQueue has the facts that the ledger lacks, oldest first.
type factQueue struct {
	pending []numbered
	// heard counts all that have come, and applied the first of pending, which the open step has.
	heard   uint64
	applied int
}

type numbered struct {
	Fact
	number uint64
}

func (q *factQueue) rewind() { q.applied = 0 }

func (q *factQueue) stored() {
	q.pending = slices.Delete(q.pending, 0, q.applied)
	q.applied = 0
}

// Hear keeps facts until the ledger has them. It has them once Recorded reaches the number that is returned.
func (m *Machine) Hear(facts ...Fact) uint64 {
	for _, f := range facts {
		m.facts.heard++
		m.facts.pending = append(m.facts.pending, numbered{f, m.facts.heard})
	}
	return m.facts.heard
}

// Recorded returns the number up to which the ledger has all facts.
func (m *Machine) Recorded() uint64 {
	if len(m.facts.pending) == 0 {
		return m.facts.heard
	}
	return m.facts.pending[0].number - 1
}

// Unrecorded counts the facts that the ledger lacks.
func (m *Machine) Unrecorded() int { return len(m.facts.pending) }

// Strays are for lanes that are not the machine's: answers that outlived its partitions, and records from before a repartition.
type Strays struct {
	Facts    []Fact
	Arrivals []Arrival
}

// Strays returns some that the ledger lacks, if there are any. No step may be prepared until there are none.
func (m *Machine) Strays() (s Strays, found bool) {
	for _, f := range m.facts.pending {
		if len(s.Facts) < bulk && !m.owns(f.Subject().User) {
			s.Facts = append(s.Facts, f.Fact)
		}
	}
	s.Arrivals = m.inbox.strays[:min(len(m.inbox.strays), bulk)]
	return s, len(s.Facts)+len(s.Arrivals) > 0
}

// Forwarded notes that the ledger has the latest Strays.
func (m *Machine) Forwarded(s Strays) {
	left := len(s.Facts)
	m.facts.pending = slices.DeleteFunc(m.facts.pending, func(f numbered) bool {
		if left == 0 || m.owns(f.Subject().User) {
			return false
		}
		left--
		return true
	})
	m.inbox.strays = m.inbox.strays[len(s.Arrivals):]
}
