package target

import (
	"crypto/sha256"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/binlane/binlane/internal/route/feed"
)

// record is one that is not delivered yet.
type record struct {
	Place
	// Head is zero for an outbox's.
	feed.Head
	key, value []byte
	headers    []kafka.Header
	time       time.Time
	// sum is zero until digest is called.
	sum digest

	// err is the outcome of the call that has it, and only for that call to write.
	err error
	// failure is that of its last call, and failures counts them.
	failure  error
	failures int
	// firstFailedAt is what backlog.successes was at its first failure.
	firstFailedAt uint64

	// index is its place among the pending, and later is the next record of its queue.
	index int
	queue *queue
	later *record
}

func (r *record) size() int {
	size := len(r.key) + len(r.value)
	for _, h := range r.headers {
		size += len(h.Value)
	}
	return size
}

// digest returns that of the value.
func (r *record) digest() digest {
	if r.sum == (digest{}) {
		r.sum = sha256.Sum256(r.value)
	}
	return r.sum
}

// header returns nil if the record has none of that name.
func (r *record) header(name string) []byte {
	for _, h := range r.headers {
		if h.Key == name {
			return h.Value
		}
	}
	return nil
}
