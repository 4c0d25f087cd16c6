package status

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/binlane/binlane/internal/payout/binding"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/platform/topic"
)

// mostPeeks bounds the partitions whose next record is fetched for its age.
const mostPeeks = 8

// unread is what the topic has, and the ledger lacks.
type unread struct {
	records int64
	// since is when the oldest was published, or zero.
	since time.Time
}

// askKafka only tests that a broker answers if no topic is pinned. It returns when ctx ends, which not every request does.
func askKafka(ctx context.Context, cluster *connect.Kafka, pinned ledger.Topic) (*unread, error) {
	type answer struct {
		unread *unread
		err    error
	}
	answered := make(chan answer, 1)
	go func() {
		if pinned.Partitions == 0 {
			answered <- answer{nil, cluster.Reach(ctx)}
			return
		}
		u, err := readUnread(ctx, &topic.Topic{Kafka: cluster, Name: pinned.Name}, pinned)
		answered <- answer{u, err}
	}()
	select {
	case a := <-answered:
		return a.unread, a.err
	case <-ctx.Done():
		return nil, cluster.Explain(ctx, ctx.Err())
	}
}

func readUnread(ctx context.Context, t *topic.Topic, pinned ledger.Topic) (*unread, error) {
	ends, err := t.Ends(ctx, len(pinned.Offsets))
	if err == nil {
		err = t.Verify(ctx, pinned.ID, 0)
	}
	if err != nil {
		return nil, err
	}
	var behind []int
	for partition, end := range ends {
		if end > pinned.Offsets[partition] {
			behind = append(behind, partition)
		}
	}
	slices.SortFunc(behind, func(x, y int) int { return cmp.Compare(ends[y]-pinned.Offsets[y], ends[x]-pinned.Offsets[x]) })
	times := make([]time.Time, min(len(behind), mostPeeks))
	var peeks sync.WaitGroup
	for i := range times {
		peeks.Go(func() { times[i] = publishedAt(ctx, t, behind[i], pinned.Offsets[behind[i]]) })
	}
	peeks.Wait()
	u := &unread{records: binding.Backlog{Pinned: pinned, Ends: ends}.Unread()}
	times = slices.DeleteFunc(times, time.Time.IsZero)
	if len(times) > 0 {
		u.since = slices.MinFunc(times, time.Time.Compare)
	}
	return u, nil
}

// publishedAt is zero if the record cannot be had. If it is lost, intake opens a gap.
func publishedAt(ctx context.Context, t *topic.Topic, partition int, offset int64) time.Time {
	// A broker sends the first batch whole, however few bytes are asked for.
	fetched, err := t.Kafka.Client.Fetch(ctx, &kafka.FetchRequest{Topic: t.Name, Partition: partition, Offset: offset, MinBytes: 1, MaxBytes: 1})
	for err == nil && fetched.Error == nil {
		var record *kafka.Record
		record, err = fetched.Records.ReadRecord()
		if err == nil && record.Offset >= offset {
			return record.Time
		}
	}
	return time.Time{}
}
