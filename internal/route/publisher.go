package route

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/segmentio/kafka-go"

	"github.com/binlane/binlane/sink"
)

const (
	// mostMessageBytes is under the size of request at which a broker hangs up, which would pass for an outage.
	mostMessageBytes = 64 << 20
	// missesOfTopic is how often a topic may be unknown, as it is while a broker starts, before it is looked for anew.
	missesOfTopic = 8
)

var (
	errTooLarge  = fmt.Errorf("it is larger than %d MB", mostMessageBytes>>20)
	errTopicGone = errors.New("a topic of the route is gone, so it is made again")
)

// publisher takes one batch after another to its end.
type publisher struct {
	runner *Runner
	pins   *pins
	// uncompressed is what earlier sinks have learnt of the brokers.
	uncompressed bool

	mu      sync.Mutex // keeps refused and the tracker in step
	refused *Message
}

// run returns when ctx ends, or a topic is gone or has lost records.
func (p *publisher) run(ctx context.Context) error {
	for {
		batch, err := p.runner.queue.take(ctx)
		if err == nil {
			err = p.publish(ctx, batch)
		}
		if err != nil {
			return err
		}
		p.runner.queue.finish()
	}
}

func (p *publisher) publish(ctx context.Context, batch []*Message) error {
	runner, statusColumn := p.runner, p.runner.route.StatusColumn
	if statusColumn == nil {
		return p.deliverAll(ctx, batch)
	}
	var screened []*Message
	err := runner.Retry(ctx, PartDelivery, func(ctx context.Context) (err error) {
		// Kafka is asked first, so that a row which is excluded during an outage is still left alone.
		if err = runner.host.Kafka.Reach(ctx); err == nil {
			screened, err = statusColumn.Screen(ctx, batch)
		}
		return err
	})
	if err == nil {
		err = p.deliverAll(ctx, screened)
	}
	// Only its status brings a swept row again after a crash. So the seal that would tell of its loss is saved first.
	if err == nil && slices.ContainsFunc(screened, func(m *Message) bool { return !m.logged }) {
		err = runner.holder.Save(ctx)
	}
	if err != nil {
		return err
	}
	return runner.Retry(ctx, PartDelivery, func(ctx context.Context) error { return statusColumn.Settle(ctx, screened) })
}

// deliverAll publishes all that comes before a message with a flaw or a new topic first, since that may have to wait.
func (p *publisher) deliverAll(ctx context.Context, messages []*Message) error {
	start := 0
	for i, m := range messages {
		if m.Flaw == nil && m.Size() > mostMessageBytes {
			m.Flaw = errTooLarge
		}
		if m.Flaw == nil && p.pins.open[m.Topic] > 0 {
			continue
		}
		if err := p.deliver(ctx, messages[start:i]); err != nil {
			return err
		}
		if err := p.clear(ctx, m); err != nil {
			return err
		}
		start = i
		if m.Dropped {
			start++
		}
	}
	return p.deliver(ctx, messages[start:])
}

// clear returns once a message is dropped, or has no flaw and an open topic.
func (p *publisher) clear(ctx context.Context, m *Message) error {
	for {
		why := m.Flaw
		if why == nil {
			why = p.open(ctx, m.Topic)
		}
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case why == nil:
			p.unpark(m)
			return nil
		case p.refuse(ctx, m, why):
			return nil
		}
		Pause(ctx, pauseAfterError)
	}
}

// open waits until the topic is there. It fails if ctx ends, or if a row chose a topic that can never be made.
// A configured one that cannot be made is no fault of any message.
func (p *publisher) open(ctx context.Context, topic string) error {
	for {
		err := Briefly(ctx, func(ctx context.Context) error {
			pinnedAt, err := p.pins.ensure(ctx, topic)
			if err != nil {
				return err
			}
			p.runner.receipts.rehash(topic, pinnedAt)
			return p.runner.receipts.identify(ctx, topic)
		})
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err == nil || errors.Is(err, errNoTopic) && topic != p.runner.route.Topic {
			p.trouble(topic, nil)
			return err
		}
		p.trouble(topic, err)
		Pause(ctx, pauseAfterError)
	}
}

// trouble keeps a topic's name out of the logs.
func (p *publisher) trouble(topic string, err error) {
	var subject string
	if pattern := p.runner.route.Topic; err != nil && topic != pattern && strings.Contains(err.Error(), topic) {
		err, subject = errors.New(strings.ReplaceAll(err.Error(), topic, pattern)), "topic "+topic
	}
	p.runner.Block(PartDelivery, err, subject)
}

// deliver returns once each message is acknowledged or dropped. Its sinks last no longer,
// so memory goes by the batch, however many topics there are.
func (p *publisher) deliver(ctx context.Context, messages []*Message) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	byTopic := map[string][]*Message{}
	for _, m := range messages {
		byTopic[m.Topic] = append(byTopic[m.Topic], m)
	}
	var sinks []*sink.Sink
	for topic, ours := range byTopic {
		s := p.newSink(topic, ours, fail)
		defer s.Close()
		for _, m := range ours {
			if s.Gather(ctx, m.Message) != nil {
				return context.Cause(ctx)
			}
		}
		s.Release()
		sinks = append(sinks, s)
	}
	for _, s := range sinks {
		if s.Flush(ctx) != nil || ctx.Err() != nil {
			return context.Cause(ctx)
		}
		p.uncompressed = p.uncompressed || s.Uncompressed()
	}
	return nil
}

func (p *publisher) newSink(topic string, messages []*Message, fail func(error)) *sink.Sink {
	misses, partitions := 0, p.pins.open[topic]
	return sink.New(sink.Config{
		Client: p.runner.host.Kafka.Client, Topic: topic, Partitions: partitions, Uncompressed: p.uncompressed,
		Ready: func(ctx context.Context, partition int) error {
			err := p.runner.receipts.assure(ctx, topic, partition)
			if isLoss(err) {
				fail(err)
			}
			return err
		},
		Stored: func(ctx context.Context, batch sink.Receipt) {
			if err := p.runner.receipts.take(ctx, batch, messages[batch.Last-1]); err != nil {
				fail(err)
			}
			p.runner.route.Tracker.Passed.Add(uint64(batch.Next - batch.First))
			// Nothing overtakes a refused message, so the topic was changed to take it.
			if m := p.parkedBy(); m != nil && m.Topic == topic && sink.Partition(m.Key, partitions) == batch.Partition {
				p.unpark(m)
			}
		},
		Refused: func(ctx context.Context, number uint64, why error) bool {
			m := messages[number-1]
			if m.Time.IsZero() && errors.Is(why, kafka.InvalidTimestamp) {
				return false // a clock is wrong, and not the message
			}
			return p.refuse(ctx, m, unquoted(why))
		},
		Trouble: func(err error) {
			if isLoss(err) {
				return // the gap tells of it
			}
			p.trouble(topic, unquoted(err))
			if errors.Is(err, kafka.UnknownTopicOrPartition) {
				misses++
				if misses == missesOfTopic {
					fail(errTopicGone)
				}
			}
		},
	})
}
