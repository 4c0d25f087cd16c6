package simulation

import (
	"cmp"
	"slices"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/transfer"
)

// ledger stands in for package ledger and its tables. Each transaction is one event.
type ledger struct {
	w *world
	stored
	// witnessed is the highest count of writes. Unlike the real one, it is never late.
	witnessed int
	touched   []*entry
}

// stored is what a backup keeps.
type stored struct {
	entries   []*entry // by Seq
	histories map[string]attempt.History
	gates     map[string]*gate.Gate
	fences    [partitions]uint64
	offsets   [partitions]int

	writes                  int
	stopped                 bool
	nextCallAt, recoveredAt time.Time
}

type entry struct {
	attempt.Entry
	changedAt time.Time
}

type ref struct {
	seq      uint64
	transfer string
}

func refOf(e *attempt.Entry) ref { return ref{e.Seq, e.Transfer} }

func newLedger(w *world) *ledger {
	l := &ledger{w: w, stored: stored{histories: map[string]attempt.History{}, gates: map[string]*gate.Gate{gate.Whole: {}}}}
	for _, name := range w.destinations {
		l.gates[name] = &gate.Gate{}
	}
	return l
}

func (s *stored) clone() stored {
	c := *s
	c.entries, c.histories, c.gates = nil, map[string]attempt.History{}, map[string]*gate.Gate{}
	for _, e := range s.entries {
		copied := *e
		c.entries, c.histories[e.Transfer] = append(c.entries, &copied), append(c.histories[e.Transfer], &copied.Entry)
	}
	for name, g := range s.gates {
		copied := *g
		copied.Demands, c.gates[name] = slices.Clone(g.Demands), &copied
	}
	return c
}

func (l *ledger) find(r ref) *attempt.Entry {
	return l.histories[r.transfer].Find(func(e *attempt.Entry) bool { return e.Seq == r.seq })
}

func (l *ledger) begin() {
	if l.writes < l.witnessed {
		l.writes, l.stopped = l.witnessed, true
		l.w.reach(reachedStop, true)
		l.w.note("ledger: stopped")
	}
}

func (l *ledger) touch(e *attempt.Entry) {
	if kept := l.entries[e.Seq-1]; !slices.Contains(l.touched, kept) {
		l.touched = append(l.touched, kept)
	}
}

func (l *ledger) add(e attempt.Entry) *attempt.Entry {
	e.Seq, e.DueAt, e.Chore = uint64(len(l.entries)+1), l.w.now, attempt.ChoreNone
	added := &entry{Entry: e}
	l.entries, l.histories[e.Transfer] = append(l.entries, added), append(l.histories[e.Transfer], &added.Entry)
	l.touch(&added.Entry)
	return &added.Entry
}

// commit holds the entries to the schema's unique keys.
func (l *ledger) commit() {
	w := l.w
	for _, e := range l.touched {
		e.changedAt = w.now
		w.reached.states[e.State]++
		if w.tracing {
			w.note("  entry %d (transfer %s, user %s, %s): %s/%s attempt=%d call=%d marked=%t suspect=%t queued=%t %s",
				e.Seq, e.Transfer, e.User, e.Move.Kind, e.State, e.Chore, e.Attempt, e.Call, e.Marked, e.Suspect, e.Queued, e.Reason)
		}
		if turn, _ := e.turn(); turn == 0 && slices.ContainsFunc(l.entries, e.collides) {
			w.fail("a unique key refused entry %d, a second open attempt for its user or transfer", e.Seq)
		}
	}
	if len(l.touched) > 0 {
		w.stir()
	}
	l.touched, l.witnessed = l.touched[:0], l.writes
}

// turn is the generated column of that name.
func (e *entry) turn() (turn uint64, inLane bool) {
	if e.State.Open() || e.Chore == attempt.ChoreAwait {
		return 0, true
	}
	return e.Seq, !e.State.Ended()
}

func (e *entry) collides(other *entry) bool {
	turn, _ := other.turn()
	return other != e && turn == 0 && (other.User == e.User || other.Transfer == e.Transfer && other.State.Open() && e.State.Open())
}

func (l *ledger) first(user string) (first *attempt.Entry) {
	for _, e := range l.entries {
		if e.User != user {
			continue
		}
		if turn, inLane := e.turn(); turn == 0 || inLane && first == nil {
			first = &e.Entry
		}
	}
	return first
}

// promote gives the user's lane a head if it needs one, and returns it if it is to be called.
func (l *ledger) promote(user string) *attempt.Entry {
	e := l.first(user)
	if e != nil && !e.State.Open() && e.Chore == attempt.ChoreNone {
		e.Chore = attempt.ChoreCall
	}
	if e == nil || e.Chore != attempt.ChoreCall {
		return nil
	}
	return e
}

// head is a copy, and so may be stale.
type head struct {
	ref
	user, destination string
	partition         int
	chore             attempt.Chore
	queued            bool
	due               time.Time
}

func headOf(e *attempt.Entry) head {
	return head{refOf(e), e.User, e.Destination, e.Partition, e.Chore, e.Queued && e.Chore == attempt.ChoreCall, e.DueAt}
}

func byDue(a, b head) int { return cmp.Or(a.due.Compare(b.due), cmp.Compare(a.seq, b.seq)) }

func (l *ledger) take(partition int) (fence uint64, offset int) {
	l.begin()
	l.fences[partition]++
	l.commit()
	return l.fences[partition], l.offsets[partition]
}

func (l *ledger) owns(partition int, g grant) bool {
	return l.fences[partition] == g.fence && l.offsets[partition] >= g.offset
}

func (l *ledger) intake(partition int, records []record, next int) {
	l.begin()
	l.offsets[partition] = next
	for _, r := range records {
		h := l.histories[r.transfer]
		if h.Find(func(e *attempt.Entry) bool { return e.Event == r.event }) != nil {
			continue
		}
		r.move.Stayed = r.stayed
		r.move.Respelled = r.stayed && len(h) > 0 && h[len(h)-1].User == r.user
		headed := l.first(r.user) != nil
		e := l.add(attempt.Entry{Transfer: r.transfer, User: r.user, Event: r.event, Partition: partition, Move: r.move, State: transfer.StateWaiting})
		l.histories[r.transfer].Admit(e, l.recoveredAt)
		if !headed {
			e.Chore = attempt.ChoreCall
		}
	}
	l.commit()
}
