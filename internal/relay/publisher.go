package relay

import (
	"context"
	"errors"
	"fmt"

	"github.com/segmentio/kafka-go"

	"github.com/binlane/binlane/sink"
	"github.com/binlane/binlane/transfer"
)

const deliveryCheck = "delivery"

// publisher sends records to the pipeline's topic, from one goroutine.
type publisher struct {
	*sink.Sink
	relay      *Relay
	key, value []byte
}

// newPublisher returns nil for a dry run, which publishes nothing and so needs no topic.
func (r *Relay) newPublisher(dryRun bool) *publisher {
	if dryRun {
		return nil
	}
	return &publisher{relay: r, Sink: sink.New(sink.Config{
		Client: r.Topic.Kafka.Client, Topic: r.Topic.Name, Partitions: r.Topic.Partitions, Trouble: r.reportDelivery,
	})}
}

func (p *publisher) publish(ctx context.Context, record *transfer.Record) error {
	if p == nil {
		return nil
	}
	p.key, p.value = append(p.key[:0], record.UserID...), record.AppendJSON(p.value[:0])
	return p.Send(ctx, sink.Message{Key: p.key, Value: p.value})
}

func (p *publisher) flush(ctx context.Context) error {
	if p == nil {
		return nil
	}
	return p.Flush(ctx)
}

func (p *publisher) close() {
	if p != nil {
		p.Close()
		p.relay.Health.Report(deliveryCheck, nil)
	}
}

func (r *Relay) reportDelivery(err error) {
	switch _, refused := errors.AsType[kafka.Error](err); {
	case refused:
		r.Health.Report(deliveryCheck, fmt.Errorf("topic %s does not take records, so they wait: %w", r.Topic.Name, err))
	case err != nil:
		r.Health.Pending(deliveryCheck, "waiting for Kafka") // the topic's own check says why
	default:
		r.Health.Report(deliveryCheck, nil)
	}
}
