package relay

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/binlane/binlane/position"
)

const (
	// silence is how long a reader must have waited for the server to have had nothing. An idle one speaks every 200 ms.
	silence = 100 * time.Millisecond
	// mostSightings bounds what is remembered while the reader, or Kafka, is behind.
	mostSightings = 600
)

// horizon is the time before which every move is on the topic. Nothing but reports depends on it.
//
// The age of the latest record would not do, since it grows while the table is idle. So there are three signs:
// a record was committed then; the binlog ended then where the reader has been since; or the server has had
// nothing to send. The last is needed because the saved position never reaches an end that is its own save.
type horizon struct {
	mu      sync.Mutex
	through time.Time
	current *sight
}

// sight is the horizon of one reading.
type sight struct {
	*horizon
	acknowledged func() uint64

	// moved means that the reader has, since the binlog's end was last looked at.
	moved bool
	// unread are ends that the reader has yet to reach, and unsent the times that wait for Kafka.
	unread []logEnd
	unsent []sighting

	// These are the reader's alone. waits counts those in a row that brought nothing.
	drainedAt time.Time
	sent      uint64
	waits     int
}

type logEnd struct {
	place position.Position
	at    time.Time
}

// sighting is a time, and the number of the last message from before it.
type sighting struct {
	at   time.Time
	sent uint64
}

// Through returns the time before which every move is on the topic, as far as this process has seen
// to that. It is zero if it has not. It may be called at any time.
func (r *Relay) Through() time.Time {
	h := &r.horizon
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.current != nil {
		h.current.settle()
	}
	return h.through
}

func (h *horizon) begin(acknowledged func() uint64) *sight {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.current = &sight{horizon: h, acknowledged: acknowledged}
	return h.current
}

// end keeps what Kafka has acknowledged by now.
func (s *sight) end() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.settle()
	s.current = nil
}

func (s *sight) progressed(at position.Position, committedAt time.Time, sent uint64, now time.Time) {
	s.waits = -1 // the wait that is ending brought this
	s.mu.Lock()
	defer s.mu.Unlock()
	s.moved = true
	if committedAt.Before(now) { // else that clock is ahead, and no use
		s.see(committedAt, sent)
	}
	for len(s.unread) > 0 && at.Reached(s.unread[0].place) {
		s.see(s.unread[0].at, sent)
		s.unread = s.unread[1:]
	}
}

// drained takes two waits in a row as the sign, since one may have been work on a large transaction.
func (s *sight) drained(sent uint64, now time.Time) {
	if s.waits++; sent != s.sent || now.Sub(s.drainedAt) < silence || s.drainedAt.IsZero() {
		s.waits = 0
	}
	if s.drainedAt, s.sent = now, sent; s.waits >= 2 {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.unread = nil
		s.see(now, sent)
	}
}

func (s *sight) see(at time.Time, sent uint64) {
	s.unsent = appendBounded(s.unsent, sighting{at, sent})
	s.settle()
}

func (s *sight) settle() {
	acknowledged := s.acknowledged()
	s.unsent = slices.DeleteFunc(s.unsent, func(seen sighting) bool {
		if seen.sent <= acknowledged && seen.at.After(s.through) {
			s.through = seen.at
		}
		return seen.sent <= acknowledged
	})
}

// appendBounded replaces the last of a full list.
func appendBounded[T logEnd | sighting](list []T, newest T) []T {
	return append(list[:min(len(list), mostSightings-1)], newest)
}

// stirred reports whether the reader has moved since the last call.
func (s *sight) stirred() (moved bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	moved, s.moved = s.moved, false
	return moved
}

func (s *sight) sawEnd(e logEnd) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unread = appendBounded(s.unread, e)
}

// probeEnd looks at the binlog's end once a second while the reader moves, until ctx ends.
func (r *Relay) probeEnd(ctx context.Context, s *sight) {
	for awaitWatch(ctx); ctx.Err() == nil; awaitWatch(ctx) {
		if !s.stirred() {
			continue
		}
		query, cancel := context.WithTimeout(ctx, queryTimeout)
		asked := time.Now()
		// The reading reports a server that fails.
		if place, err := position.Current(query, r.Binlog.Table.Session()); err == nil {
			s.sawEnd(logEnd{place, asked})
		}
		cancel()
	}
}
