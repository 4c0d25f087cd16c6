package machine

import (
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/gate"
)

// mostKnown bounds the transfers, lanes and places that are kept between two steps, beside those of calls in flight.
const mostKnown = 32 << 10

// Receipt is the ledger's word that it has taken a step.
type Receipt struct {
	Fence uint64
	At    time.Time
	// Count is what Kafka has to witness before the step's calls leave.
	Count uint64
}

// Close returns the open step, unless it has nothing to commit. Then it is over.
func (m *Machine) Close() (s Step, due bool) {
	s = m.book.Close()
	s.Fence, s.Offsets, s.Claims = m.standing.Fence, m.inbox.reached(), len(m.work.claimed)+len(m.work.marks) > 0
	// A fact that changed nothing may be about a commit that is still under way. Only one of the two can pass the fence.
	if len(s.Changes)+len(s.Offsets)+m.facts.applied > 0 {
		return s, true
	}
	m.finish(s)
	return s, false
}

// Committed ends the open step, and returns its calls. Each must be answered, also if it is not sent.
func (m *Machine) Committed(s Step, r Receipt, now time.Time) []Call {
	s.Date(r.At)
	m.standing.Fence = r.Fence
	m.facts.stored()
	m.inbox.stored()
	for _, destination := range s.Settled {
		m.room.Tell(gate.Event{Kind: gate.Settled, Destination: destination, At: now})
	}
	calls := m.work.claimed
	if len(calls)+len(m.work.marks) >= briskStep {
		m.pace.briskAt = now
	}
	switch {
	case now.Sub(m.work.began) > slowStep:
		m.pace.shrink(m.pace.size)
	case !m.work.strained:
		m.pace.grow()
	}
	m.finish(s)
	return calls
}

// Unwitnessed takes back the calls of a step that Kafka has not acknowledged.
func (m *Machine) Unwitnessed(calls []Call, now time.Time) {
	m.Witnessed(false, now)
	m.withdraw(calls, "Kafka did not witness the claim")
}

// Failed ends the open step, which the ledger may or may not have taken. outdated means that it has
// not, only because someone else had changed something.
func (m *Machine) Failed(outdated bool, now time.Time) {
	m.withdraw(m.work.claimed, "the claim's commit was not confirmed")
	if !outdated {
		m.pace.shrink(m.pace.size)
		m.pace.stepAt = now.Add(pauseAfterFailure)
		m.marks = nil // the step may yet be committed, and say that they were not written
	}
	m.forget()
	m.keepSlots()
}

func (m *Machine) withdraw(calls []Call, cause string) {
	for _, c := range calls {
		m.Hear(c.Unsent(cause))
	}
}

// finish drops from memory what the next steps are not likely to need.
func (m *Machine) finish(s Step) {
	b := m.book
	for _, e := range m.work.payloads {
		e.Body, e.Fields = nil, nil
	}
	for _, c := range s.Changes {
		e := c.Entry
		e.Body, e.Fields = nil, nil
		if l := b.lanes[e.User]; l != nil {
			for _, p := range l.unstored {
				delete(b.histories, p.Transfer) // its turn is far off
			}
			l.unstored = nil
		}
		if b.histories[e.Transfer].Find(func(e *attempt.Entry) bool { return !e.Finished() }) == nil {
			delete(b.histories, e.Transfer)
		}
	}
	m.marks, m.work = m.work.marks, work{}
	m.keepSlots()
	m.agenda.tidy()
	if len(b.histories)+len(b.lanes)+b.places > mostKnown+4*len(m.calls) {
		b.keepOnly(m.agenda.page(awaited).heads)
	}
}

// keepOnly forgets all but the transfers of some heads.
func (b *Book) keepOnly(heads []*Head) {
	histories := b.histories
	b.histories, b.lanes, b.places = map[string]attempt.History{}, map[string]*lane{}, 0
	for _, h := range heads {
		if history, known := histories[h.Transfer]; known {
			b.histories[h.Transfer] = history
		}
	}
}

// Remembered counts the transfers, lanes, places and heads in memory.
func (m *Machine) Remembered() (count int) {
	for _, p := range m.agenda.pages {
		count += len(p.heads)
	}
	if b := m.book; b != nil {
		count += len(b.histories) + len(b.lanes) + b.places
	}
	return count
}
