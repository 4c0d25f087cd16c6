package simulation

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/payout/machine"
)

// ledger stands in for package ledger and its tables. Each transaction is one event.
type ledger struct {
	w *world
	stored
}

// stored is what a backup keeps.
type stored struct {
	entries   []*attempt.Entry
	histories map[string]attempt.History
	bySeq     map[uint64]*attempt.Entry
	// lanes has the entries that are in a lane, in order, and chores those that have one.
	lanes    map[string][]*attempt.Entry
	chores   map[attempt.Chore]map[uint64]*attempt.Entry
	payloads map[payloadKey]payload
	removals map[string]attempt.Removals

	partitions [partitions]partition
	hashed     int
	numbers    machine.Numbers
	board      gate.Board

	writes      uint64
	stopped     bool
	recoveredAt time.Time
}

type payloadKey struct{ step, seq uint64 }

type payload struct{ body, fields []byte }

func newLedger(w *world) *ledger {
	empty := stored{
		payloads: map[payloadKey]payload{}, removals: map[string]attempt.Removals{},
		hashed: w.hashed, numbers: machine.Numbers{Partitions: partitions},
	}
	return &ledger{w, empty.clone()}
}

func (s *stored) clone() stored {
	c := *s
	c.entries, c.board = nil, s.board.Clone()
	c.payloads, c.removals = maps.Clone(s.payloads), maps.Clone(s.removals)
	c.histories, c.bySeq = map[string]attempt.History{}, map[uint64]*attempt.Entry{}
	c.lanes, c.chores = map[string][]*attempt.Entry{}, map[attempt.Chore]map[uint64]*attempt.Entry{}
	for _, e := range s.entries {
		c.put(*e)
	}
	return c
}

// put inserts or updates an entry, and keeps the indexes.
func (s *stored) put(to attempt.Entry) {
	e := s.bySeq[to.Seq]
	if e == nil {
		e = &attempt.Entry{}
		s.bySeq[to.Seq] = e
		s.entries = append(s.entries, e)
		s.histories[to.Transfer] = append(s.histories[to.Transfer], e)
	}
	delete(s.chores[e.Chore], e.Seq)
	*e = to
	if s.chores[e.Chore] == nil {
		s.chores[e.Chore] = map[uint64]*attempt.Entry{}
	}
	s.chores[e.Chore][e.Seq] = e

	lane := s.lanes[e.User]
	switch at, found := placeOf(lane, e.Seq); {
	case e.InLane() && !found:
		s.lanes[e.User] = slices.Insert(lane, at, e)
	case !e.InLane() && found:
		s.lanes[e.User] = slices.Delete(lane, at, at+1)
	}
}

func placeOf(lane []*attempt.Entry, seq uint64) (at int, found bool) {
	return slices.BinarySearchFunc(lane, seq, func(e *attempt.Entry, seq uint64) int { return cmp.Compare(e.Seq, seq) })
}

func (l *ledger) home(user string) *partition { return &l.partitions[machine.Home(user, l.hashed)] }

// withChore returns a holder's entries that have a chore, due soonest first.
func (l *ledger) withChore(holder gate.Holder, chore attempt.Chore) (found []*attempt.Entry) {
	for _, e := range l.chores[chore] {
		if l.home(e.User).holder == holder {
			found = append(found, e)
		}
	}
	slices.SortFunc(found, func(a, b *attempt.Entry) int { return cmp.Or(a.DueAt.Compare(b.DueAt), cmp.Compare(a.Seq, b.Seq)) })
	return found
}

func (l *ledger) read(holder gate.Holder, wants machine.Wants) machine.Found {
	found := machine.Found{
		Histories: map[string]attempt.History{}, Lanes: map[string]machine.Stretch{},
		Queues: map[machine.Queue]machine.Front{}, Removals: map[string]attempt.Removals{},
	}
	for _, id := range wants.Transfers {
		var h attempt.History
		for _, e := range l.histories[id] {
			h = append(h, new(detached(e)))
		}
		found.Histories[id] = h
	}
	for _, c := range wants.Lanes {
		found.Lanes[c.User] = l.stretch(c, wants.Depth)
	}
	for _, q := range wants.Queues {
		found.Queues[q] = l.front(holder, q)
	}
	for _, e := range wants.Payloads {
		p := l.payloads[payloadKey{e.PayloadStep, e.Seq}]
		e.Body, e.Fields = p.body, p.fields
	}
	for _, id := range wants.Removals {
		found.Removals[id] = l.removals[id]
	}
	return found
}

func detached(e *attempt.Entry) attempt.Entry {
	copied := *e
	copied.Body, copied.Fields = nil, nil
	copied.AnswerSteps = slices.Clone(e.AnswerSteps)
	return copied
}

func (l *ledger) stretch(c machine.Cursor, depth int) (s machine.Stretch) {
	from, _ := placeOf(l.lanes[c.User], c.After+1)
	rest := l.lanes[c.User][from:]
	for _, e := range rest[:min(len(rest), depth)] {
		s.Places = append(s.Places, machine.Place{Ref: e.Ref(), Head: e.Chore != attempt.ChoreNone})
	}
	s.More = len(rest) >= depth
	l.w.reach(reachedDeepLane, len(rest) > depth && c.After > 0)
	return s
}

func (l *ledger) front(holder gate.Holder, q machine.Queue) (f machine.Front) {
	for _, e := range l.withChore(holder, q.Chore) {
		if machine.QueueOf(e) != q {
			continue
		}
		if len(f.Heads) == q.Size() {
			f.Until = e.DueAt
			l.w.reach(reachedFullPage, q.Destination == gate.Whole)
			l.w.reach(reachedFullQueue, q.Destination != gate.Whole)
			break
		}
		f.Heads = append(f.Heads, machine.Head{Ref: e.Ref(), User: e.User, Destination: e.Destination, DueAt: e.DueAt})
	}
	return f
}

// finished reports whether every record is taken in, and no entry has anything left to do.
func (l *ledger) finished() bool {
	return l.caughtUp() && !l.stopped && !slices.ContainsFunc(l.entries, func(e *attempt.Entry) bool { return !e.Finished() })
}

func (l *ledger) noteUnfinished() {
	l.w.note("stopped=%t caught up=%t board=%+v", l.stopped, l.caughtUp(), l.board)
	for _, e := range l.entries {
		if !e.Finished() {
			l.note(e)
		}
	}
}

func (l *ledger) note(e *attempt.Entry) {
	if l.w.tracing {
		l.w.note("  entry %d (transfer %s, user %s, %s): %s/%s due=%s attempt=%d call=%d marked=%t,%t suspect=%t queued=%t %s", e.Seq, e.Transfer, e.User,
			e.Move.Kind, e.State, e.Chore, e.DueAt.Sub(epoch), e.Attempt, e.Call, e.Marked, e.Marking, e.Suspect, e.Queued, e.Reason.Code)
	}
}

func (l *ledger) caughtUp() bool {
	for i, p := range l.partitions {
		if p.offset < int64(len(l.w.relay.topic[i])) {
			return false
		}
	}
	return l.w.relay.published == len(l.w.relay.log)
}
