package topic

import (
	"context"
	"errors"
	"fmt"

	"github.com/segmentio/kafka-go"
)

// Want grows the topic to count partitions if it has fewer, and then asks in the ledger for a repartition to them.
func (t *Topic) Want(ctx context.Context, count int) error {
	has, err := t.count(ctx)
	if err == nil && has < count {
		err = t.grow(ctx, count)
	}
	if err != nil {
		return t.Kafka.Explain(ctx, err)
	}
	ends, err := t.newEnds(ctx, count)
	if err != nil {
		return err
	}
	return t.book.WantPartitions(ctx, ends)
}

func (t *Topic) grow(ctx context.Context, count int) error {
	ctx, cancel := context.WithTimeout(ctx, 2*requestTimeout)
	defer cancel()
	grown, err := t.Kafka.Client.CreatePartitions(ctx, &kafka.CreatePartitionsRequest{Topics: []kafka.TopicPartitionsConfig{{Name: t.Name, Count: int32(count)}}})
	if err != nil {
		return err
	}
	// That refusal means that the topic has so many already.
	if err := grown.Errors[t.Name]; err != nil && !errors.Is(err, kafka.InvalidPartitionNumber) {
		return fmt.Errorf("cannot add partitions to topic %s: run kafka-topics.sh --alter --topic %[1]s --partitions %d, and then this command again (%w)", t.Name, count, err)
	}
	return nil
}
