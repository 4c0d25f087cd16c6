package status

import (
	"cmp"
	"context"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/binlane/binlane/internal/payout/binding"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/platform/topic"
)

// mostPeeks bounds the partitions whose next record is fetched for its age.
const mostPeeks = 8

// peekTimeout keeps a report from waiting for a quota.
const peekTimeout = time.Second

// unread is what the topic has, and the ledger lacks.
type unread struct {
	records int64
	// since is when the oldest was published, or zero.
	since time.Time
}

// askKafka only tests that a broker answers if no topic is pinned.
func askKafka(ctx context.Context, cluster *connect.Kafka, pinned ledger.Topic) (*unread, error) {
	if pinned.Partitions == 0 {
		return nil, cluster.Reach(ctx)
	}
	return readUnread(ctx, &topic.Topic{Kafka: cluster, Name: pinned.Name}, pinned)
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
func publishedAt(ctx context.Context, t *topic.Topic, partition int, offset int64) (at time.Time) {
	ctx, cancel := context.WithTimeout(ctx, peekTimeout)
	defer cancel()
	_, _ = t.Fetch(ctx, topic.Fetch{Partition: partition, From: offset, OneBatch: true}, func(record topic.Record) error {
		at = record.Time
		return io.EOF
	})
	return at
}
