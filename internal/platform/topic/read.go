package topic

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/binlane/binlane/internal/platform/broker"
	"github.com/binlane/binlane/internal/platform/connect"
)

const (
	readBytes = 256 << 10 // the broker sends a larger batch whole
	// starveTime is longer than the window over which a broker measures a quota, which is 11 seconds by default.
	starveTime = time.Minute
	// A fetch has its topic's name up to one version, and its id from the next, which is Kafka 3.1's.
	byName, byID = 12, 13
)

// ErrStarved means that the broker has throttled every try of a fetch.
var ErrStarved = errors.New("Kafka's quota lets no record through: raise the account's consumer_byte_rate, of which ten seconds' worth must hold a whole batch") //nolint:staticcheck // a name

// Fetch says which of a partition's records to read.
type Fetch struct {
	Partition int
	From      int64
	// ID, unless it is empty, is the topic's in which From counts. A fetch from another fails with ErrReplaced.
	ID string
	// Wait is how long the broker may wait for a record.
	Wait time.Duration
	// OneBatch asks for as little as a broker gives.
	OneBatch bool
	// Hole, if set, is told of offsets whose records are gone, from first up to next, before any later record is visited.
	Hole func(first, next int64) error
}

// Fetched is how far a fetch has come.
type Fetched struct {
	// Next is the offset after all that was visited or passed over, even if the fetch failed.
	Next int64
	// End is the offset after the partition's last record.
	End int64
	// Transactional counts the records that were passed over for being in a producer's transaction.
	Transactional int
}

// Read visits the values of a partition's records from one offset up to another. It belongs to no group, and commits nothing.
func (t *Topic) Read(ctx context.Context, partition int, from, to int64, visit func(value []byte) error) (err error) {
	for at := (Fetched{Next: from}); at.Next < to && err == nil; {
		at, err = t.Fetch(ctx, Fetch{Partition: partition, From: at.Next, Wait: pollEvery}, func(record Record) error { return visit(record.Value) })
	}
	return err
}

// Fetch visits a partition's next records, of which there may be none. It waits for a quota as long as ctx lasts,
// or for starveTime. The errors of visit and of Hole are returned as they are, and any other is a *FetchError.
func (t *Topic) Fetch(ctx context.Context, f Fetch, visit func(Record) error) (Fetched, error) {
	found, err := t.fetchOnce(ctx, f)
	for began := time.Now(); errors.Is(err, broker.ErrThrottled); {
		found, err = t.fetchOnce(ctx, f)
		if err != nil && ctx.Err() != nil || errors.Is(err, broker.ErrThrottled) && time.Since(began) > starveTime {
			err = ErrStarved
		}
	}
	if err != nil {
		return Fetched{Next: f.From}, &FetchError{t.Name, f.Partition, err}
	}
	w := walk{topic: t.Name, fetch: f, visit: visit, at: Fetched{Next: f.From, End: found.HighWatermark}}
	err = w.batches(found.RecordBatches)
	return w.at, err
}

// FetchError is a failure to get records from a broker.
type FetchError struct {
	topic     string
	partition int
	cause     error
}

func (e *FetchError) Error() string {
	return fmt.Sprintf("read partition %d of topic %s: %v", e.partition, e.topic, e.cause)
}

func (e *FetchError) Unwrap() error { return e.cause }

func (t *Topic) fetchOnce(ctx context.Context, f Fetch) (*kmsg.FetchResponseTopicPartition, error) {
	answer, err := t.ask(ctx, f)
	switch {
	case err != nil:
		return nil, err
	case answer.ErrorCode != 0:
		return nil, broker.Refusal(answer.ErrorCode)
	case len(answer.Topics) == 0 && answer.ThrottleMillis > 0:
		return nil, broker.ErrThrottled
	case len(answer.Topics) != 1 || len(answer.Topics[0].Partitions) != 1:
		return nil, broker.ErrAnswer
	}
	found := &answer.Topics[0].Partitions[0]
	err = broker.Refusal(found.ErrorCode)
	// A fetch by name may have been answered from a topic that was made again.
	unproven := answer.Version < byID && (err == nil && found.HighWatermark != f.From || errors.Is(err, kafka.OffsetOutOfRange))
	if unproven || errors.Is(err, kafka.UnknownTopicID) || errors.Is(err, kafka.InconsistentTopicID) {
		err = cmp.Or(t.Verify(ctx, f.ID, f.Partition), err)
	}
	return found, err
}

// ask reads what is not committed too, so that another producer's open transaction holds nothing back.
func (t *Topic) ask(ctx context.Context, f Fetch) (*kmsg.FetchResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, connect.KafkaTimeout)
	defer cancel()
	request, part := kmsg.NewPtrFetchRequest(), kmsg.NewFetchRequestTopicPartition()
	request.Version, request.MinBytes, request.MaxBytes, request.MaxWaitMillis = byName, 1, readBytes, int32(f.Wait.Milliseconds())
	if f.OneBatch {
		request.MaxBytes = 1
	}
	part.Partition, part.FetchOffset, part.PartitionMaxBytes = int32(f.Partition), f.From, request.MaxBytes
	of := kmsg.FetchRequestTopic{Topic: t.Name, Partitions: []kmsg.FetchRequestTopicPartition{part}}
	if id, _ := base64.RawURLEncoding.DecodeString(f.ID); len(id) == len(of.TopicID) {
		request.Version, of.TopicID = byID, [16]byte(id)
	}
	request.Topics = []kmsg.FetchRequestTopic{of}
	return broker.Ask[*kmsg.FetchResponse](ctx, t.Kafka.Transport, broker.Place{Topic: t.Name, Partition: part.Partition}, request)
}
