package cdc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/binlane/binlane/cdc/internal/wire"
	"github.com/binlane/binlane/position"
)

const (
	// lookEvery is how often a reader with a connection of its own looks for one to share.
	lookEvery = 100 * time.Millisecond
	// shareTimeout is how long after a walker has last caught up others still wait for it.
	// An idle server sends a heartbeat five times as often.
	shareTimeout = time.Second
	// caughtUpAfter is how much waiting for the server, in all, shows that a walker has caught up.
	// A short read does not: with TLS every read is short.
	caughtUpAfter = 10 * time.Millisecond
)

// Share lets the readers of one address use one replication connection. The zero value is ready.
//
// A reader that has a connection leaves the latest few megabytes of events behind it, and never waits
// for another. A reader whose place is among those events takes them from there. It makes a connection
// of its own once it has fallen behind them, or has to wait for a reader that has been behind the server
// for a second, and gives that up when it can. So each keeps its own tables, checkpoint, gaps and pace.
type Share struct {
	timeout time.Duration // in place of the constant, if set

	mu    sync.Mutex // comes before a ring's
	rings []*ring
}

// sharing is a walker's part in a Share. It has at most one of a ring and a subscription.
type sharing struct {
	*Share
	leads        bool
	ring         *ring
	subscription *subscription
	lookedAt     time.Time
	// pausedAt is zero unless the walker may be waiting for the server.
	pausedAt time.Time
	waited   time.Duration // since it last caught up
}

// openRing begins the walker's ring, unless it has one from an earlier connection.
func (s *sharing) openRing() {
	if s.ring == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.ring = &ring{}
		s.rings = append(s.rings, s.ring)
	}
	s.caughtUp()
}

func (s *sharing) caughtUp() {
	s.waited = 0
	s.ring.extend(time.Now().Add(cmp.Or(s.timeout, shareTimeout)))
}

// pause comes before a read that may have to wait, and resume after each event.
func (s *sharing) pause() {
	s.ring.release()
	s.pausedAt = time.Now()
}

func (s *sharing) resume() {
	if s.pausedAt.IsZero() {
		return
	}
	s.waited += time.Since(s.pausedAt)
	s.pausedAt = (time.Time{})
	if s.waited >= caughtUpAfter {
		s.caughtUp()
	}
}

// subscribe reports whether the walker has a subscription to another's ring. Its own ring
// ends in the same step, so that two walkers never wait for each other.
func (s *sharing) subscribe(at position.Position) bool {
	if s.leads || s.subscription != nil {
		return s.subscription != nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lookedAt = time.Now()
	for _, other := range s.rings {
		if other == s.ring {
			continue
		}
		s.subscription = other.find(at)
		if s.subscription != nil {
			s.endRing()
			return true
		}
	}
	return false
}

func (s *sharing) leave() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.endRing()
}

func (s *sharing) endRing() {
	if s.ring != nil {
		s.rings = slices.DeleteFunc(s.rings, func(r *ring) bool { return r == s.ring })
		s.ring.end()
		s.ring = nil
	}
}

// receiveShared takes an event of the walker's own connection. The ring gets only what the walker has accepted.
func (w *walker) receiveShared(event *wire.Event, first bool) error {
	s := w.sharing
	s.resume()
	// Just after a transaction, a walker with more to do for it would never be as far. Now it has had time.
	if !s.leads && w.sharedPlace() != 0 && time.Since(s.lookedAt) >= lookEvery && s.subscribe(w.at) {
		return errRenew
	}
	if err := w.receive(event); err != nil {
		return err
	}
	e := sharedEvent{header: event.EventHeader, first: first, place: w.sharedPlace()}
	if event.IsHeartbeat() {
		e.heardAt = w.link.heardAt.UnixNano()
	}
	s.ring.add(logOf(w.at), w.loggedBy, e, &event.Body)
	return nil
}

// sharedPlace returns the walker's offset if one connection can take over from another there, or else 0.
func (w *walker) sharedPlace() uint64 {
	if w.link.opened && !w.group.open && w.offset == w.at.Offset && w.at.FileCreated != 0 && w.offset <= math.MaxUint32 {
		return w.offset
	}
	return 0
}

// readShared reads from the walker's subscription. It returns errRenew when that has no more.
func (w *walker) readShared(ctx context.Context) error {
	subscription := w.sharing.subscription
	w.sharing.subscription = nil
	w.link, w.offset, w.loggedBy = link{opened: true, borrowed: true}, w.at.Offset, subscription.loggedBy
	if err := w.visit.opened(); err != nil {
		return err
	}
	var event wire.Event
	for {
		events, err := subscription.await(ctx, w.drained)
		if errors.Is(err, errRenew) && w.at.Offset > math.MaxUint32 {
			// No connection can begin here, but one can at the latest checkpoint.
			return fmt.Errorf("%w: the shared connection was lost at an offset past 4 GB", ErrConnection)
		}
		if err != nil {
			return err
		}
		for i := range events {
			e := &events[i]
			if e.first {
				if err := w.drop(interrupted); err != nil {
					return err
				}
				w.offset = w.at.Offset
			}
			event.EventHeader = e.header
			if event.IsHeartbeat() {
				w.link.heardAt = time.Unix(0, e.heardAt)
			}
			event.Body.Set(e.body)
			if err := w.receive(&event); err != nil {
				return err
			}
		}
	}
}
