package cdc

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/binlane/binlane/cdc/internal/wire"
	"github.com/binlane/binlane/position"
)

const (
	ringBytes = 8 << 20
	pageBytes = 64 << 10
	// pageEvents take about half as much memory again.
	pageEvents = 512
)

// ring holds the latest events that one walker has read. What is added never
// changes, so those who follow read it without the lock and without a copy.
type ring struct {
	mu sync.Mutex
	// pages has the page with the number dropped first.
	pages   []*page
	dropped int
	size    int
	ended   bool
	// dueBy is when the walker counts as stalled or slow, unless it catches up again.
	dueBy   time.Time
	changed chan struct{} // nil while nobody waits
}

// page holds events after each of which the walker was in one file.
type page struct {
	log      position.Position // without an offset
	loggedBy int
	events   []sharedEvent
	bodies   []byte
	// least and most bound the events' places.
	least, most uint64
}

type sharedEvent struct {
	header replication.EventHeader
	// first is set at the start of a connection, which goes back to the walker's place.
	first bool
	body  []byte
	// heardAt is when a heartbeat came, in Unix nanoseconds. It may be read hours later.
	heardAt int64
	// place is the offset after the event, or 0 if no subscription can begin there.
	place uint64
}

func logOf(at position.Position) position.Position {
	return position.Position{Server: at.Server, File: at.File, FileCreated: at.FileCreated}
}

// add keeps an event, with a copy of its body.
func (r *ring) add(log position.Position, loggedBy int, e sharedEvent, body *wire.Body) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if body.Size() != int64(len(body.Head)) {
		// The rest is on disk, and only until the next event. So every subscription is lost.
		r.pages, r.dropped, r.size = nil, r.dropped+len(r.pages), 0
		r.announce()
		return
	}
	p := r.pageFor(log, loggedBy, len(body.Head))
	p.bodies = append(p.bodies, body.Head...)
	e.body = slices.Clip(p.bodies[len(p.bodies)-len(body.Head):])
	p.events = append(p.events, e)
	if e.place != 0 {
		p.most = e.place
		if p.least == 0 {
			p.least = e.place
		}
	}
}

func (r *ring) pageFor(log position.Position, loggedBy, size int) *page {
	if len(r.pages) > 0 {
		// A walker's first event comes before the one that tells who logged the file.
		p := r.pages[len(r.pages)-1]
		if len(p.events) < pageEvents && len(p.bodies)+size <= cap(p.bodies) && p.log == log && p.loggedBy == loggedBy {
			return p
		}
	}
	p := &page{log: log, loggedBy: loggedBy, events: make([]sharedEvent, 0, pageEvents), bodies: make([]byte, 0, max(size, pageBytes))}
	r.pages, r.size = append(r.pages, p), r.size+cap(p.bodies)
	for r.size > ringBytes {
		r.size -= cap(r.pages[0].bodies)
		r.pages, r.dropped = slices.Delete(r.pages, 0, 1), r.dropped+1
	}
	r.announce()
	return p
}

func (r *ring) extend(dueBy time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.dueBy = dueBy
}

// release wakes those who wait. Doing so for each event would cost the walker more than the copy.
func (r *ring) release() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.announce()
}

func (r *ring) end() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ended = true
	r.announce()
}

func (r *ring) announce() {
	if r.changed != nil {
		close(r.changed)
		r.changed = nil
	}
}

// find returns a subscription at a place, or nil if the ring lacks it or its walker is overdue.
func (r *ring) find(at position.Position) *subscription {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Until(r.dueBy) <= 0 {
		return nil
	}
	for n, p := range slices.Backward(r.pages) {
		if p.most == 0 || at.Offset < p.least || at.Offset > p.most || p.log != logOf(at) {
			continue
		}
		for i, e := range slices.Backward(p.events) {
			if e.place == at.Offset {
				return &subscription{ring: r, page: r.dropped + n, event: i + 1, loggedBy: p.loggedBy}
			}
		}
	}
	return nil
}

// subscription is the next event that one walker reads of another's ring.
type subscription struct {
	ring        *ring
	page, event int
	loggedBy    int
}

// await returns the next events, or errRenew if they are gone or overdue. It calls drained, if set, before it waits.
func (s *subscription) await(ctx context.Context, drained func()) ([]sharedEvent, error) {
	for ctx.Err() == nil {
		events, changed, dueBy := s.take()
		switch {
		case len(events) > 0:
			return events, nil
		case changed == nil || time.Until(dueBy) <= 0:
			return nil, errRenew
		case drained != nil:
			drained()
		}
		select {
		case <-changed:
		case <-time.After(time.Until(dueBy)):
		case <-ctx.Done():
		}
	}
	return nil, ctx.Err()
}

// take returns neither events nor a channel if there will be no more for this subscription.
func (s *subscription) take() (events []sharedEvent, changed <-chan struct{}, dueBy time.Time) {
	r := s.ring
	r.mu.Lock()
	defer r.mu.Unlock()
	if s.page < r.dropped {
		return nil, nil, r.dueBy
	}
	p := r.pages[s.page-r.dropped]
	if s.event == len(p.events) && s.page+1 < r.dropped+len(r.pages) {
		s.page, s.event = s.page+1, 0
		p = r.pages[s.page-r.dropped]
	}
	events, s.event = p.events[s.event:], len(p.events)
	if len(events) > 0 || r.ended {
		return events, nil, r.dueBy
	}
	if r.changed == nil {
		r.changed = make(chan struct{})
	}
	return nil, r.changed, r.dueBy
}
