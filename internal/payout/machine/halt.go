package machine

import (
	"slices"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/gate"
)

// Reload replaces the limits and the windows. It comes between two steps, and calls that were claimed go on.
func (m *Machine) Reload(limits gate.Limits, now time.Time) {
	m.limits, m.rules.Closed = limits, limits.Closed
	m.room.Reload(limits, now)
	if m.book != nil {
		m.book.rules.Closed = limits.Closed
	}
}

// HasWork reports whether there are calls to make or to wait for, which no pause and no window keeps back.
// A call in doubt that waits for its repeat is none of them, since only the executor can end it.
func (m *Machine) HasWork(now time.Time) bool {
	return m.Holder() != 0 && m.hasWork(now, func(destination string) bool { return m.room.Halted(destination, now) })
}

func (m *Machine) hasWork(now time.Time, halted func(destination string) bool) bool {
	if halted(gate.Whole) {
		return false
	}
	return m.inbox.waiting > 0 || slices.ContainsFunc(m.agenda.pages, func(p *page) bool {
		if p.Destination != gate.Whole {
			return p.hasHeads() && !halted(p.Destination)
		}
		unread := p.hides(now) || p.partial && len(p.heads) == 0
		return p.Queue != repeats && (unread || p.hasHeadBeyond(halted))
	})
}

// hasHeadBeyond reports whether a head's destination is not halted.
func (p *page) hasHeadBeyond(halted func(destination string) bool) bool {
	return slices.ContainsFunc(p.heads, func(h *Head) bool { return !halted(h.Destination) })
}

// wakeBefore is how long before a window's end the surveys pick up again. It is more than their longest period.
const wakeBefore = 2 * time.Second

// busy reports whether the machine has calls running, or ones to make other than in a window that goes on.
func (m *Machine) busy(now time.Time) bool {
	dormant := func(destination string) bool {
		return m.room.Closed(destination, 0, now) && m.room.Closure(destination, now).Until.Sub(now) > wakeBefore
	}
	doubts := m.agenda.page(repeats)
	return len(m.calls) > 0 || m.hasWork(now, dormant) || !dormant(gate.Whole) && (doubts.hides(now) || doubts.hasHeadBeyond(dormant))
}

// inTheWay reports whether a repeat cannot be made, and may hide others that can, since all destinations share their page.
func (m *Machine) inTheWay(h *Head, now time.Time) bool {
	return m.agenda.page(repeats).partial && m.mayCall() && m.room.Halted(h.Destination, now) && !m.room.Halted(gate.Whole, now)
}

// makeWay sends the repeats that are in the way to the back of their queue.
func (m *Machine) makeWay(learn read, now time.Time) bool {
	var heads []*Head
	for _, h := range m.agenda.page(repeats).due(now) {
		if len(heads) < m.pace.size && m.inTheWay(h, now) {
			heads = append(heads, h)
		}
	}
	if len(heads) == 0 {
		return true
	}
	lacking := m.book.newList()
	for _, h := range heads {
		lacking.transfer(h.Transfer)
	}
	if !m.fetch(learn, lacking, now) {
		return false
	}
	for _, h := range heads {
		m.agenda.drop(h.Seq, h.Destination)
		if e := m.book.entry(h.Ref); e != nil {
			m.book.change(func() { e.StandBack(m.room.Reopens(h.Destination, now), now) }, e)
		}
	}
	return true
}

// EndBackoffs makes those of the entries due that wait out a backoff or a Retry-After, and counts them.
func (b *Book) EndBackoffs(refs []attempt.Ref, now time.Time) (ended int) {
	for _, ref := range refs {
		e := b.entry(ref)
		if e == nil {
			continue
		}
		b.change(func() {
			if e.EndBackoff(now) {
				ended++
			}
		}, e)
	}
	return ended
}
