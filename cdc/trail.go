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
	trailBytes = 8 << 20
	pageBytes  = 64 << 10
	// pageEntries take about half as much memory again.
	pageEntries = 512
)

// trail holds the latest events that one walker has read. What is added never
// changes, so those who follow read it without the lock and without a copy.
type trail struct {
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
	entries  []entry
	bodies   []byte
	// least and most bound the entries' places.
	least, most uint64
}

type entry struct {
	header replication.EventHeader
	// first marks the start of a connection, which goes back to the walker's place.
	first bool
	body  []byte
	// heardAt is when a heartbeat came, in Unix nanoseconds. It may be read hours later.
	heardAt int64
	// place is the offset after the event, or 0 if no seat can begin there.
	place uint64
}

func logOf(at position.Position) position.Position {
	return position.Position{Server: at.Server, File: at.File, FileCreated: at.FileCreated}
}

// add keeps an entry, with a copy of its body.
func (t *trail) add(log position.Position, loggedBy int, e entry, body *wire.Body) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if body.Size() != int64(len(body.Head)) {
		// The rest is on disk, and only until the next event. So every seat is lost.
		t.pages, t.dropped, t.size = nil, t.dropped+len(t.pages), 0
		t.announce()
		return
	}
	p := t.pageFor(log, loggedBy, len(body.Head))
	p.bodies = append(p.bodies, body.Head...)
	e.body = slices.Clip(p.bodies[len(p.bodies)-len(body.Head):])
	p.entries = append(p.entries, e)
	if e.place != 0 {
		if p.most = e.place; p.least == 0 {
			p.least = e.place
		}
	}
}

func (t *trail) pageFor(log position.Position, loggedBy, size int) *page {
	if len(t.pages) > 0 {
		// A walker's first event comes before the one that tells who logged the file.
		p := t.pages[len(t.pages)-1]
		if len(p.entries) < pageEntries && len(p.bodies)+size <= cap(p.bodies) && p.log == log && p.loggedBy == loggedBy {
			return p
		}
	}
	p := &page{log: log, loggedBy: loggedBy, entries: make([]entry, 0, pageEntries), bodies: make([]byte, 0, max(size, pageBytes))}
	t.pages, t.size = append(t.pages, p), t.size+cap(p.bodies)
	for t.size > trailBytes {
		t.size -= cap(t.pages[0].bodies)
		t.pages, t.dropped = slices.Delete(t.pages, 0, 1), t.dropped+1
	}
	t.announce()
	return p
}

func (t *trail) extend(dueBy time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.dueBy = dueBy
}

// release wakes those who wait. Doing so for each event would cost the walker more than the copy.
func (t *trail) release() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.announce()
}

func (t *trail) end() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.ended = true
	t.announce()
}

func (t *trail) announce() {
	if t.changed != nil {
		close(t.changed)
		t.changed = nil
	}
}

// find returns a seat at a place, or nil if the trail lacks it or its walker is overdue.
func (t *trail) find(at position.Position) *seat {
	t.mu.Lock()
	defer t.mu.Unlock()
	if time.Until(t.dueBy) <= 0 {
		return nil
	}
	for n, p := range slices.Backward(t.pages) {
		if p.most == 0 || at.Offset < p.least || at.Offset > p.most || p.log != logOf(at) {
			continue
		}
		for i, e := range slices.Backward(p.entries) {
			if e.place == at.Offset {
				return &seat{trail: t, page: t.dropped + n, entry: i + 1, loggedBy: p.loggedBy}
			}
		}
	}
	return nil
}

// seat is the next entry that one walker reads of another's trail.
type seat struct {
	trail       *trail
	page, entry int
	loggedBy    int
}

// await returns the next entries, or errRenew if they are gone or overdue. It calls drained, if set, before it waits.
func (s *seat) await(ctx context.Context, drained func()) ([]entry, error) {
	for ctx.Err() == nil {
		entries, changed, dueBy := s.take()
		switch {
		case len(entries) > 0:
			return entries, nil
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

// take returns neither entries nor a channel if there will be no more for this seat.
func (s *seat) take() (entries []entry, changed <-chan struct{}, dueBy time.Time) {
	t := s.trail
	t.mu.Lock()
	defer t.mu.Unlock()
	if s.page < t.dropped {
		return nil, nil, t.dueBy
	}
	p := t.pages[s.page-t.dropped]
	if s.entry == len(p.entries) && s.page+1 < t.dropped+len(t.pages) {
		s.page, s.entry = s.page+1, 0
		p = t.pages[s.page-t.dropped]
	}
	if entries, s.entry = p.entries[s.entry:], len(p.entries); len(entries) > 0 || t.ended {
		return entries, nil, t.dueBy
	}
	if t.changed == nil {
		t.changed = make(chan struct{})
	}
	return nil, t.changed, t.dueBy
}
