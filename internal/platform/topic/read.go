package topic

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/segmentio/kafka-go"
)

const readBytes = 256 << 10

// Record is one of a topic's. Value is nil for a tombstone.
type Record struct {
	Offset     int64
	Key, Value []byte
	Headers    []kafka.Header
}

// Read visits the values of a partition's records from one offset up to another. It belongs to no group, and commits nothing.
func (t *Topic) Read(ctx context.Context, partition int, from, to int64, visit func(value []byte) error) (err error) {
	for from < to && err == nil {
		_, err = t.Fetch(ctx, partition, from, pollEvery, func(record Record) error {
			from = record.Offset + 1
			return visit(record.Value)
		})
	}
	return err
}

// Fetch visits a partition's next records, of which there are none if none comes within wait.
// It returns the offset after the last record that the partition has.
func (t *Topic) Fetch(ctx context.Context, partition int, from int64, wait time.Duration, visit func(Record) error) (end int64, err error) {
	fetched, err := t.Kafka.Client.Fetch(ctx, &kafka.FetchRequest{Topic: t.Name, Partition: partition, Offset: from, MinBytes: 1, MaxBytes: readBytes, MaxWait: wait})
	if err == nil {
		err = fetched.Error
	}
	if err == nil {
		err = visitFrom(fetched.Records, from, visit)
	}
	if err != nil {
		return 0, fmt.Errorf("read partition %d of topic %s: %w", partition, t.Name, err)
	}
	return fetched.HighWatermark, nil
}

func visitFrom(records kafka.RecordReader, from int64, visit func(Record) error) error {
	for {
		record, err := records.ReadRecord()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if record.Offset < from {
			continue // a fetch begins with a whole batch
		}
		key, keyErr := kafka.ReadAll(record.Key)
		value, err := kafka.ReadAll(record.Value)
		if err = errors.Join(keyErr, err); err == nil {
			err = visit(Record{record.Offset, key, value, record.Headers})
		}
		if err != nil {
			return err
		}
	}
}
