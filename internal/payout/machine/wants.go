package machine

import (
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
)

// Wants is what is to be read from the ledger.
type Wants struct {
	Transfers []string
	// Lanes are each to be read on from a place, for at least Depth entries.
	Lanes []Cursor
	Depth int
	// Queues are each to be read from their start.
	Queues []Queue
	// Payloads are to be given their Body and Fields.
	Payloads []*attempt.Entry
	// Removals are the transfers whose rows' removals are needed.
	Removals []string
}

func (w Wants) empty() bool {
	return len(w.Transfers)+len(w.Lanes)+len(w.Queues)+len(w.Payloads)+len(w.Removals) == 0
}

// Found is what the ledger has of some Wants. What it leaves out, it does not have.
type Found struct {
	Histories map[string]attempt.History
	Lanes     map[string]Stretch
	Queues    map[Queue]Front
	Removals  map[string]attempt.Removals
}

// Cursor is a place in a user's lane: that after the entry with a Seq, or with 0 its start.
type Cursor struct {
	User  string
	After uint64
}

// Stretch is a run of a lane's entries. More means that the lane may go on.
type Stretch struct {
	Places []Place
	More   bool
}

// Place is an entry in its lane. Head means that it has a chore.
type Place struct {
	attempt.Ref
	Head bool
}

// Queue is an owner's heads with one chore. Those that wait for room at a destination are in that destination's.
type Queue struct {
	Chore       attempt.Chore
	Destination string
}

// Front is a queue's heads that are due soonest. Unless Until is zero, there may be others that are due from then on.
type Front struct {
	Heads []Head
	Until time.Time
}

// Head is an entry that has a chore, without its values.
type Head struct {
	attempt.Ref
	User, Destination string
	DueAt             time.Time
}

// Learn takes what was read. What the book knows already stands, since it may have changed that.
func (b *Book) Learn(w Wants, f Found) {
	for _, transfer := range w.Transfers {
		if !b.knows(transfer) {
			b.histories[transfer] = f.Histories[transfer]
		}
	}
	for _, c := range w.Lanes {
		b.extend(c, f.Lanes[c.User])
	}
}

// Learn takes what was read for the Wants that Prepare or Lead gave.
func (m *Machine) Learn(w Wants, f Found) {
	m.book.Learn(w, f)
	for _, q := range w.Queues {
		m.agenda.page(q).fill(f.Queues[q])
	}
	if len(w.Removals) > 0 {
		m.work.removals = f.Removals
	}
}

// list gathers Wants, each thing once, and only what a book lacks.
type list struct {
	Wants
	book             *Book
	transfers, users map[string]bool
}

func (b *Book) newList() *list { return &list{book: b} }

func (l *list) transfer(id string) {
	if l.book.knows(id) || l.transfers[id] {
		return
	}
	if l.transfers == nil {
		l.transfers = map[string]bool{}
	}
	l.transfers[id] = true
	l.Transfers = append(l.Transfers, id)
}

// lane asks for more of a lane, unless so many of its entries are known, or all.
func (l *list) lane(user string, places int) {
	known := l.book.lanes[user]
	if user == "" || l.users[user] || known != nil && (known.whole || len(known.places) >= places) {
		return
	}
	if l.users == nil {
		l.users = map[string]bool{}
	}
	l.users[user] = true
	c := Cursor{User: user}
	if known != nil {
		c.After = known.after
	}
	l.Lanes = append(l.Lanes, c)
	l.Depth = max(leastDepth, mostPlaces/len(l.Lanes))
}
