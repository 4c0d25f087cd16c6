package target

import (
	"context"
	"time"

	"github.com/binlane/binlane/internal/route"
)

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

func (u *runner) startIntake(ctx context.Context) {
	u.intake.pages = make(chan *page)
	for partition, part := range u.progress.Partitions {
		u.intake.from, u.intake.repeats.fronts = append(u.intake.from, part.first(0)), append(u.intake.repeats.fronts, part.Front)
		f := &fetcher{Target: u.Target, topic: u.topic, part: part, pages: u.intake.pages, barriers: u.barriers, page: &page{partition: partition}}
		u.helpers.Go(func() { u.fail(route.Contain(func() error { return f.run(ctx) })) })
	}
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
