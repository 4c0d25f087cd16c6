// Package machine decides what a consumer does. It has no I/O and no clock: it is told what has
// happened, and says what to read, check, commit and call. Package step carries that out.
//
// A Book is a part of the ledger in memory, with every change that anyone may make to it. A Machine is
// the book of one owner of partitions, who keeps it from step to step, and chooses whose turn it is.
//
// Why no transfer is paid twice:
//   - Only Machine.TakeTurns claims, and only through attempt.Rules.Turn, which sees the transfer's whole history.
//   - Every change to a transfer raises the revision of its first entry. The ledger takes a step only if
//     each revision is the one that the step began from, so no claim rests on a history that is out of date.
//   - Whoever else changes an owner's lanes, pauses the calls or takes its partitions moves its fence.
//     The ledger takes a step only at the fence that the last one left.
//   - After any failure the machine forgets all that it had read. It keeps only what the ledger has yet to be told.
//   - Calls come only from Committed, and none is claimed until the ledger is known to have all that Kafka has witnessed.
//
// Other invariants:
//   - Every lane that has work has one head: its oldest entry that is still in it. Only the head has a chore that leads to a call.
//   - Histories, lanes and queues in memory are caches. Any may be dropped between two steps, and all are bounded.
//   - A fact is kept until the ledger has it.
package machine

import (
	"math/rand/v2"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/gate"
)

// Machine is one instance's. It is not safe for concurrent use.
type Machine struct {
	rules  attempt.Rules
	limits gate.Limits
	random *rand.Rand
	facts  factQueue
	pace   pace
	// draining means that nothing new is begun.
	draining bool

	tenure
}

// tenure is what lasts for as long as the machine keeps its partitions.
type tenure struct {
	owned Ownership
	room  *gate.Room
	inbox inbox
	// calls are those whose answer has not been applied, by claim. claims counts all that were made.
	calls  map[uint64]running
	claims uint32
	// carried is the size of the calls' bodies and fields.
	carried int
	// marks are the rows that the last step has set out to mark.
	marks []mark
	// agenda has the heads that are due soonest.
	agenda agenda

	// book is nil while the machine has forgotten the ledger.
	book     *Book
	standing Standing
	// witnessed means that the ledger was whole when it was last compared with Kafka.
	witnessed bool
	work      work
}

// Ownership is the right to take in some partitions, and to claim in their lanes. The zero Ownership is none.
type Ownership struct {
	Holder gate.Holder
	// Offsets has the first offset that is not taken in, for each of the partitions.
	Offsets map[int]int64
	// Hashed is the count of partitions that users are spread over.
	Hashed int
	// Origin is that of the rate's ticks.
	Origin time.Time
}

// Standing is what an owner reads of the ledger before all else.
type Standing struct {
	Fence   uint64
	Offsets map[int]int64
	Numbers Numbers
	Gates   gate.Gates
	// Queues are the destinations that have one. A restore or a late commit may have brought back one that the owner saw empty.
	Queues []string
	// Stopped means that the ledger has lost writes, and waits for a recovery.
	Stopped     bool
	RecoveredAt time.Time
}

// New returns a machine that owns nothing.
func New(rules attempt.Rules, limits gate.Limits, seed uint64) *Machine {
	rules.Closed = limits.Closed
	m := &Machine{rules: rules, limits: limits, random: rand.New(rand.NewPCG(seed, 0)), pace: newPace()}
	m.Own(Ownership{})
	return m
}

// Own replaces the machine's partitions. The calls that it has running are from now on the ledger's to count.
func (m *Machine) Own(owned Ownership) {
	m.tenure = tenure{
		owned: owned, room: gate.NewRoom(owned.Holder, m.limits, owned.Origin),
		inbox: newInbox(owned.Offsets), calls: map[uint64]running{}, agenda: newAgenda(),
	}
	m.pace.forgetTimes()
}

// Holder is 0 while the machine owns nothing.
func (m *Machine) Holder() gate.Holder { return m.owned.Holder }

// Drain lets the machine take no more records or turns. It goes on recording facts.
func (m *Machine) Drain() { m.draining = true }

// Forgetful reports whether the machine needs a Standing.
func (m *Machine) Forgetful() bool { return m.Holder() != 0 && m.book == nil }

// Recall starts from the ledger as it stands. Without a Standing, the partitions are no longer the machine's.
func (m *Machine) Recall(s *Standing) {
	if s == nil || !m.inbox.resume(s.Offsets) {
		m.Own(Ownership{})
		return
	}
	m.standing = *s
	m.room.Pause(s.Gates)
	m.agenda.recall(s.Queues)
	m.book = NewBook(m.rules, s.RecoveredAt, s.Numbers, m.owned.Hashed)
	m.book.partitions = m.inbox.partitions()
}

// Distrust is for a sign that the ledger may have lost writes, though not this machine's.
func (m *Machine) Distrust() { m.forget() }

func (m *Machine) forget() {
	m.book, m.witnessed, m.work = nil, false, work{}
	m.agenda.forget()
	m.inbox.rewind()
	m.facts.rewind()
}

// NeedsWitness reports whether the ledger is to be compared with Kafka now.
func (m *Machine) NeedsWitness(now time.Time) bool {
	return m.lacksWitness() && !now.Before(m.pace.witnessAt)
}

func (m *Machine) lacksWitness() bool { return m.book != nil && !m.witnessed }

// Witnessed says whether Kafka has answered, and the ledger has all that it has witnessed.
func (m *Machine) Witnessed(whole bool, now time.Time) {
	m.witnessed = whole
	if !whole {
		m.pace.witnessAt = now.Add(pauseAfterFailure)
	}
}

// Trusted reports whether the ledger is known to have lost nothing.
func (m *Machine) Trusted() bool { return m.witnessed && !m.standing.Stopped }

func (m *Machine) owns(user string) bool {
	_, owned := m.owned.Offsets[Home(user, m.owned.Hashed)]
	return owned
}

// Survey is what a look at the ledger has shown, away from the steps.
type Survey struct {
	Board gate.Board
	// Fence is the holder's, or 0 if it has lost its partitions.
	Fence   uint64
	Numbers Numbers
}

// Inquiry is what a survey begins with.
type Inquiry struct {
	gate.Request
	fence uint64
}

// Inquire returns what to tell the other instances. One inquiry may be out at a time.
func (m *Machine) Inquire(now time.Time) Inquiry {
	var due map[string]int
	if m.mayCall() && !m.pace.reach.holdsBack(now) {
		due = m.wantedCalls(now)
	}
	return Inquiry{m.room.Request(due, now), m.standing.Fence}
}

// wantedCalls counts by gate the calls that lack only slots or the right to probe. Asking
// for those with any other call would keep them from an instance that could use them.
func (m *Machine) wantedCalls(now time.Time) map[string]int {
	due := map[string]int{}
	add := func(destination string, repeat bool, calls int) {
		if !m.room.Barred(destination, repeat, now) {
			due[destination] += calls
		}
	}
	add(gate.Whole, false, m.inbox.waiting)
	for _, h := range m.agenda.page(repeats).due(now) {
		add(h.Destination, true, 1)
	}
	if p := m.agenda.page(repeats); p.hides(now) && len(p.heads) == 0 {
		add(gate.Whole, true, 1) // the page is read only once there is room
	}
	for _, p := range m.agenda.callPages() {
		add(p.Destination, false, len(p.due(now)))
		if p.hides(now) {
			add(p.Destination, false, m.limits.MaxInFlight)
		}
	}
	whole := 0
	for name, calls := range due {
		whole += m.room.Passing(name, calls)
	}
	due[gate.Whole] = whole
	return due
}

// Surveyed takes an inquiry's result.
func (m *Machine) Surveyed(i Inquiry, s Survey, now time.Time) {
	if i.Lease.Holder != m.Holder() {
		return
	}
	m.room.Dealt(i.Request, s.Board, now)
	if m.book == nil {
		return
	}
	m.book.numbers.catchUp(s.Numbers)
	// A fence that the machine has moved meanwhile says nothing.
	if s.Fence != m.standing.Fence && i.fence == m.standing.Fence {
		m.forget()
	}
}

// SurveyPeriod returns how long after the last inquiry the next is due.
func (m *Machine) SurveyPeriod(now time.Time) time.Duration {
	busy := m.busy(now)
	switch {
	case m.room.Unsettled(now), busy && (m.room.Shared() || m.room.Probing(gate.Whole)):
		return 50 * time.Millisecond
	case busy || m.room.Shared():
		return 250 * time.Millisecond
	}
	return time.Second
}
