package target

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/binlane/binlane/internal/platform/lane"
	"github.com/binlane/binlane/internal/route/feed"
)

const (
	// The bounds of the records that are held in memory.
	mostPending      = 4096
	mostPendingBytes = 8 << 20

	firstBackoff, longestBackoff = 250 * time.Millisecond, 10 * time.Second
	// downAfter calls in a row that fail, the destination gets one call at a time, with a pause of up to longestPause.
	downAfter    = 3
	longestPause = 4 * time.Second
)

// record is one that is not delivered yet.
type record struct {
	Place
	feed.Head
	key, value []byte

	// err is the outcome of the call that has it, and only for that call to write.
	err error
	// failure is that of its last call, and failures counts them.
	failure  error
	failures int
	// firstFailedAt is what backlog.successes was at its first failure.
	firstFailedAt uint64
}

func (r *record) size() int { return len(r.key) + len(r.value) }

// laneName has a key, or the place of a record that need not wait for any other.
type laneName struct {
	key   string
	place Place
}

// tooSoon is a failure that says when to call again.
type tooSoon struct {
	error
	wait time.Duration
}

// backlog chooses the records that are delivered next. It has no I/O and no clock.
type backlog struct {
	manner
	pending map[Place]*record
	size    int
	lanes   map[laneName][]*record
	// heads has the first record of each lane that is in no call.
	heads *lane.Page[laneName, *record]

	inFlight int
	// successes counts the calls that delivered something.
	successes uint64
	// streak counts the calls in a row that failed for the destination's sake.
	streak      int
	pausedUntil time.Time
}

func newBacklog(m manner) *backlog {
	return &backlog{manner: m, pending: map[Place]*record{}, lanes: map[laneName][]*record{}, heads: lane.NewPage[laneName, *record](mostPending)}
}

func (b *backlog) laneOf(r *record) laneName {
	if b.byKey {
		return laneName{key: string(r.key)}
	}
	return laneName{place: r.Place}
}

func (b *backlog) hasRoom() bool { return len(b.pending) < mostPending && b.size < mostPendingBytes }

func (b *backlog) add(r *record, now time.Time) {
	name := b.laneOf(r)
	b.pending[r.Place], b.size = r, b.size+r.size()
	b.lanes[name] = append(b.lanes[name], r)
	if len(b.lanes[name]) == 1 {
		b.heads.Put(name, now, r)
	}
}

// next returns when the next call may begin, or false if that waits for a record or a call.
func (b *backlog) next() (time.Time, bool) {
	due, some := b.heads.Next()
	if due.Before(b.pausedUntil) {
		due = b.pausedUntil
	}
	return due, some && b.inFlight < b.calls && (b.inFlight == 0 || b.streak < downAfter)
}

// begin returns the records of the next call, or none.
func (b *backlog) begin(now time.Time) []*record {
	if due, some := b.next(); !some || due.After(now) {
		return nil
	}
	b.inFlight++
	return b.heads.Take(now, b.records)
}

// end takes the outcome of a call, and returns how many records it delivered.
func (b *backlog) end(call []*record, now time.Time) (delivered int) {
	b.inFlight--
	var trouble error
	var telling bool
	for _, r := range call {
		name := b.laneOf(r)
		if r.err != nil {
			if r.failures == 0 {
				r.firstFailedAt = b.successes
			}
			r.failure, r.failures = r.err, r.failures+1
			b.heads.Put(name, now.Add(backoff(r.failures, longestBackoff)), r)
			if !isRefusal(r.err) {
				// One that goes on failing while others are taken tells nothing of the destination. A few
				// such would otherwise keep all other keys at one call in each pause.
				trouble, telling = r.err, telling || r.firstFailedAt == b.successes
			}
			continue
		}
		delivered++
		delete(b.pending, r.Place)
		b.size -= r.size()
		b.lanes[name] = slices.Delete(b.lanes[name], 0, 1)
		if len(b.lanes[name]) == 0 {
			delete(b.lanes, name)
		} else {
			b.heads.Put(name, now, b.lanes[name][0])
		}
	}
	switch {
	case delivered > 0:
		b.streak, b.successes = 0, b.successes+1
	case trouble == nil:
		b.streak = 0
	case telling:
		b.streak++
	}
	b.pause(trouble, now)
	return delivered
}

func (b *backlog) pause(trouble error, now time.Time) {
	var pause time.Duration
	if b.streak >= downAfter {
		pause = backoff(b.streak-downAfter+1, longestPause)
	}
	if asked, said := errors.AsType[tooSoon](trouble); said {
		pause = max(pause, asked.wait)
	}
	if until := now.Add(pause); until.After(b.pausedUntil) {
		b.pausedUntil = until
	}
}

func backoff(failures int, longest time.Duration) time.Duration {
	return min(firstBackoff<<min(failures-1, 16), longest)
}

// refused returns copies of the records that were last refused, for another goroutine to read.
func (b *backlog) refused() (copies []record) {
	for _, r := range b.pending {
		if isRefusal(r.failure) {
			copies = append(copies, record{Place: r.Place, Head: r.Head, key: r.key, value: r.value, failure: r.failure})
		}
	}
	return copies
}

// sorted returns the pending records, the oldest first.
func (b *backlog) sorted() []*record {
	return slices.SortedFunc(maps.Values(b.pending), func(x, y *record) int {
		return cmp.Or(cmp.Compare(x.Version, y.Version), cmp.Compare(x.Partition, y.Partition), cmp.Compare(x.Offset, y.Offset))
	})
}
