// Package sink delivers keyed messages to a Kafka topic, in order and with full
// acknowledgement.
//
// Invariants:
//   - A key always goes to the partition that Java's client would choose for the
//     configured count, whatever the topic has grown to.
//   - A partition has one batch in flight. A batch that fails is sent again until
//     it is acknowledged, and nothing overtakes it. A message may therefore appear
//     more than once, but its first appearance is in order.
//   - A partition's next batch waits for as long as the broker's quota asks.
//   - Memory is bounded: Send and Gather block while a partition's next batch is full.
package sink

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/segmentio/kafka-go"
)

// ErrClosed is returned once Close has been called.
var ErrClosed = errors.New("the sink is closed")

const (
	largestBatch  = 900 << 10 // under the broker's default limit of 1 MB
	smallestBatch = 64 << 10
	// largestSent bounds a batch as the broker stores it. A broker never gives a consumer one
	// that is more than about ten seconds' worth of its quota.
	largestSent = 256 << 10
	allBatches  = 16 << 20 // shared by the partitions' waiting batches
)

// Config says where messages go.
type Config struct {
	Client *kafka.Client
	Topic  string
	// Partitions is the count that keys are hashed over, at least 1.
	Partitions int
	// Uncompressed spares a broker that is known to refuse LZ4 the first batch in it.
	Uncompressed bool
	// Trouble, if set, is called with the error when a delivery fails, and with
	// nil when all partitions deliver again. It must not call the Sink.
	Trouble func(error)
	// Appended, if set, is told the offsets that the broker gave a batch, from first up to next,
	// before the batch counts as acknowledged. A partition's calls are serial. ctx ends at Close.
	Appended func(ctx context.Context, partition int, first, next int64)
	// Stored, if set, is called like Appended, and is also told which message was the batch's last.
	Stored func(context.Context, Receipt)
	// Ready, if set, is asked before each try to send a partition's batch. Its error fails that try. ctx ends at Close.
	Ready func(ctx context.Context, partition int) error
	// Refused, if set, is told of a message that the topic as it is will never take, such as one that is too
	// large. If it returns true, the message is dropped and counts as acknowledged. Otherwise it is sent again.
	// A partition's calls are serial. ctx ends at Close.
	Refused func(ctx context.Context, number uint64, why error) (drop bool)
}

// Receipt says where the broker put a batch.
type Receipt struct {
	Partition int
	// The batch has the offsets from First up to Next.
	First, Next int64
	// Last is the number of its last message.
	Last uint64
}

// Message is one Kafka record. A nil Key or Value is Kafka's null.
type Message struct {
	Key     []byte
	Value   []byte
	Headers []Header
	// Time is zero for the time of sending. So is any before 1970, which a broker that compresses cannot store.
	Time time.Time
}

// Header is one of a message's headers.
type Header struct {
	Name  string
	Value []byte
}

// Size returns the bytes of the message's key, value and headers.
func (m *Message) Size() int {
	size := len(m.Key) + len(m.Value)
	for _, h := range m.Headers {
		size += len(h.Name) + len(h.Value)
	}
	return size
}

// Sink numbers the messages that it is sent from 1, and delivers them in the
// background. Its methods may be called from any goroutine.
type Sink struct {
	config     Config
	batchBytes int
	ids        []int
	stop       context.CancelFunc
	workers    sync.WaitGroup
	// uncompressed is set once the broker has refused the codec.
	uncompressed atomic.Bool

	mu         sync.Mutex
	partitions []*partition
	sent       uint64
	failing    int
	closed     bool
	changed    chan struct{} // closed when a batch leaves or is acknowledged; nil while nobody waits
}

// New starts a sink. Close it when done.
func New(config Config) *Sink {
	ctx, stop := context.WithCancel(context.Background())
	s := &Sink{
		config:     config,
		batchBytes: min(max(allBatches/config.Partitions, smallestBatch), largestBatch),
		ids:        partitionIDs(config.Partitions),
		stop:       stop,
	}
	s.uncompressed.Store(config.Uncompressed)
	for _, id := range s.ids {
		p := &partition{id: id, limit: s.batchBytes, wake: make(chan struct{}, 1), waiting: newBatch(), flying: newBatch()}
		s.partitions = append(s.partitions, p)
		s.workers.Go(func() { s.deliver(ctx, p) })
	}
	return s
}

// Partition returns the partition of key among count.
func Partition(key []byte, count int) int {
	if count > len(usualIDs()) {
		return balance(key, partitionIDs(count))
	}
	return balance(key, usualIDs()[:count])
}

// usualIDs spares Partition a list for each key.
var usualIDs = sync.OnceValue(func() []int { return partitionIDs(10_000) })

func balance(key []byte, ids []int) int {
	return kafka.Murmur2Balancer{Consistent: true}.Balance(kafka.Message{Key: key}, ids...)
}

func partitionIDs(count int) []int {
	ids := make([]int, count)
	for i := range ids {
		ids[i] = i
	}
	return ids
}

// Send copies message into its partition's next batch, which leaves as soon as it may.
func (s *Sink) Send(ctx context.Context, message Message) error { return s.add(ctx, &message, false) }

// Gather is Send for a caller that has more at hand. The batch waits for that until it has a
// good size, or until Release or Flush. Few large batches cost a broker less than many small ones.
func (s *Sink) Gather(ctx context.Context, message Message) error {
	return s.add(ctx, &message, true)
}

// Release lets the batches leave that Gather has begun.
func (s *Sink) Release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.release()
}

func (s *Sink) release() {
	for _, p := range s.partitions {
		p.release()
	}
}

// add releases the batch at once, or if it gathers, when that is half full.
func (s *Sink) add(ctx context.Context, message *Message, gathers bool) error {
	p := s.partitions[balance(message.Key, s.ids)]
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.closed || !p.waiting.fits(message, p.limit) {
		s.release() // none waits for more while none can come
		if err := s.awaitChange(ctx); err != nil {
			return err
		}
	}
	s.sent++
	p.waiting.add(message, s.sent)
	if !gathers || len(p.waiting.data) >= p.limit/2 {
		p.release()
	}
	return nil
}

// Uncompressed reports whether batches go without compression, as they do once the broker has refused LZ4.
func (s *Sink) Uncompressed() bool { return s.uncompressed.Load() }

// Sent returns the number of the latest message.
func (s *Sink) Sent() uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.sent
}

// Acknowledged returns the number up to which every message is on all in-sync
// replicas.
func (s *Sink) Acknowledged() uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.acknowledged()
}

func (s *Sink) acknowledged() uint64 {
	upTo := s.sent
	for _, p := range s.partitions {
		for _, b := range [...]*batch{p.flying, p.waiting} {
			if b.count() > 0 {
				upTo = min(upTo, b.numbers[0]-1)
			}
		}
	}
	return upTo
}

// Flush waits until every message sent so far is acknowledged.
func (s *Sink) Flush(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.release()
	for target := s.sent; s.closed || s.acknowledged() < target; {
		if err := s.awaitChange(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Close stops delivery at once. An unacknowledged message may or may not arrive.
func (s *Sink) Close() {
	s.mu.Lock()
	s.closed = true
	s.announce()
	s.mu.Unlock()
	s.stop()
	s.workers.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range s.partitions {
		p.waiting, p.flying = p.waiting.retire(), p.flying.retire()
	}
}

// awaitChange is called with mu held, and lets go of it while it waits.
func (s *Sink) awaitChange(ctx context.Context) error {
	if s.closed {
		return ErrClosed
	}
	if s.changed == nil {
		s.changed = make(chan struct{})
	}
	changed := s.changed
	s.mu.Unlock()
	defer s.mu.Lock()
	select {
	case <-changed:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *Sink) announce() {
	if s.changed != nil {
		close(s.changed)
		s.changed = nil
	}
}
