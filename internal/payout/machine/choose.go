package machine

import (
	"slices"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/gate"
)

// mayCall is false for a ledger that may have lost writes, even for a turn that would make no call:
// a forgotten mark would pass for another's, and end its entry before a recovery can hold it.
func (m *Machine) mayCall() bool { return m.Trusted() && !m.draining }

// opens returns when a call to a destination next has room, unless another call ends or a deal comes before.
func (m *Machine) opens(destination string, repeat bool, now time.Time) time.Time {
	return later(m.room.Opens(destination, repeat, now), m.ready(repeat, now))
}

// ready returns when nothing but the gates keeps a call back.
func (m *Machine) ready(repeat bool, now time.Time) time.Time {
	if !m.mayCall() || m.pace.reach.probe != 0 || m.carried >= carriedBytes {
		return now.Add(gate.Forever)
	}
	if repeat {
		return m.pace.reach.nextProbe
	}
	return later(m.pace.reach.nextProbe, m.pace.checkAt)
}

func (m *Machine) free(destination string, repeat bool, now time.Time) int {
	switch {
	case m.opens(destination, repeat, now).After(now):
		return 0
	case m.pace.reach.lost():
		return max(0, 1-len(m.marks))
	}
	return min(m.room.Free(destination, repeat, now), m.pace.size)
}

// wanted returns how many of a page's heads could take their turn now.
func (m *Machine) wanted(p *page, now time.Time) int {
	if p.Queue == awaited {
		return m.pace.size
	}
	return m.free(p.Destination, p.Queue == repeats, now)
}

// Next returns when a step is next worth taking, unless the machine is told of something before.
func (m *Machine) Next(now time.Time) time.Time {
	next := now.Add(gate.Forever)
	switch {
	case len(m.facts.pending)+len(m.inbox.strays)+len(m.marks) > 0:
		next = now
	case m.Holder() == 0 || m.draining:
	case m.Forgetful():
		next = now
	default:
		next = earlier(m.nextTurn(now), m.nextIntake(now))
		if m.lacksWitness() {
			next = earlier(next, m.pace.witnessAt)
		}
	}
	return later(next, m.pace.stepAt)
}

func (m *Machine) nextIntake(now time.Time) time.Time {
	switch {
	case len(m.inbox.deliveries) == 0:
		return now.Add(gate.Forever)
	case len(m.inbox.deliveries[0].Arrivals) == 0:
		return now
	}
	return earlier(m.pace.bulkAt(), m.opens(gate.Whole, false, now))
}

func (m *Machine) nextTurn(now time.Time) time.Time {
	next := m.agenda.page(awaited).next(now)
	for _, p := range m.agenda.callPages() {
		next = earlier(next, later(p.next(now), m.opens(p.Destination, false, now)))
	}
	p, seen := m.agenda.page(repeats), map[string]bool{}
	for _, h := range p.heads {
		if seen[h.Destination] {
			continue
		}
		seen[h.Destination] = true
		at := h.DueAt
		if !m.inTheWay(h, now) {
			at = later(at, m.opens(h.Destination, true, now))
		}
		next = earlier(next, at)
	}
	if p.partial && len(p.heads) == 0 {
		next = earlier(next, later(p.until, m.opens(gate.Whole, true, now)))
	}
	return next
}

// choose returns the calls whose deadline has passed, and the heads whose turn it is. Both the
// new calls and the rest may fill the room, since the new ones may only get queued. They take turns to go first.
func (m *Machine) choose(now time.Time) []*Head {
	overdue := m.agenda.page(awaited).due(now)
	overdue = overdue[:min(len(overdue), m.pace.size)]
	fresh, rest := m.chooseFresh(now), append(m.chooseRepeats(now), m.chooseQueued(now)...)
	if len(fresh) > 0 && len(rest) > 0 && m.random.IntN(2) == 0 {
		fresh, rest = rest, fresh
	}
	heads := slices.Concat(rest, fresh)
	return slices.Concat(overdue, heads[:min(len(heads), max(0, m.pace.size-len(m.marks)))])
}

func (m *Machine) chooseFresh(now time.Time) []*Head {
	due, free := m.agenda.page(calls).due(now), m.free(gate.Whole, false, now)
	switch {
	case free == 0 || len(due) == 0:
		return nil
	case m.room.Probing(gate.Whole) || m.pace.reach.lost():
		return m.chooseProbe(due)
	}
	return due[:min(len(due), free+m.pace.spare, m.pace.size)]
}

// chooseProbe goes by chance, since the oldest heads may be the very ones that always fail.
func (m *Machine) chooseProbe(due []*Head) []*Head {
	at := m.random.IntN(len(due))
	return due[at : at+1]
}

func (m *Machine) chooseRepeats(now time.Time) (chosen []*Head) {
	left, free := map[string]int{}, m.free(gate.Whole, true, now)
	for _, h := range m.agenda.page(repeats).due(now) {
		if len(chosen) == free {
			break
		}
		if _, asked := left[h.Destination]; !asked {
			left[h.Destination] = m.free(h.Destination, true, now)
		}
		if left[h.Destination] > 0 {
			left[h.Destination]--
			chosen = append(chosen, h)
		}
	}
	return chosen
}

func (m *Machine) chooseQueued(now time.Time) (chosen []*Head) {
	free := m.free(gate.Whole, false, now)
	for _, p := range m.agenda.queues() {
		due := p.due(now)
		count := min(len(due), m.free(p.Destination, false, now), free-len(chosen))
		if count > 0 && m.room.Probing(p.Destination) {
			due = m.chooseProbe(due)
		}
		chosen = append(chosen, due[:count]...)
	}
	return chosen
}

// queued reports whether a destination has a queue, which a new call joins at the back.
func (m *Machine) queued(destination string) bool {
	p := m.agenda.byQueue[Queue{attempt.ChoreCall, destination}]
	return destination != gate.Whole && p != nil && p.hasHeads()
}

// Spacing returns about how long the rate may keep this instance's next call back.
func (m *Machine) Spacing() time.Duration { return m.room.Spacing() }
