package target

import (
	"context"
	"errors"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/binlane/binlane/internal/platform/topic"
	"github.com/binlane/binlane/internal/route"
	"github.com/binlane/binlane/internal/route/feed"
)

// fetchWait is how long a broker may hold a fetch for which it has nothing.
const fetchWait = 3 * time.Second

// intake takes the topic's records into the backlog.
type intake struct {
	pages chan *page
	// page is the one that waits for room, or nil.
	page *page
	// For each partition, all before from has been taken in.
	from    []int64
	repeats repeats
	// foreign means that the topic has records which the feed did not make.
	foreign bool
}

// page has a partition's records that are to be delivered, up to an offset.
type page struct {
	partition int
	records   []topic.Record
	through   int64
}

func (u *runner) startIntake(ctx context.Context) {
	u.intake.pages = make(chan *page)
	for partition, part := range u.progress.Partitions {
		u.intake.from, u.intake.repeats.fronts = append(u.intake.from, part.first(0)), append(u.intake.repeats.fronts, part.Front)
		u.helpers.Go(func() { u.fail(route.Contain(func() error { return u.fetch(ctx, partition, part) })) })
	}
}

func (u *runner) fetch(ctx context.Context, partition int, part Part) error {
	for from := part.first(0); ; {
		p := &page{partition: partition}
		fetched, err := u.topic.Fetch(ctx, topic.Fetch{Partition: partition, From: from, Wait: fetchWait}, func(r topic.Record) error {
			if part.first(r.Offset) == r.Offset {
				p.records = append(p.records, r)
			}
			return nil
		})
		p.through = part.first(fetched.Next)
		switch {
		case errors.Is(err, kafka.OffsetOutOfRange):
			return errTopicChanged
		case err != nil:
			return u.Kafka.Explain(ctx, err)
		case p.through == from:
			continue
		}
		select {
		case u.intake.pages <- p:
			from = p.through
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// admit takes in as much of the waiting page as there is room for. It returns where the next comes from, or nil if that has to wait.
func (u *runner) admit(now time.Time) <-chan *page {
	in := &u.intake
	p := in.page
	if p == nil {
		return in.pages
	}
	for ; len(p.records) > 0; p.records = p.records[1:] {
		if !u.backlog.hasRoom() {
			return nil
		}
		if r := u.judge(p.partition, p.records[0]); r != nil {
			u.backlog.add(r, now)
		}
		in.from[p.partition] = p.records[0].Offset + 1
	}
	in.page, in.from[p.partition] = nil, p.through
	return in.pages
}

// judge returns nil for what is not to be delivered.
func (u *runner) judge(partition int, fetched topic.Record) *record {
	if len(fetched.Value) == 0 {
		return nil // a tombstone, which follows the delete
	}
	head, ours := feed.ReadHead(fetched, u.Pipeline, u.Feed.Table)
	if !ours {
		u.intake.foreign = true
		return nil
	}
	r := &record{Place: Place{partition, fetched.Offset}, Head: head, key: fetched.Key, value: fetched.Value}
	// An earlier runner found what it left to be no repeat.
	if left := r.Offset < u.progress.Partitions[partition].Next; !u.intake.repeats.fresh(r) && !left {
		return nil
	}
	return r
}
