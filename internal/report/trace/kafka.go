package trace

import (
	"bytes"
	"context"
	"errors"
	"io"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/binlane/binlane/sink"
	"github.com/binlane/binlane/transfer"
)

const (
	// mostSearched bounds a search, which a process that pays may have to make.
	mostSearched = 20_000
	fetchBytes   = 1 << 20
)

// sighting is what a search of the records that are not yet taken in came to.
type sighting struct {
	partition int
	// from is the partition's first offset that the ledger lacks, and end is after its last.
	from, end int64
	// record is nil unless it was found.
	record     *Record
	move       transfer.Record
	unsearched int64
}

// search looks for a transfer's record in its lane's partition.
func (t *Tracer) search(ctx context.Context, lane, id string) (*sighting, error) {
	pinned, err := t.Ledger.Topic(ctx)
	if err != nil || pinned.Partitions == 0 {
		return &sighting{}, err // nothing is published before the topic is pinned
	}
	s := &sighting{partition: sink.Partition([]byte(lane), pinned.Partitions)}
	s.from = pinned.Offsets[s.partition]
	for next := s.from; ; {
		fetched, err := t.Kafka.Client.Fetch(ctx, &kafka.FetchRequest{
			Topic: pinned.Name, Partition: s.partition, Offset: next, MinBytes: 1, MaxBytes: fetchBytes, MaxWait: time.Millisecond,
		})
		if err == nil {
			err = fetched.Error
		}
		if err != nil {
			return nil, t.Kafka.Explain(ctx, err)
		}
		before := next
		s.end = fetched.HighWatermark
		if next, err = s.look(fetched.Records, next, []byte(lane), id); err != nil {
			return nil, err
		}
		if s.record != nil || next >= s.end {
			return s, nil
		}
		if next == before || next-s.from >= mostSearched {
			s.unsearched = s.end - next
			return s, nil
		}
	}
}

// look reads one fetch from an offset on, and returns the offset after it.
func (s *sighting) look(records kafka.RecordReader, next int64, lane []byte, id string) (int64, error) {
	for {
		record, err := records.ReadRecord()
		if errors.Is(err, io.EOF) {
			return next, nil
		} else if err != nil {
			return next, err
		}
		if record.Offset < next {
			continue // a fetch begins with a whole batch
		}
		next = record.Offset + 1
		if key, _ := kafka.ReadAll(record.Key); !bytes.Equal(key, lane) {
			continue
		}
		value, _ := kafka.ReadAll(record.Value) // it is in memory
		if move, err := transfer.Parse(value); err == nil && move.TransferID == id {
			s.record, s.move = &Record{s.partition, record.Offset}, move
			return next, nil
		}
	}
}
