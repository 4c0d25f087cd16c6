// Package topic binds a pipeline to its Kafka topic, and reads the topic's offsets.
//
// Invariants:
//   - The topic is created only before it is pinned in the ledger. One that goes
//     missing later has lost records, and making it anew would hide that.
//   - Records that were on the topic before it was pinned are never taken in.
package topic

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/binlane/binlane/internal/connect"
	"github.com/binlane/binlane/internal/ledger"
)

const requestTimeout = 5 * time.Second

// Spec says which topic to use, and how to create it.
type Spec struct {
	Name                          string
	Partitions, ReplicationFactor int
}

// Topic is a pipeline's topic.
type Topic struct {
	Kafka *connect.Kafka
	Name  string
	// Partitions is the pinned count that keys are hashed over.
	Partitions int
}

// Bind returns the pipeline's topic. The first call ever creates it if need be, and pins it.
func Bind(ctx context.Context, cluster *connect.Kafka, book *ledger.Ledger, spec Spec) (*Topic, error) {
	t := &Topic{Kafka: cluster, Name: spec.Name}
	pinned, err := book.Topic(ctx)
	if err == nil && pinned.Partitions == 0 {
		if err = t.pin(ctx, book, spec); err == nil {
			pinned, err = book.Topic(ctx)
		}
	}
	if err != nil {
		return nil, err
	}
	if pinned.Name != spec.Name {
		return nil, fmt.Errorf("the pipeline's records are on topic %s, and would be lost with %s: set kafka.topic to %[1]s", pinned.Name, spec.Name)
	}
	t.Partitions = pinned.Partitions
	return t, nil
}

func (t *Topic) pin(ctx context.Context, book *ledger.Ledger, spec Spec) error {
	count, err := t.count(ctx)
	if errors.Is(err, kafka.UnknownTopicOrPartition) {
		if err = t.create(ctx, spec); err == nil {
			count, err = t.count(ctx)
		}
	}
	if err != nil {
		return t.Kafka.Explain(ctx, err)
	}
	t.Partitions = count
	// A new partition takes a moment to get its leader.
	ends, err := t.Ends(ctx)
	for tries := 0; errors.As(err, new(kafka.Error)) && tries < 50 && ctx.Err() == nil; tries++ {
		time.Sleep(100 * time.Millisecond)
		ends, err = t.Ends(ctx)
	}
	if err != nil {
		return err
	}
	return book.PinTopic(ctx, t.Name, ends)
}

func (t *Topic) count(ctx context.Context) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	metadata, err := t.Kafka.Client.Metadata(ctx, &kafka.MetadataRequest{Topics: []string{t.Name}})
	if err != nil {
		return 0, err
	}
	if len(metadata.Topics) == 0 {
		return 0, kafka.UnknownTopicOrPartition
	}
	return len(metadata.Topics[0].Partitions), metadata.Topics[0].Error
}

func (t *Topic) create(ctx context.Context, spec Spec) error {
	ctx, cancel := context.WithTimeout(ctx, 2*requestTimeout)
	defer cancel()
	created, err := t.Kafka.Client.CreateTopics(ctx, &kafka.CreateTopicsRequest{Topics: []kafka.TopicConfig{
		{Topic: t.Name, NumPartitions: spec.Partitions, ReplicationFactor: spec.ReplicationFactor},
	}})
	if err != nil {
		return err
	}
	if err := created.Errors[t.Name]; err != nil && !errors.Is(err, kafka.TopicAlreadyExists) {
		return fmt.Errorf("cannot create topic %s: create it yourself, or correct kafka.partitions and kafka.replication_factor (%w)", t.Name, err)
	}
	return nil
}

// Ends returns the offset after each partition's last acknowledged record. It
// asks every leader, so it also tests that the topic can be reached.
func (t *Topic) Ends(ctx context.Context) ([]int64, error) {
	ends, err := t.offsets(ctx, kafka.LastOffset)
	return ends, t.Kafka.Explain(ctx, err)
}

// Starts returns the offset of each partition's oldest record.
func (t *Topic) Starts(ctx context.Context) ([]int64, error) {
	starts, err := t.offsets(ctx, kafka.FirstOffset)
	return starts, t.Kafka.Explain(ctx, err)
}

func (t *Topic) offsets(ctx context.Context, which int64) ([]int64, error) {
	count, err := t.count(ctx)
	if errors.Is(err, kafka.UnknownTopicOrPartition) || err == nil && count < t.Partitions {
		return nil, fmt.Errorf("topic %s was deleted, which leaves a gap: create it again with %d partitions, then run binlane sweep (%w)",
			t.Name, t.Partitions, kafka.UnknownTopicOrPartition)
	}
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	requests := make([]kafka.OffsetRequest, t.Partitions)
	for i := range requests {
		requests[i] = kafka.OffsetRequest{Partition: i, Timestamp: which}
	}
	listed, err := t.Kafka.Client.ListOffsets(ctx, &kafka.ListOffsetsRequest{Topics: map[string][]kafka.OffsetRequest{t.Name: requests}})
	if err != nil {
		return nil, fmt.Errorf("topic %s is not available: look at its brokers (%w)", t.Name, err)
	}
	offsets := make([]int64, t.Partitions)
	for _, p := range listed.Topics[t.Name] {
		if p.Error != nil {
			return nil, fmt.Errorf("partition %d of topic %s is not available: look at its brokers (%w)", p.Partition, t.Name, p.Error)
		}
		offsets[p.Partition] = max(p.FirstOffset, p.LastOffset) // the one not asked for is -1
	}
	return offsets, nil
}
