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
	// mostStamps bounds what is remembered while the reader, or Kafka, is behind.
	mostStamps = 600
)

// horizon is the time before which every move is on the topic. Nothing but reports depends on it.
//
// The age of the latest record would not do, since it grows while the table is idle. So there are three signs:
// a record was committed then; the binlog ended then where the reader has been since; or the server has had
// nothing to send. The last is needed because the saved position never reaches an end that is its own save.
type horizon struct {
	mu      sync.Mutex
	through time.Time
	current *tracker
}

// tracker moves the horizon during one reading.
type tracker struct {
	*horizon
	acknowledged func() uint64

	// moved means that the reader has, since the binlog's end was last looked at.
	moved bool
	// unread are ends that the reader has yet to reach, and unsent the times that wait for Kafka.
	unread []logEnd
	unsent []stamp

	// These are the reader's alone. waits counts those in a row that brought nothing.
	drainedAt time.Time
	sent      uint64
	waits     int
}

type logEnd struct {
	place position.Position
	at    time.Time
}

// stamp is a time, and the number of the last message from before it.
type stamp struct {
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

func (h *horizon) begin(acknowledged func() uint64) *tracker {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.current = &tracker{horizon: h, acknowledged: acknowledged}
	return h.current
}

// end keeps what Kafka has acknowledged by now.
func (t *tracker) end() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.settle()
	t.current = nil
}

func (t *tracker) progressed(at position.Position, committedAt time.Time, sent uint64, now time.Time) {
	t.waits = -1 // the wait that is ending brought this
	t.mu.Lock()
	defer t.mu.Unlock()
	t.moved = true
	if committedAt.Before(now) { // else that clock is ahead, and no use
		t.see(committedAt, sent)
	}
	for len(t.unread) > 0 && at.Reached(t.unread[0].place) {
		t.see(t.unread[0].at, sent)
		t.unread = t.unread[1:]
	}
}

// drained takes two waits in a row as the sign, since one may have been work on a large transaction.
func (t *tracker) drained(sent uint64, now time.Time) {
	t.waits++
	if sent != t.sent || now.Sub(t.drainedAt) < silence || t.drainedAt.IsZero() {
		t.waits = 0
	}
	t.drainedAt, t.sent = now, sent
	if t.waits >= 2 {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.unread = nil
		t.see(now, sent)
	}
}

func (t *tracker) see(at time.Time, sent uint64) {
	t.unsent = appendBounded(t.unsent, stamp{at, sent})
	t.settle()
}

func (t *tracker) settle() {
	acknowledged := t.acknowledged()
	t.unsent = slices.DeleteFunc(t.unsent, func(seen stamp) bool {
		if seen.sent <= acknowledged && seen.at.After(t.through) {
			t.through = seen.at
		}
		return seen.sent <= acknowledged
	})
}

// appendBounded replaces the last of a full list.
func appendBounded[T logEnd | stamp](list []T, newest T) []T {
	return append(list[:min(len(list), mostStamps-1)], newest)
}

// takeMoved reports whether the reader has moved since the last call.
func (t *tracker) takeMoved() (moved bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	moved, t.moved = t.moved, false
	return moved
}

func (t *tracker) sawEnd(e logEnd) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.unread = appendBounded(t.unread, e)
}

// probeEnd looks at the binlog's end once a second while the reader moves, until ctx ends.
func (r *Relay) probeEnd(ctx context.Context, t *tracker) {
	for awaitWatch(ctx); ctx.Err() == nil; awaitWatch(ctx) {
		if !t.takeMoved() {
			continue
		}
		query, cancel := context.WithTimeout(ctx, queryTimeout)
		asked := time.Now()
		// The reading reports a server that fails.
		if place, err := position.Current(query, r.Binlog.Table.Session()); err == nil {
			t.sawEnd(logEnd{place, asked})
		}
		cancel()
	}
}
