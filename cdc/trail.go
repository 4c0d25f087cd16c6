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
	// trailSilence is how long a trail may bring nothing. An idle server sends a heartbeat five times as often.
	trailSilence = time.Second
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
	fedAt   time.Time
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
	// place is the offset after the event, or 0 if that is not between two transactions.
	place uint64
}

func logOf(at position.Position) position.Position {
	return position.Position{Server: at.Server, File: at.File, FileCreated: at.FileCreated}
}

func (t *trail) add(log position.Position, loggedBy int, event *wire.Event, first bool, place uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	body := event.Body.Head
	if event.Body.Size() != int64(len(body)) {
		// The rest is on disk, and only until the next event. No seat leads across the page that is left out.
		t.pages, t.dropped, t.size = nil, t.dropped+len(t.pages)+1, 0
		t.announce()
		return
	}
	p := t.pageFor(log, loggedBy, len(body))
	p.bodies = append(p.bodies, body...)
	p.entries = append(p.entries, entry{event.EventHeader, first, slices.Clip(p.bodies[len(p.bodies)-len(body):]), place})
	if place != 0 {
		if p.most = place; p.least == 0 {
			p.least = place
		}
	}
}

func (t *trail) pageFor(log position.Position, loggedBy, size int) *page {
	if len(t.pages) > 0 {
		if p := t.pages[len(t.pages)-1]; len(p.entries) < pageEntries && len(p.bodies)+size <= cap(p.bodies) && p.log == log {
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
	if t.fedAt = time.Now(); t.changed != nil {
		close(t.changed)
		t.changed = nil
	}
}

// find returns a seat at a place, or nil if the trail lacks it or has gone silent.
func (t *trail) find(at position.Position) *seat {
	t.mu.Lock()
	defer t.mu.Unlock()
	if time.Since(t.fedAt) >= trailSilence {
		return nil
	}
	for n, p := range slices.Backward(t.pages) {
		if at.Offset < p.least || at.Offset > p.most || p.log != logOf(at) {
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

// await returns the next entries, or errRenew if they are gone or do not come. It calls drained, if set, before it waits.
func (s *seat) await(ctx context.Context, drained func()) ([]entry, error) {
	for silent := false; ctx.Err() == nil; {
		entries, changed := s.take()
		switch {
		case len(entries) > 0:
			return entries, nil
		case changed == nil || silent:
			return nil, errRenew
		case drained != nil:
			drained()
		}
		select {
		case <-changed:
		case <-time.After(trailSilence):
			silent = true
		case <-ctx.Done():
		}
	}
	return nil, ctx.Err()
}

// take returns neither result if there will be no more for this seat.
func (s *seat) take() (entries []entry, changed <-chan struct{}) {
	t := s.trail
	t.mu.Lock()
	defer t.mu.Unlock()
	if s.page < t.dropped {
		return nil, nil
	}
	p := t.pages[s.page-t.dropped]
	if s.entry == len(p.entries) && s.page+1 < t.dropped+len(t.pages) {
		s.page, s.entry = s.page+1, 0
		p = t.pages[s.page-t.dropped]
	}
	if entries, s.entry = p.entries[s.entry:], len(p.entries); len(entries) > 0 || t.ended {
		return entries, nil
	}
	if t.changed == nil {
		t.changed = make(chan struct{})
	}
	return nil, t.changed
}
