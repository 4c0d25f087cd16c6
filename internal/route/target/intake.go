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
	// foreign means that the topic has records which the route did not make.
	foreign bool
}

// page has a partition's records that may have to be delivered, up to an offset.
type page struct {
	partition int
	records   []*record
	through   int64
	foreign   bool
	// lost is nil unless compaction has removed some that were not delivered. It is as in Progress.
	lost *int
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
		p, err := u.fetchPage(ctx, partition, part, from)
		if err != nil {
			return err
		}
		if p.through == from {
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

func (u *runner) fetchPage(ctx context.Context, partition int, part Part, from int64) (*page, error) {
	p := &page{partition: partition}
	var compacted bool
	hole := func(first, next int64) error {
		compacted = compacted || part.first(first) < next
		return nil
	}
	fetched, err := u.topic.Fetch(ctx, topic.Fetch{Partition: partition, From: from, Wait: fetchWait, Hole: hole}, func(r topic.Record) error {
		if part.first(r.Offset) == r.Offset {
			u.read(p, r)
		}
		return nil
	})
	if errors.Is(err, kafka.OffsetOutOfRange) {
		return nil, errTopicChanged
	}
	if err != nil {
		return nil, u.Kafka.Explain(ctx, err)
	}
	p.through, p.foreign = part.first(fetched.Next), p.foreign || fetched.Transactional > 0
	if !compacted {
		return p, nil
	}
	// Among them may be a delete whose tombstone has expired too.
	sweep, err := u.sweep(ctx)
	p.lost = &sweep.Number
	return p, err
}

// read adds a record to the page, unless it is not the feed's. An outbox's messages do not say who made them.
func (u *runner) read(p *page, fetched topic.Record) {
	var head feed.Head
	if !u.Outbox {
		if len(fetched.Value) == 0 {
			return // a tombstone, which follows the delete
		}
		var ours bool
		head, ours = feed.ReadHead(fetched, u.Pipeline, u.Feed.Table)
		if !ours {
			p.foreign = true
			return
		}
	}
	p.records = append(p.records, &record{
		Place: Place{p.partition, fetched.Offset}, Head: head, key: fetched.Key, value: fetched.Value, headers: fetched.Headers, time: fetched.Time,
	})
}

// admit takes in as much of the waiting page as there is room for. It returns where the next comes from, or nil if that has to wait.
func (u *runner) admit(now time.Time) <-chan *page {
	in := &u.intake
	p := in.page
	if p == nil {
		return in.pages
	}
	in.foreign = in.foreign || p.foreign
	u.progress.Truncated = u.progress.Truncated && p.lost == nil
	if p.lost != nil && (u.progress.Lost == nil || *u.progress.Lost < *p.lost) {
		u.progress.Lost = p.lost
	}
	for ; len(p.records) > 0; p.records = p.records[1:] {
		if !u.backlog.hasRoom() {
			return nil
		}
		r := p.records[0]
		if u.due(r) {
			u.backlog.add(r, now)
		}
		in.from[p.partition] = r.Offset + 1
	}
	in.page, in.from[p.partition] = nil, p.through
	return in.pages
}

// due leaves out a feed's repeats. An outbox's cannot be told from messages that were sent again on purpose.
func (u *runner) due(r *record) bool {
	// An earlier runner found what it left to be no repeat.
	left := r.Offset < u.progress.Partitions[r.Partition].Next
	return u.Outbox || u.intake.repeats.fresh(r) || left
}
