package trace

import (
	"context"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/platform/topic"
	"github.com/binlane/binlane/sink"
	"github.com/binlane/binlane/transfer"
)

// mostSearched bounds a search, which a process that pays may have to make.
const mostSearched = 20_000

// searchResult is what a search of the records that are not yet taken in came to.
type searchResult struct {
	partition int
	// from is the partition's first offset that the ledger lacks, and end is after its last.
	from, end int64
	// record is nil unless it was found.
	record     *Record
	move       transfer.Record
	unsearched int64
}

// made reports whether e is the entry of the record that was found, which has been taken in since.
func (s *searchResult) made(e *attempt.Entry) bool {
	return s.record != nil && *s.record == Record{e.Partition, e.Offset}
}

// search looks for a transfer's record in its lane's partition.
func (t *Tracer) search(ctx context.Context, lane, id string) (*searchResult, error) {
	pinned, err := t.Ledger.Topic(ctx)
	if err != nil || pinned.Partitions == 0 {
		return &searchResult{}, err // nothing is published before the topic is pinned
	}
	s := &searchResult{partition: sink.Partition([]byte(lane), pinned.Partitions)}
	s.from = pinned.Offsets[s.partition]
	on := topic.Topic{Kafka: t.Kafka, Name: pinned.Name}
	for next := s.from; ; {
		before := next
		fetched, err := on.Fetch(ctx, topic.Fetch{Partition: s.partition, From: next, Wait: time.Millisecond}, func(record topic.Record) error {
			if s.record != nil || string(record.Key) != lane {
				return nil
			}
			if move, err := transfer.Parse(record.Value); err == nil && move.TransferID == id {
				s.record, s.move = &Record{s.partition, record.Offset}, move
			}
			return nil
		})
		if err != nil {
			return nil, t.Kafka.Explain(ctx, err)
		}
		next, s.end = fetched.Next, fetched.End
		if s.record != nil || next >= s.end {
			return s, nil
		}
		if next == before || next-s.from >= mostSearched {
			s.unsearched = s.end - next
			return s, nil
		}
	}
}
