package topic

import (
	"context"
	"errors"
	"fmt"

	"github.com/segmentio/kafka-go"
)

// Grow gives the topic count partitions if it has fewer, and returns the ends of the first count.
func (t *Topic) Grow(ctx context.Context, count int) ([]int64, error) {
	has, err := t.count(ctx)
	if err == nil && has < count {
		err = t.addPartitions(ctx, count)
	}
	if err != nil {
		return nil, t.Kafka.Explain(ctx, err)
	}
	return t.newEnds(ctx, count)
}

func (t *Topic) addPartitions(ctx context.Context, count int) error {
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
