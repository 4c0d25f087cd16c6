package target

import (
	"context"
	"errors"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/binlane/binlane/internal/platform/topic"
	"github.com/binlane/binlane/internal/route/feed"
)

const (
	// fetchWait is how long a broker may hold a fetch for which it has nothing.
	fetchWait = 3 * time.Second
	// A page is handed over at either bound, since one fetch may unpack to many times its size.
	pageRecords, pageBytes = 1000, 1 << 20
)

// page has a partition's records that may have to be delivered, up to an offset.
type page struct {
	partition int
	records   []*record
	size      int
	through   int64
	foreign   bool
	// lost is nil unless compaction has removed some that were not delivered. It is as in Progress.
	lost *int
}

// fetcher makes pages of one partition, in a goroutine of its own.
type fetcher struct {
	*Target
	topic *topic.Topic
	// part is the progress at the runner's start.
	part  Part
	pages chan<- *page
	// barriers are those that it has yet to pass.
	barriers []*barrier
	// page is being filled.
	page *page
}

func (f *fetcher) run(ctx context.Context) error {
	ask := topic.Fetch{Partition: f.page.partition, From: f.part.first(0), Wait: fetchWait}
	ask.Hole = func(first, next int64) error { return f.noteHole(ctx, first, next) }
	for {
		if err := f.reach(ctx, ask.From); err != nil {
			return err
		}
		fetched, err := f.topic.Fetch(ctx, ask, func(r topic.Record) error {
			if err := f.reach(ctx, r.Offset); err != nil {
				return err
			}
			f.add(r)
			if len(f.page.records) < pageRecords && f.page.size < pageBytes {
				return nil
			}
			return f.handOver(ctx, r.Offset+1)
		})
		if errors.Is(err, kafka.OffsetOutOfRange) {
			return errTopicChanged
		}
		if err != nil {
			return f.Kafka.Explain(ctx, err)
		}
		through := f.part.first(fetched.Next)
		if through == ask.From {
			continue
		}
		f.page.foreign, ask.From = f.page.foreign || fetched.Transactional > 0, through
		if err := f.handOver(ctx, through); err != nil {
			return err
		}
	}
}

// reach waits at each barrier up to an offset, before which it has added all.
func (f *fetcher) reach(ctx context.Context, offset int64) error {
	for ; len(f.barriers) > 0 && f.barriers[0].offsets[f.page.partition] <= offset; f.barriers = f.barriers[1:] {
		if err := f.handOver(ctx, offset); err != nil {
			return err
		}
		if err := f.barriers[0].await(ctx); err != nil {
			return err
		}
	}
	return nil
}

// noteHole takes any for a loss, since it may have had a delete whose tombstone has expired too.
func (f *fetcher) noteHole(ctx context.Context, first, next int64) error {
	if f.page.lost != nil || f.part.first(first) >= next {
		return nil
	}
	sweep, err := f.sweep(ctx)
	f.page.lost = &sweep.Number
	return err
}

// add leaves out what is delivered, and what is not the feed's. An outbox's messages do not say who made them.
func (f *fetcher) add(fetched topic.Record) {
	if f.part.first(fetched.Offset) != fetched.Offset {
		return
	}
	var head feed.Head
	if !f.Outbox {
		told := len(fetched.Value) > 0
		if !told {
			fetched, told = feed.DeleteOf(fetched) // which passes for a repeat if the delete itself has come
		}
		var ours bool
		head, ours = feed.ReadHead(fetched, f.Pipeline, f.Feed.Table)
		if !ours {
			f.page.foreign = f.page.foreign || told
			return
		}
	}
	r := &record{Place: Place{f.page.partition, fetched.Offset}, Head: head, key: fetched.Key, value: fetched.Value, headers: fetched.Headers, time: fetched.Time}
	f.page.records, f.page.size = append(f.page.records, r), f.page.size+r.size()
}

func (f *fetcher) handOver(ctx context.Context, through int64) error {
	full := f.page
	full.through, f.page = through, &page{partition: full.partition}
	select {
	case f.pages <- full:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
