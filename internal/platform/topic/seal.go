package topic

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/segmentio/kafka-go"
)

// LossCause is the cause of the gap that a Loss opens.
const LossCause = "topic"

// Loss says that a topic no longer has records that it acknowledged. It does not name the topic, whose name may hold a row's value.
type Loss struct {
	// Partition is -1 if the whole topic is gone.
	Partition int
	how       string
}

// Deleted is the loss of a topic that is not there any more.
func Deleted() *Loss { return &Loss{-1, "was deleted"} }

func (l *Loss) Error() string { return l.Of("in use") }

// Of describes the loss as that of a topic with the name.
func (l *Loss) Of(name string) string {
	if l.Partition < 0 {
		return fmt.Sprintf("topic %s %s", name, l.how)
	}
	return fmt.Sprintf("partition %d of topic %s %s, so a broker lost records or the topic was deleted and made again", l.Partition, name, l.how)
}

// WentBack returns nil unless a partition that had reached one offset was then found to end at an earlier one,
// as after an unclean election. A negative offset is unknown.
func WentBack(partition int, reached, end int64) *Loss {
	if end >= reached || end < 0 {
		return nil
	}
	return &Loss{partition, fmt.Sprintf("went back from offset %d to %d", reached, end)}
}

// Seal stands for all that a producer has put in a partition. A log loses only its end, so it has all that while it has the last record.
type Seal struct {
	// Next is the offset after that record, or 0 if there is none. Sum is the record's Sum.
	Next int64  `json:"next,omitempty"`
	Sum  uint32 `json:"sum,omitempty"`
}

// Sum tells a record from another that took its offset. header is the value of its first one.
func Sum(key, value, header []byte) uint32 {
	return crc32.Update(crc32.Update(crc32.ChecksumIEEE(key), crc32.IEEETable, value), crc32.IEEETable, header)
}

func (r Record) sum() uint32 {
	if len(r.Headers) == 0 {
		return Sum(r.Key, r.Value, nil)
	}
	return Sum(r.Key, r.Value, r.Headers[0].Value)
}

// Remains returns a *Loss if the topic that had the id is gone. With an empty id, any topic of the name will do.
func (t *Topic) Remains(ctx context.Context, id string) error {
	err := t.Verify(ctx, id, 0)
	if errors.Is(err, ErrReplaced) {
		return &Loss{-1, ErrReplaced.Error()}
	}
	return err
}

// Holds returns a *Loss unless the topic with the id has what a seal stands for, even if the partition has grown again.
// What retention or compaction has removed is no loss. An account that may not read the topic can only compare the partition's end.
func (t *Topic) Holds(ctx context.Context, id string, partition int, seal Seal) error {
	if seal.Next == 0 {
		return t.Remains(ctx, id)
	}
	var kept, removed bool
	fetched, err := t.Fetch(ctx, Fetch{Partition: partition, From: seal.Next - 1, ID: id, OneBatch: true, Hole: func(first, _ int64) error {
		removed = removed || first < seal.Next
		return nil
	}}, func(r Record) error {
		kept = kept || r.Offset == seal.Next-1 && r.sum() == seal.Sum
		return nil
	})
	switch {
	case kept:
		return nil
	case fetched.Next >= seal.Next && !removed:
		return &Loss{partition, fmt.Sprintf("has another record at offset %d than it acknowledged", seal.Next-1)}
	}
	if err := t.Remains(ctx, id); err != nil {
		return err
	}
	if err != nil && !errors.Is(err, kafka.OffsetOutOfRange) && !errors.Is(err, kafka.TopicAuthorizationFailed) && !errors.Is(err, ErrStarved) {
		return err
	}
	// A fetch does not wait for a new leader to know its end, but this does.
	ends, err := t.list(ctx, partition, 1, kafka.LastOffset)
	if err != nil {
		return err
	}
	if loss := WentBack(partition, seal.Next, ends[0]); loss != nil {
		return loss
	}
	return nil
}
