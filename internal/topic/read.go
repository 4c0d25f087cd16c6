package topic

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/segmentio/kafka-go"
)

const readBytes = 256 << 10

// Read visits the values of a partition's records from one offset up to another. It belongs to no group, and commits nothing.
func (t *Topic) Read(ctx context.Context, partition int, from, to int64, visit func(value []byte) error) error {
	for from < to {
		fetched, err := t.Kafka.Client.Fetch(ctx, &kafka.FetchRequest{Topic: t.Name, Partition: partition, Offset: from, MinBytes: 1, MaxBytes: readBytes, MaxWait: pollEvery})
		if err == nil {
			err = fetched.Error
		}
		if err == nil {
			from, err = visitFrom(fetched.Records, from, visit)
		}
		if err != nil {
			return fmt.Errorf("read partition %d of topic %s: %w", partition, t.Name, err)
		}
	}
	return nil
}

func visitFrom(records kafka.RecordReader, from int64, visit func([]byte) error) (next int64, err error) {
	for next = from; ; {
		record, err := records.ReadRecord()
		if errors.Is(err, io.EOF) {
			return next, nil
		} else if err != nil {
			return next, err
		}
		if record.Offset < from {
			continue // a fetch begins with a whole batch
		}
		value, err := kafka.ReadAll(record.Value)
		if err == nil {
			err = visit(value)
		}
		if err != nil {
			return next, err
		}
		next = record.Offset + 1
	}
}
