package target

import (
	"context"
	"errors"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/binlane/binlane/internal/feed"
	"github.com/binlane/binlane/internal/topic"
)

// fetchWait is how long a broker may hold a fetch for which it has nothing.
const fetchWait = 3 * time.Second

// intake takes the topic's records into the backlog.
type intake struct {
	pages chan *page
	// page is the one that waits for room, or nil.
	page *page
	// For each partition, all before from has been taken in, and newest is the latest version among that.
	from   []int64
	newest []string
	// foreign means that the topic has records which the feed did not make.
	foreign bool
}

// page has a partition's records that are to be delivered, up to an offset.
type page struct {
	partition int
	records   []topic.Record
	through   int64
}

func (u *turn) startIntake(ctx context.Context) {
	u.intake.pages = make(chan *page)
	for partition, part := range u.progress.Partitions {
		u.intake.from, u.intake.newest = append(u.intake.from, part.first(0)), append(u.intake.newest, part.Newest)
		u.helpers.Go(func() { u.fail(u.fetch(ctx, partition, part)) })
	}
}

func (u *turn) fetch(ctx context.Context, partition int, part Part) error {
	for from := part.first(0); ; {
		p := &page{partition: partition, through: from}
		err := u.topic.Fetch(ctx, partition, from, fetchWait, func(r topic.Record) error {
			if p.through = part.first(r.Offset + 1); part.first(r.Offset) == r.Offset {
				p.records = append(p.records, r)
			}
			return nil
		})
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
func (u *turn) admit(now time.Time) <-chan *page {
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
//
// A partition's changes first appear with rising versions, so one that is no newer is a repeat. That
// is not so for a snapshot's rows, which a deposed instance's later change may have overtaken.
func (u *turn) judge(partition int, fetched topic.Record) *record {
	if len(fetched.Value) == 0 {
		return nil // a tombstone, which follows the delete
	}
	head, ours := feed.ReadHead(fetched.Value, u.Pipeline, u.Feed.Table)
	switch newest := &u.intake.newest[partition]; {
	case !ours:
		u.intake.foreign = true
		return nil
	case fetched.Offset < u.progress.Partitions[partition].Next: // it was judged in an earlier turn
	case head.Version > *newest:
		*newest = head.Version
	case head.Op != feed.OpRead:
		return nil
	}
	return &record{Place: Place{partition, fetched.Offset}, Head: head, key: fetched.Key, value: fetched.Value}
}
