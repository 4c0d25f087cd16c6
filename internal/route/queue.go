package route

import (
	"context"
	"sync"
	"time"

	"github.com/binlane/binlane/position"
)

const (
	// The bounds of what gathers while one batch is being published.
	queueMessages = 5000
	queueBytes    = 2 << 20
)

// mark is how far a route has come.
type mark struct {
	checkpoint position.Checkpoint
	note       Note
	// edition grows with each change to those two.
	edition uint64
	through time.Time
	// sent counts the messages before the mark. Of those, the checkpoint is past the first read, and the sweep past the first swept.
	sent, read, swept uint64
}

// passes reports whether a turn that starts from the mark leaves a message out.
func (m *mark) passes(number uint64, logged bool) bool {
	if logged {
		return number <= m.read
	}
	return number <= m.swept
}

// queue lies between a route's reading and its publishing. A batch takes all that has gathered,
// so batches grow with load and never wait for a timer.
type queue struct {
	mu       sync.Mutex
	messages []*Message
	size     int
	// busy means that a batch is being published.
	busy bool
	// tail holds once every message so far has ended, and done is the latest that holds.
	tail, done mark
	changed    chan struct{} // nil while nobody waits
}

// when runs do under the lock, as soon as ready is true.
func (q *queue) when(ctx context.Context, ready func() bool, do func()) error {
	q.mu.Lock()
	for !ready() {
		if q.changed == nil {
			q.changed = make(chan struct{})
		}
		changed := q.changed
		q.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
		q.mu.Lock()
	}
	defer q.mu.Unlock()
	do()
	return nil
}

func (q *queue) announce() {
	if q.changed != nil {
		close(q.changed)
		q.changed = nil
	}
}

func (q *queue) idle() bool { return len(q.messages) == 0 && !q.busy }

func (q *queue) add(ctx context.Context, m *Message) error {
	return q.when(ctx, func() bool { return len(q.messages) < queueMessages && q.size < queueBytes }, func() {
		q.tail.sent++
		m.number = q.tail.sent
		if q.messages, q.size = append(q.messages, m), q.size+m.Size(); len(q.messages) == 1 {
			q.announce()
		}
	})
}

// advance changes the mark that follows the messages so far.
func (q *queue) advance(change func(*mark)) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if change(&q.tail); q.idle() {
		q.done = q.tail
	}
}

func (q *queue) take(ctx context.Context) (batch []*Message, after mark, err error) {
	err = q.when(ctx, func() bool { return len(q.messages) > 0 }, func() {
		batch, after = q.messages, q.tail
		q.messages, q.size, q.busy = nil, 0, true
		q.announce()
	})
	return batch, after, err
}

// finish ends the batch that take gave.
func (q *queue) finish(after mark) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.done, q.busy = after, false; q.idle() {
		q.done = q.tail
	}
	q.announce()
}

func (q *queue) drain(ctx context.Context) error { return q.when(ctx, q.idle, func() {}) }

func (q *queue) marks() (tail, done mark) {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.tail, q.done
}
