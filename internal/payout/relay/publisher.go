package relay

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/segmentio/kafka-go"

	"github.com/binlane/binlane/internal/payout/diagnosis"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/sink"
	"github.com/binlane/binlane/transfer"
)

const (

	// The bounds of the records that gather during one lookup of lanes.
	queueRecords = 2000
	queueBytes   = 2 << 20
)

// publisher sends records to the pipeline's topic, keyed by their users' lanes.
// Its methods are for one goroutine, except Acknowledged. The sink gathers the
// records, so the last few leave only at its Release or at Flush.
//
// A record whose lane is not known waits in a queue, and so does each after it
// until the queue is empty. The sink thus gets every record once and in order,
// which makes its numbers the publisher's. A lookup takes all that gathered during
// the last, so batches grow with load and never wait for a timer.
type publisher struct {
	sink       *sink.Sink
	relay      *Relay
	partitions int
	sent       uint64
	encoder    transfer.Encoder
	key, value []byte

	// ends has the offset that each partition is known to have reached. It is for the sink's workers.
	ends    []int64
	rewound atomic.Bool

	stop   context.CancelFunc
	worker sync.WaitGroup
	// wake is for the worker, and moved for whoever waits for it.
	wake, moved chan struct{}

	// owed counts the records in the queue and in the worker's hands.
	owed atomic.Int64

	mu    sync.Mutex
	queue queue
}

// queue holds records in buffers that are used again.
type queue struct {
	users  []string
	values []byte
	ends   []int // of each record's value
}

func (r *Relay) newPublisher(pinned ledger.Topic) *publisher {
	ctx, stop := context.WithCancel(context.Background())
	p := &publisher{
		relay: r, partitions: pinned.Partitions, ends: slices.Clone(pinned.Offsets), key: []byte{},
		stop: stop, wake: make(chan struct{}, 1), moved: make(chan struct{}, 1),
	}
	p.sink = sink.New(sink.Config{Client: r.Topic.Kafka.Client, Topic: r.Topic.Name, Partitions: p.partitions, Trouble: r.reportDelivery, Appended: p.appended})
	p.worker.Go(func() { p.work(ctx) })
	r.output.open(p)
	return p
}

// Sent returns the number of the latest record that publish took.
func (p *publisher) Sent() uint64 { return p.sent }

// Acknowledged returns the number up to which Kafka has every record.
func (p *publisher) Acknowledged() uint64 { return p.sink.Acknowledged() }

func (p *publisher) publish(ctx context.Context, record *transfer.Record) (err error) {
	if p == nil {
		return nil
	}
	p.value = p.encoder.Append(p.value[:0], record)
	if lane, known := p.relay.Ledger.Directory.KnownLane(ctx, record.UserID); known && p.drained() {
		p.key = append(p.key[:0], lane...)
		err = p.sink.Gather(ctx, sink.Message{Key: p.key, Value: p.value})
	} else {
		err = p.enqueue(ctx, record.UserID)
	}
	if err == nil {
		p.sent++
	}
	return err
}

func (p *publisher) enqueue(ctx context.Context, user string) error {
	q := &p.queue
	if err := p.await(ctx, func() bool { return len(q.users) < queueRecords && len(q.values) < queueBytes }); err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	q.values = append(q.values, p.value...)
	q.users, q.ends = append(q.users, user), append(q.ends, len(q.values))
	p.owed.Add(1)
	if len(q.users) == 1 {
		notify(p.wake)
	}
	return nil
}

func (p *publisher) work(ctx context.Context) {
	var taken queue
	key := []byte{} // nil would be Kafka's null
	for {
		select {
		case <-p.wake:
		case <-ctx.Done():
			return
		}
		p.mu.Lock()
		taken, p.queue = p.queue, queue{taken.users[:0], taken.values[:0], taken.ends[:0]}
		p.mu.Unlock()
		notify(p.moved)

		lanes, err := p.lanes(ctx, taken.users)
		for i, start := 0, 0; i < len(lanes) && err == nil; i, start = i+1, taken.ends[i] {
			key = append(key[:0], lanes[i]...)
			err = p.sink.Gather(ctx, sink.Message{Key: key, Value: taken.values[start:taken.ends[i]]})
		}
		if err != nil {
			return // the publisher is closed
		}
		p.sink.Release()
		p.owed.Add(-int64(len(lanes)))
		notify(p.moved)
	}
}

// lanes tries until ctx ends, as the sink does. No later record might come to take an error.
func (p *publisher) lanes(ctx context.Context, users []string) ([]string, error) {
	for {
		query, cancel := context.WithTimeout(ctx, queryTimeout)
		lanes, err := p.relay.Ledger.Directory.Lanes(query, users)
		cancel()
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		p.relay.Health.Report(diagnosis.CheckUsers, err)
		if err == nil {
			return lanes, nil
		}
		pause(ctx, pauseAfterError)
	}
}

func (p *publisher) drained() bool { return p.owed.Load() == 0 }

func (p *publisher) holds(condition func() bool) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return condition()
}

// await is for a condition that only the worker can make true.
func (p *publisher) await(ctx context.Context, condition func() bool) error {
	for !p.holds(condition) {
		select {
		case <-p.moved:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func notify(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}

// Flush returns once Kafka has every record so far.
func (p *publisher) Flush(ctx context.Context) error {
	if p == nil {
		return nil
	}
	if err := p.await(ctx, p.drained); err != nil {
		return err
	}
	return p.sink.Flush(ctx)
}

func (p *publisher) close() {
	if p != nil {
		p.stop()
		p.worker.Wait()
		p.sink.Close()
		p.relay.output.close(p)
		p.relay.Health.Report(diagnosis.CheckDelivery, nil)
		p.relay.Health.Report(diagnosis.CheckUsers, nil)
	}
}

func (r *Relay) reportDelivery(err error) {
	switch _, refused := errors.AsType[kafka.Error](err); {
	case refused:
		r.Health.Report(diagnosis.CheckDelivery, fmt.Errorf("topic %s does not take records, so they wait: %w", r.Topic.Name, err))
	case err != nil:
		r.Health.Pending(diagnosis.CheckDelivery, "waiting for Kafka") // the topic's own check says why
	default:
		r.Health.Report(diagnosis.CheckDelivery, nil)
	}
}
