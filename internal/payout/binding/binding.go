// Package binding binds a pipeline's ledger to its Kafka topic, and compares the two.
//
// Invariants:
//   - The topic is created only before it is pinned in the ledger. One that goes
//     missing later has lost records, and making it anew would hide that.
//   - Records that were on the topic before it was pinned are never taken in.
//   - The ledger's offsets are those of the topic with the pinned id. Nothing is taken
//     in from another, and only a sweep pins it.
package binding

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/platform/topic"
)

const ledgerTimeout = 15 * time.Second

// Topic is the topic that a pipeline's ledger has pinned.
type Topic struct {
	topic.Topic
	ledger *ledger.Ledger
}

// Bind returns the pipeline's topic. The first call ever creates it if need be, and pins it.
func Bind(ctx context.Context, cluster *connect.Kafka, book *ledger.Ledger, spec topic.Spec) (*Topic, error) {
	t := &Topic{topic.Topic{Kafka: cluster, Name: spec.Name}, book}
	pinned, err := book.Topic(ctx)
	if err == nil && pinned.Partitions == 0 {
		if err = t.pin(ctx, spec); err == nil {
			pinned, err = book.Topic(ctx)
		}
	}
	if err != nil {
		return nil, err
	}
	if pinned.Name != spec.Name {
		return nil, fmt.Errorf("the pipeline's records are on topic %s, and would be lost with %s: set kafka.topic to %[1]s", pinned.Name, spec.Name)
	}
	if pinned.ID == "" {
		err = t.identify(ctx, len(pinned.Offsets))
	}
	return t, err
}

// Find returns the topic that the pipeline is bound to. It writes nothing, and asks Kafka nothing.
func Find(ctx context.Context, cluster *connect.Kafka, book *ledger.Ledger) (*Topic, error) {
	pinned, err := book.Topic(ctx)
	if err == nil && pinned.Partitions == 0 {
		err = errors.New("the pipeline has never reached Kafka, so it has no partitions yet: set kafka.partitions, and start binlane run")
	}
	return &Topic{topic.Topic{Kafka: cluster, Name: pinned.Name}, book}, err
}

func (t *Topic) pin(ctx context.Context, spec topic.Spec) error {
	ends, err := t.Ensure(ctx, spec)
	if err != nil {
		return err
	}
	return t.ledger.PinTopic(ctx, t.Name, ends)
}

// Want grows the topic to count partitions if it has fewer, and then asks in the ledger for a repartition to them.
func (t *Topic) Want(ctx context.Context, count int) error {
	ends, err := t.Grow(ctx, count)
	if err != nil {
		return err
	}
	return t.ledger.WantPartitions(ctx, ends)
}
