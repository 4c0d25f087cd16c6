package bench

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/binlane/binlane/internal/dev/rig"
)

const bareClient = "bare client"

// A receiver is a service or a broker that a target delivers to.
type receiver struct {
	// target is the target's key in the configuration, with its value.
	target string
	// empty forgets all that has come, and count counts what has come since.
	empty func() error
	count func() (int, error)
	// The bare client has so many workers, each of which sends so many messages at a time.
	workers, batch int
	// connect returns how one worker sends.
	connect func() (send func([]feedMessage) error, err error)
}

// A feedMessage is a feed's record as a target sends it.
type feedMessage struct {
	id, turn   string
	key, value []byte
}

var deliveryWorks = []work{
	deliveryWork("rabbitmq", "RabbitMQ", 200_000, (*bench).newQueue, "Both publish persistent messages to a durable queue, 1,000 at a time on two connections, and await the confirms."),
	deliveryWork("redis", "Redis", 500_000, (*bench).newStream, "Both add entries to a stream, 1,000 at a time on two connections. Redis writes nothing to disk."),
	deliveryWork("http", "an HTTP service", 200_000, (*bench).newService, "Both make eight requests at a time to a service that answers at once."),
}

func deliveryWork(kind, title string, records int, start func(*bench, context.Context) (receiver, error), method string) work {
	return work{
		name: "target-" + kind, title: "A target's backlog, to " + title,
		prepare: func(ctx context.Context, r *bench) (plan, error) {
			to, err := start(r, ctx)
			if err != nil {
				return plan{}, err
			}
			b, err := r.newTargetBacklog(ctx, newBatch(r.scaled(records)), to)
			if err != nil {
				return plan{}, err
			}
			return plan{
				method: fmt.Sprintf("A feed's topic has %s updates. binlane reads them from Kafka, and the bare client, on the same library, has them in memory. %s "+
					"Timed at the receiver, from the first message to the last.", grouped(len(b.messages)), method),
				contenders: []contender{{binlane, b.targetTrial}, {bareClient, b.bareTrial}},
			}, nil
		},
		targets: []target{ratio("of the bare client's rate", rate, binlane, bareClient).atLeast(0.7)},
	}
}

// A targetBacklog is a feed's topic that each trial delivers again.
type targetBacklog struct {
	*pipeline
	to       receiver
	messages []feedMessage
}

func (r *bench) newTargetBacklog(ctx context.Context, moved batch, to receiver) (*targetBacklog, error) {
	s, err := r.newScene(ctx, moved)
	if err != nil {
		return nil, err
	}
	b := &targetBacklog{to: to}
	if b.pipeline, err = s.newPipeline(ctx, pipelineSettings{OnlyFeed: true, Target: to.target}); err != nil {
		return nil, err
	}
	if _, err := s.app.moveAll(ctx, moved); err != nil {
		return nil, err
	}
	relay, err := b.serve("relay", noBank)
	if err != nil {
		return nil, err
	}
	err = b.topic.read(ctx, offsets{}, moved.count, func(r *kgo.Record) {
		id := b.topic.name + ":transfers:" + (rand.Text() + rand.Text())[:32]
		b.messages = append(b.messages, feedMessage{id: id, turn: string(r.Headers[0].Value), key: r.Key, value: r.Value})
	})
	if err != nil {
		return nil, err
	}
	return b, relay.Stop()
}

func (b *targetBacklog) ready(ctx context.Context) (meter, error) {
	if err := b.to.empty(); err != nil {
		return meter{}, err
	}
	if err := b.settle(ctx); err != nil {
		return meter{}, err
	}
	return b.startMeter()
}

func (b *targetBacklog) targetTrial(ctx context.Context, _ int) (sample, error) {
	if err := b.app.exec(ctx, "DELETE FROM "+rig.StateSchema(b.topic.name)+".targets"); err != nil {
		return nil, err
	}
	m, err := b.ready(ctx)
	if err != nil {
		return nil, err
	}
	running, err := b.serve("consume", noBank)
	if err != nil {
		return nil, err
	}
	measured, err := b.watch(ctx, m, running)
	if err != nil {
		return nil, err
	}
	if err := b.end(ctx, running); err != nil {
		return nil, err
	}
	if count, err := b.to.count(); err != nil || count == len(b.messages) {
		return measured, err
	}
	return nil, fmt.Errorf("the receiver has more messages than the %d that there are", len(b.messages))
}

func (b *targetBacklog) bareTrial(ctx context.Context, _ int) (measured sample, err error) {
	batches := make(chan []feedMessage, len(b.messages))
	for some := range slices.Chunk(b.messages, b.to.batch) {
		batches <- some
	}
	close(batches)
	m, err := b.ready(ctx)
	if err != nil {
		return nil, err
	}
	workers, ctx := errgroup.WithContext(ctx)
	for range b.to.workers {
		workers.Go(func() error {
			send, err := b.to.connect()
			for some := range batches {
				if err != nil {
					break
				}
				err = send(some)
			}
			return err
		})
	}
	workers.Go(func() (err error) {
		measured, err = b.watch(ctx, m)
		return err
	})
	return measured, workers.Wait()
}

// watch waits for all the messages. Those that its first look finds are left out of the rate, as their time is.
func (b *targetBacklog) watch(ctx context.Context, m meter, senders ...rig.Process) (sample, error) {
	var first time.Time
	var early int
	err := rig.AwaitCount(ctx, len(b.messages), func() (int, error) {
		count, err := b.to.count()
		if count > 0 && first.IsZero() {
			first, early = time.Now(), count
		}
		return count, err
	}, senders...)
	if err != nil {
		return nil, err
	}
	last := time.Now()
	measured, err := m.read(len(b.messages), senders...)
	measured.setSpan(max(1, len(b.messages)-early), first, last)
	return measured, err
}
