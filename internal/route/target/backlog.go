package target

import (
	"cmp"
	"errors"
	"hash/maphash"
	"time"

	"github.com/binlane/binlane/internal/platform/lane"
)

const (
	// The bounds of the records that are held in memory.
	mostPending      = 4096
	mostPendingBytes = 8 << 20

	firstBackoff, longestBackoff = 250 * time.Millisecond, 10 * time.Second
	// downAfter calls in a row that fail, the destination gets one record at a time, with a pause of up to longestPause.
	downAfter    = 3
	longestPause = 4 * time.Second
)

// queue has a key's records in order, or one that need not wait for any other.
type queue struct {
	// key is a hash. Two keys that happened to share one would only wait for each other.
	key         uint64
	first, last *record
}

// tooSoon is a failure that says when to call again.
type tooSoon struct {
	error
	wait time.Duration
}

// backlog chooses the records that are delivered next. It has no I/O and no clock.
type backlog struct {
	manner
	// pending is in no order.
	pending []*record
	size    int
	queues  map[uint64]*queue
	seed    maphash.Seed
	// A queue is in a call, or ready for one, or resting after a failure.
	ready   []*queue
	resting *lane.Page[*queue, *queue]

	inFlight int
	// limit bounds a call's records once one has failed, since it may have been too large for its time. Until then it is 0.
	limit int
	// successes counts the calls that delivered something.
	successes uint64
	// streak counts the calls in a row that failed for the destination's sake, and trouble is the last such failure.
	streak      int
	trouble     error
	pausedUntil time.Time
}

func newBacklog(m manner) *backlog {
	return &backlog{manner: m, queues: map[uint64]*queue{}, seed: maphash.MakeSeed(), resting: lane.NewPage[*queue, *queue](mostPending)}
}

func (b *backlog) hasRoom() bool { return len(b.pending) < mostPending && b.size < mostPendingBytes }

func (b *backlog) down() bool { return b.streak >= downAfter }

func (b *backlog) add(r *record, now time.Time) {
	r.index, b.size = len(b.pending), b.size+r.size()
	b.pending = append(b.pending, r)
	key := maphash.Bytes(b.seed, r.key)
	if q := b.queues[key]; q != nil {
		r.queue, q.last.later = q, r
		q.last = r
		return
	}
	r.queue = &queue{key: key, first: r, last: r}
	if b.byKey {
		b.queues[key] = r.queue
	}
	b.wake(now)
	b.ready = append(b.ready, r.queue)
}

// wake makes the queues ready that have rested enough.
func (b *backlog) wake(now time.Time) {
	if due, some := b.resting.Next(); some && !due.After(now) {
		b.ready = append(b.ready, b.resting.Take(now, mostPending)...)
	}
}

// next returns when the next call may begin, or false if that waits for a record or a call.
func (b *backlog) next() (time.Time, bool) {
	due, some := b.resting.Next()
	if len(b.ready) > 0 || due.Before(b.pausedUntil) {
		due = b.pausedUntil
	}
	return due, (some || len(b.ready) > 0) && b.inFlight < b.calls && (b.inFlight == 0 || !b.down())
}

// begin returns the records of the next call, or none. Those of a key are side by side.
func (b *backlog) begin(now time.Time) []*record {
	if due, some := b.next(); !some || due.After(now) {
		return nil
	}
	b.wake(now)
	b.inFlight++
	most := cmp.Or(b.limit, b.records)
	if b.down() {
		most = 1 // a destination that does not answer may yet have taken it
	}
	call := make([]*record, 0, min(most, len(b.ready)))
	for len(b.ready) > 0 && len(call) < most {
		first := b.ready[0].first
		b.ready[0] = nil
		b.ready, call = b.ready[1:], append(call, first)
		for r := first.later; b.atomic && r != nil && len(call) < most; r = r.later {
			call = append(call, r)
		}
	}
	return call
}

// end takes the outcome of a call, and returns how many records it delivered.
func (b *backlog) end(call []*record, now time.Time) (delivered int) {
	b.inFlight--
	b.wake(now)
	var trouble error
	var telling bool
	for i, r := range call {
		q := r.queue
		if q.first != r {
			continue // an earlier one has failed
		}
		if r.err == nil {
			delivered++
			b.remove(r)
			if q.first != nil && (i+1 == len(call) || call[i+1] != q.first) {
				b.ready = append(b.ready, q)
			}
			continue
		}
		if r.failures == 0 {
			r.firstFailedAt = b.successes
		}
		r.failure, r.failures = r.err, r.failures+1
		b.resting.Put(q, now.Add(backoff(r.failures, longestBackoff)), q)
		if !isRefusal(r.err) {
			// One that goes on failing while others are taken tells nothing of the destination. A few
			// such would otherwise keep all other keys at one call in each pause.
			trouble, telling = r.err, telling || r.firstFailedAt == b.successes
			b.trouble = trouble
		}
	}
	if trouble == nil {
		b.limit = min(2*b.limit, b.records)
	} else {
		b.limit = max(1, delivered, len(call)/2)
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

// remove takes the first record of its queue.
func (b *backlog) remove(r *record) {
	last := len(b.pending) - 1
	moved := b.pending[last]
	moved.index, b.pending[r.index] = r.index, moved
	b.pending[last] = nil
	b.pending, b.size = b.pending[:last], b.size-r.size()
	r.queue.first = r.later
	if r.later == nil {
		delete(b.queues, r.queue.key)
	}
}

func (b *backlog) pause(trouble error, now time.Time) {
	var pause time.Duration
	if b.down() {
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

// oldest returns that of the pending records, and that of those which have failed. Either may be nil.
func (b *backlog) oldest() (pending, failed *record) {
	for _, r := range b.pending {
		pending = older(pending, r)
		if r.failure != nil {
			failed = older(failed, r)
		}
	}
	return pending, failed
}

// older takes nil for x.
func older(x, y *record) *record {
	if x != nil && cmp.Or(cmp.Compare(x.Version, y.Version), x.time.Compare(y.time), cmp.Compare(x.Partition, y.Partition), cmp.Compare(x.Offset, y.Offset)) < 0 {
		return x
	}
	return y
}
