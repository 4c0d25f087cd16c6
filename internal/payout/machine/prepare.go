package machine

import (
	"iter"
	"slices"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/gate"
)

// ahead is how many heads and records are read with those that a step needs, so that the next steps read nothing.
const ahead = 512

// work is the open step.
type work struct {
	began time.Time
	// turns are in the order in which they are taken.
	turns    []turn
	removals map[string]attempt.Removals
	// payloads are the entries that have been given their Body and Fields.
	payloads []*attempt.Entry
	claimed  []Call
	marks    []mark
	// strained means that the row check has failed, or was too large.
	strained bool
}

type turn struct {
	*attempt.Entry
	// mark is nil unless the entry's row is to be marked in this turn's check.
	mark *mark
}

// read asks for Wants, and reports whether they were learned.
type read func(Wants) bool

// Prepare opens a step: it applies facts, enters records, and chooses whose turn it is. Each of its Wants must be learned before the next.
func (m *Machine) Prepare(now time.Time) iter.Seq[Wants] {
	return func(yield func(Wants) bool) {
		m.work = work{began: now}
		m.room.Expire(now)
		m.pace.relax(now)
		for _, stage := range []func(read, time.Time) bool{m.refill, m.applyFacts, m.lead, m.makeWay, m.admit, m.lead, m.chooseTurns, m.readPayloads} {
			if !stage(yield, now) {
				return
			}
		}
	}
}

// Lead is the last part of a step before Close, and is used as Prepare is.
func (m *Machine) Lead(now time.Time) iter.Seq[Wants] {
	return func(yield func(Wants) bool) { m.lead(yield, now) }
}

// mostRefilled bounds the destinations' queues that one step reads. They take turns.
const mostRefilled = 8

// refill comes first, while the ledger has all that the pages have. A step's facts may yet free slots, so it counts on them.
func (m *Machine) refill(learn read, now time.Time) bool {
	var w Wants
	for _, p := range m.agenda.pages {
		wanted := m.wanted(p, now)
		if !m.room.Full(p.Destination, false, now) && !m.room.Closed(p.Destination, gate.WindowLead, now) { // or other calls would take each slot before the queue is read
			wanted += len(m.facts.pending)
		}
		if p.hides(now) && !m.draining && len(p.heads) < min(wanted, p.Size()/2) && len(w.Queues) < min(m.pace.size, mostRefilled) {
			w.Queues = append(w.Queues, p.Queue)
		}
	}
	return w.empty() || learn(w)
}

// fetch reads what a list has, if anything, and with it what the next steps are likely to need.
func (m *Machine) fetch(learn read, l *list, now time.Time) bool {
	if l.empty() {
		return true
	}
	for _, a := range m.inbox.first(min(2*ahead, 2*m.pace.size)) {
		l.transfer(a.Transfer)
		l.lane(a.lane(), 1)
	}
	heads := m.agenda.page(awaited).heads
	heads = slices.Clone(heads[:min(len(heads), ahead)])
	for _, p := range m.agenda.pages[1:] {
		if m.mayCall() && !m.room.Halted(p.Destination, now) && !m.room.Probing(p.Destination) {
			due := p.due(now)
			heads = append(heads, due[:min(len(due), ahead/len(m.agenda.callPages()))]...)
		}
	}
	for _, h := range heads[:min(len(heads), 2*m.pace.size)] {
		l.transfer(h.Transfer)
		depth := max(2, min(ahead/len(heads), mostPlaces/2, m.pace.size))
		l.lane(h.User, depth)
		if known := m.book.lanes[h.User]; known != nil {
			for _, p := range known.places[:min(len(known.places), depth)] {
				l.transfer(p.Transfer)
			}
		}
	}
	return learn(l.Wants)
}

func (m *Machine) applyFacts(learn read, now time.Time) bool {
	facts := m.facts.pending[:min(len(m.facts.pending), 2*m.pace.size)]
	lacking := m.book.newList()
	for _, f := range facts {
		lacking.transfer(f.Subject().Transfer)
	}
	if !m.fetch(learn, lacking, now) {
		return false
	}
	for _, f := range facts {
		if answer, is := f.Fact.(Answer); is {
			m.release(answer, now)
		}
		m.book.Apply(f.Fact, now)
	}
	m.facts.applied = len(facts)
	return true
}

func (m *Machine) lead(learn read, now time.Time) bool {
	for lacking := m.book.lead(); !lacking.empty(); lacking = m.book.lead() {
		if !m.fetch(learn, lacking, now) {
			return false
		}
	}
	for _, e := range m.book.moved {
		m.agenda.file(e)
	}
	m.book.moved = m.book.moved[:0]
	return true
}

// admit enters the records that there are slots for, or else a bulk of them if that is due.
func (m *Machine) admit(learn read, now time.Time) bool {
	if m.draining {
		return true
	}
	count := 0
	if p := m.agenda.page(calls); !p.hides(now) {
		count = m.free(gate.Whole, false, now) - len(p.due(now))
	}
	if !now.Before(m.pace.bulkAt()) {
		count = max(count, min(bulk, m.pace.size))
	}
	arrivals, lacking := m.inbox.first(max(count, 0)), m.book.newList()
	for _, a := range arrivals {
		lacking.transfer(a.Transfer)
		lacking.lane(a.lane(), 1)
	}
	if !m.fetch(learn, lacking, now) {
		return false
	}
	for _, a := range arrivals {
		m.book.Enter(a, now)
		m.pace.fedAt = now
	}
	m.inbox.taken = len(arrivals)
	return true
}

func (m *Machine) chooseTurns(learn read, now time.Time) bool {
	m.marks = slices.DeleteFunc(m.marks, func(k mark) bool {
		return !m.mayCall() || m.room.Paused(k.destination, now) || m.room.Closed(k.destination, gate.RateHorizon, now)
	})
	m.keepSlots()
	heads, lacking := m.choose(now), m.book.newList()
	for _, k := range m.marks {
		lacking.transfer(k.Transfer)
	}
	for _, h := range heads {
		lacking.transfer(h.Transfer)
	}
	if !m.fetch(learn, lacking, now) {
		return false
	}
	for i, k := range m.marks {
		if e := m.book.entry(k.Ref); e != nil && e.Chore == attempt.ChoreCall && e.Marking {
			m.work.turns = append(m.work.turns, turn{e, &m.marks[i]})
		}
	}
	marked := len(m.work.turns)
	for _, h := range heads {
		e := m.book.entry(h.Ref)
		switch {
		case e == nil:
			m.agenda.drop(h.Seq, h.Destination) // the ledger has lost it, which the next commit will show
		case !e.Marking || !slices.ContainsFunc(m.work.turns[:marked], func(t turn) bool { return t.Entry == e }):
			m.work.turns = append(m.work.turns, turn{Entry: e})
		}
	}
	return true
}

// readPayloads is for the few turns whose transfer has a past. Those that the step has no bytes left for wait for the next.
func (m *Machine) readPayloads(learn read, _ time.Time) bool {
	var w Wants
	bytes := 0
	m.work.turns = slices.DeleteFunc(m.work.turns, func(t turn) bool {
		h := m.book.histories[t.Transfer]
		if t.Chore == attempt.ChoreAwait || len(h) == 1 && t.PayloadStep == 0 {
			return false
		}
		if bytes >= stepBytes {
			return true
		}
		for _, e := range h {
			if e.PayloadStep != 0 && !slices.Contains(w.Payloads, e) {
				w.Payloads = append(w.Payloads, e)
				bytes += e.PayloadBytes
			}
		}
		if t.Chore == attempt.ChoreCall && h.Obstacle(t.Move) != nil {
			w.Removals = append(w.Removals, t.Transfer)
		}
		return false
	})
	m.work.payloads = w.Payloads
	return w.empty() || learn(w)
}
