package machine

import (
	"cmp"
	"slices"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/gate"
)

// mostHeads bounds a page, and mostQueued that of a destination, of which there may be many.
const mostHeads, mostQueued = 4096, 256

// The queues that an owner always has. Repeats, and calls that wait for their destination, are kept
// apart from the other calls, since a backlog of either kind would hide those.
var (
	calls   = Queue{Chore: attempt.ChoreCall}
	repeats = Queue{Chore: attempt.ChoreRepeat}
	awaited = Queue{Chore: attempt.ChoreAwait}
)

// Size returns how many of a queue's heads are worth reading.
func (q Queue) Size() int {
	if q.Destination != gate.Whole {
		return mostQueued
	}
	return mostHeads
}

// QueueOf returns the queue that an entry is in, if it has a chore.
func QueueOf(e *attempt.Entry) Queue {
	if e.Queued && e.Chore == attempt.ChoreCall {
		return Queue{e.Chore, e.Destination}
	}
	return Queue{Chore: e.Chore}
}

// page is the front of a queue, due soonest first.
type page struct {
	Queue
	heads []*Head
	bySeq map[uint64]*Head
	// partial means that the ledger may have others, which are due from until on.
	partial bool
	until   time.Time
}

func sooner(a, b *Head) int { return cmp.Or(a.DueAt.Compare(b.DueAt), cmp.Compare(a.Seq, b.Seq)) }

func (p *page) hasHeads() bool { return len(p.heads) > 0 || p.partial }

func (p *page) fill(f Front) {
	p.heads, p.bySeq = nil, map[uint64]*Head{}
	p.partial, p.until = !f.Until.IsZero(), f.Until
	for _, h := range f.Heads {
		p.put(&h)
	}
}

func (p *page) forget() {
	p.fill(Front{})
	p.partial = true
}

func (p *page) put(h *Head) {
	if p.partial && h.DueAt.After(p.until) {
		return // it would overtake those that only the ledger has
	}
	at, _ := slices.BinarySearchFunc(p.heads, h, sooner)
	p.heads, p.bySeq[h.Seq] = slices.Insert(p.heads, at, h), h
	if len(p.heads) > p.Size() {
		last := p.heads[len(p.heads)-1]
		p.remove(last.Seq)
		p.partial, p.until = true, last.DueAt
	}
}

func (p *page) remove(seq uint64) {
	h, found := p.bySeq[seq]
	if !found {
		return
	}
	delete(p.bySeq, seq)
	if at, _ := slices.BinarySearchFunc(p.heads, h, sooner); at == 0 {
		p.heads = p.heads[1:]
	} else {
		p.heads = slices.Delete(p.heads, at, at+1)
	}
}

func (p *page) due(now time.Time) []*Head {
	count, _ := slices.BinarySearchFunc(p.heads, now, func(h *Head, now time.Time) int {
		if h.DueAt.After(now) {
			return 1
		}
		return -1
	})
	return p.heads[:count]
}

// hides reports whether the ledger may have heads that are due, beyond the page.
func (p *page) hides(now time.Time) bool { return p.partial && !p.until.After(now) }

// next returns when the queue's first head is due.
func (p *page) next(now time.Time) time.Time {
	switch {
	case len(p.heads) > 0:
		return p.heads[0].DueAt
	case p.partial:
		return p.until
	}
	return now.Add(gate.Forever)
}

// standingPages are the agenda's first: those of awaited, repeats and calls.
const standingPages = 3

// agenda has a page for each of an owner's queues.
type agenda struct {
	pages   []*page
	byQueue map[Queue]*page
}

func newAgenda() agenda {
	a := agenda{byQueue: map[Queue]*page{}}
	for _, q := range []Queue{awaited, repeats, calls} {
		a.page(q)
	}
	a.forget()
	return a
}

// recall adds the queues of some destinations, and leaves all to be read.
func (a *agenda) recall(destinations []string) {
	for _, destination := range destinations {
		a.page(Queue{attempt.ChoreCall, destination})
	}
	a.forget()
}

// page begins an empty one for a destination that has no queue. Only its owner's steps ever put a head there.
func (a *agenda) page(q Queue) *page {
	p := a.byQueue[q]
	if p == nil {
		p = &page{Queue: q, bySeq: map[uint64]*Head{}}
		a.pages, a.byQueue[q] = append(a.pages, p), p
	}
	return p
}

func (a *agenda) forget() {
	for _, p := range a.pages {
		p.forget()
	}
}

// drop takes an entry off its page.
func (a *agenda) drop(seq uint64, destination string) {
	for _, p := range a.pages[:standingPages] {
		p.remove(seq)
	}
	if p := a.byQueue[Queue{attempt.ChoreCall, destination}]; p != nil && destination != gate.Whole {
		p.remove(seq)
	}
}

// file puts an entry where its chore now belongs.
func (a *agenda) file(e *attempt.Entry) {
	a.drop(e.Seq, e.Destination)
	if e.Chore == attempt.ChoreCall || e.Chore == attempt.ChoreRepeat || e.Chore == attempt.ChoreAwait {
		a.page(QueueOf(e)).put(&Head{Ref: e.Ref(), User: e.User, Destination: e.Destination, DueAt: e.DueAt})
	}
}

// callPages returns those of calls, and of the destinations.
func (a *agenda) callPages() []*page { return a.pages[standingPages-1:] }

// queues returns the pages of the destinations.
func (a *agenda) queues() []*page { return a.pages[standingPages:] }

// tidy drops the destinations whose queue is empty, bounds the heads of all the others together, and lets the next one go first.
func (a *agenda) tidy() {
	a.pages = slices.DeleteFunc(a.pages, func(p *page) bool {
		empty := p.Destination != gate.Whole && !p.hasHeads()
		if empty {
			delete(a.byQueue, p.Queue)
		}
		return empty
	})
	queued := 0
	for _, p := range a.queues() {
		queued += len(p.heads)
		if queued > mostHeads {
			p.forget()
		}
	}
	if queues := a.queues(); len(queues) > 1 {
		first := queues[0]
		copy(queues, queues[1:])
		queues[len(queues)-1] = first
	}
}
