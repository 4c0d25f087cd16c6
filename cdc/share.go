package cdc

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/binlane/binlane/cdc/internal/wire"
	"github.com/binlane/binlane/position"
)

// lookEvery is how often a reader with a connection of its own looks for one to share.
const lookEvery = 100 * time.Millisecond

// Share lets the readers of one address use one replication connection. The zero value is ready.
//
// A reader that has a connection leaves the latest few megabytes of events behind it, and never waits
// for another. A reader whose place is among those events takes them from there. It makes a connection
// of its own once it has fallen behind them or they stop coming, and gives that up when it has caught
// up. So each reader keeps its own tables, checkpoint, gaps and pace.
type Share struct {
	mu     sync.Mutex // comes before a trail's
	trails []*trail
}

// sharing is a walker's part in a Share. It has at most one of a trail and a seat.
type sharing struct {
	*Share
	leads    bool
	trail    *trail
	seat     *seat
	lookedAt time.Time
}

// lay begins the walker's trail, unless it has one from an earlier connection.
func (s *sharing) lay() {
	if s.trail == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.trail = &trail{}
		s.trails = append(s.trails, s.trail)
	}
}

// board reports whether the walker has a seat on another's trail. Its own trail
// ends in the same step, so that two walkers never wait for each other.
func (s *sharing) board(at position.Position) bool {
	if s.leads || s.seat != nil {
		return s.seat != nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lookedAt = time.Now()
	for _, other := range s.trails {
		if other == s.trail {
			continue
		}
		if s.seat = other.find(at); s.seat != nil {
			s.endTrail()
			return true
		}
	}
	return false
}

func (s *sharing) leave() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.endTrail()
}

func (s *sharing) endTrail() {
	if s.trail != nil {
		s.trails = slices.DeleteFunc(s.trails, func(t *trail) bool { return t == s.trail })
		s.trail.end()
		s.trail = nil
	}
}

// passOn follows each event of the walker's own connection, so a trail has only what its walker has accepted.
func (w *walker) passOn(event *wire.Event, first bool) error {
	s := w.sharing
	var place uint64
	if w.link.opened && !w.group.open && w.offset == w.at.Offset && w.at.FileCreated != 0 {
		place = w.offset
	}
	s.trail.add(logOf(w.at), w.loggedBy, event, first, place)
	if !s.leads && place != 0 && time.Since(s.lookedAt) >= lookEvery && s.board(w.at) {
		return errRenew
	}
	return nil
}

// ride reads from the walker's seat. It returns errRenew when that has no more.
func (w *walker) ride(ctx context.Context) error {
	seat := w.sharing.seat
	w.sharing.seat = nil
	w.link, w.offset, w.loggedBy = link{opened: true, borrowed: true}, w.at.Offset, seat.loggedBy
	if err := w.visit.opened(); err != nil {
		return err
	}
	var event wire.Event
	for {
		entries, err := seat.await(ctx, w.drained)
		if err != nil {
			return err
		}
		for i := range entries {
			e := &entries[i]
			if e.first {
				if err := w.drop(interrupted); err != nil {
					return err
				}
				w.offset = w.at.Offset
			}
			event.EventHeader = e.header
			event.Body.Set(e.body)
			if err := w.receive(&event); err != nil {
				return err
			}
		}
	}
}
