package route

import (
	"cmp"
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

// progress is how far a route has come.
type progress struct {
	checkpoint position.Checkpoint
	note       Note
	through    time.Time
	// sent counts the messages before it. Of those, the checkpoint is past the first read, and the sweep past the first swept.
	sent, read, swept uint64
}

// passes reports whether a runner that starts from here leaves a message out.
func (p *progress) passes(number uint64, logged bool) bool {
	if logged {
		return number <= p.read
	}
	return number <= p.swept
}

// queue lies between a route's reading and its publishing. A batch takes all that has gathered,
// so batches grow with load and never wait for a timer.
type queue struct {
	mu       sync.Mutex
	messages []*Message
	size     int
	// taken counts the batches whose publishing has begun, and ended those of them that are done.
	taken, ended uint64
	// failure is why no more will end.
	failure error
	// tail holds once every message so far has ended. offer is told of each change, and of the batch that it waits for.
	tail    progress
	offer   func(p progress, batch uint64)
	changed chan struct{} // nil while nobody waits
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

func (q *queue) idle() bool { return len(q.messages) == 0 && q.ended == q.taken }

func (q *queue) hasRoom() bool { return len(q.messages) < queueMessages && q.size < queueBytes }

// add lets no batch take a part of the messages while there is room for more.
func (q *queue) add(ctx context.Context, messages ...*Message) (err error) {
	for len(messages) > 0 && err == nil {
		err = q.when(ctx, q.hasRoom, func() {
			if len(q.messages) == 0 {
				q.announce()
			}
			for ; len(messages) > 0 && q.hasRoom(); messages = messages[1:] {
				m := messages[0]
				q.tail.sent++
				m.number = q.tail.sent
				q.messages, q.size = append(q.messages, m), q.size+m.Size()
			}
		})
	}
	return err
}

// advance changes the progress that follows the messages so far.
func (q *queue) advance(change func(*progress)) {
	q.mu.Lock()
	defer q.mu.Unlock()
	change(&q.tail)
	batch := q.taken
	if len(q.messages) > 0 {
		batch++
	}
	q.offer(q.tail, batch)
}

func (q *queue) progress() progress {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.tail
}

func (q *queue) take(ctx context.Context) (batch []*Message, err error) {
	err = q.when(ctx, func() bool { return len(q.messages) > 0 }, func() {
		batch = q.messages
		q.messages, q.size = nil, 0
		q.taken++
		q.announce()
	})
	return batch, err
}

// finish ends the batch that take gave.
func (q *queue) finish() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.ended++
	q.announce()
}

// fail says that nothing takes batches any more.
func (q *queue) fail(why error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.failure = why
	q.announce()
}

// Acknowledged returns the number of the last batch whose messages have all ended.
func (q *queue) Acknowledged() uint64 {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.ended
}

// Flush returns nil once every message so far has ended.
func (q *queue) Flush(ctx context.Context) error {
	var failure error
	err := q.when(ctx, func() bool { return q.idle() || q.failure != nil }, func() { failure = q.failure })
	return cmp.Or(err, failure)
}
