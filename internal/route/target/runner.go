package target

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/binlane/binlane/internal/platform/beat"
	"github.com/binlane/binlane/internal/platform/topic"
	"github.com/binlane/binlane/internal/route"
)

const (
	saveEvery = 500 * time.Millisecond
	// stopTimeout is how long a runner that ends waits for its calls, and then for the last save.
	stopTimeout = 3 * time.Second
	// handover is how long a runner that was deposed may go on calling, unless it is frozen.
	handover = watchEvery + stopTimeout
)

var (
	errNoTopic      = errors.New("the route's topic is not there: start the route, create the topic, or give the account the ACLs Describe and Read on it")
	errTopicChanged = errors.New("the topic has changed")
)

// runner is a target's work under one fence. One goroutine owns it.
type runner struct {
	*Target
	to      destination
	topic   *topic.Topic
	backlog *backlog
	intake  intake

	fence uint64
	// progress has its partitions as they were at the runner's start.
	progress  Progress
	barriers  []*barrier
	saved     []byte
	watchedAt time.Time
	pruning   pruning

	// helpers fetch, call and prune, and end the runner through fail.
	helpers sync.WaitGroup
	fail    context.CancelCauseFunc
	// The callers take calls from begun, and give them back to ended.
	begun, ended chan []*record
}

func (t *Target) runOnce(ctx context.Context) error {
	to, err := t.kind().open(t)
	if err != nil {
		return err
	}
	defer to.close()
	u := &runner{Target: t, to: to, topic: &topic.Topic{Kafka: t.Kafka, Name: t.Feed.Topic}, backlog: newBacklog(to.manner())}
	if err := route.Briefly(ctx, u.begin); err != nil {
		return err
	}
	t.Tracker.Block(route.PartReading, nil, "")
	if err := u.relieve(ctx); err != nil {
		return err
	}

	ctx, u.fail = context.WithCancelCause(ctx)
	calling, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	defer hangUp()
	u.startCallers(calling)
	u.startIntake(ctx)
	u.fail(route.Contain(func() error { return u.loop(ctx) }))
	close(u.begun)

	defer time.AfterFunc(stopTimeout, hangUp).Stop()
	for u.backlog.inFlight > 0 {
		u.endCall(<-u.ended)
	}
	u.helpers.Wait()
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTimeout)
	defer cancel()
	u.progress.Calling, t.endedFence = false, u.fence
	_ = u.store(last) // the next runner delivers again what is not saved
	// This would hide why the next runner cannot begin.
	t.Tracker.Block(route.PartDelivery, nil, "")
	return context.Cause(ctx)
}

// begin takes the progress, and fits it to the topic.
func (u *runner) begin(ctx context.Context) error {
	id, partitions, err := u.describe(ctx)
	if err != nil {
		return err
	}
	if u.progress, u.fence, err = u.take(ctx); err != nil {
		return err
	}
	if id != "" && id == u.progress.TopicID && partitions < len(u.progress.Partitions) {
		return errTopicChanged // a topic cannot shrink, so the client's metadata is behind another instance's
	}
	if err := u.recognize(ctx); err != nil {
		return err
	}
	// These come after the progress, which may have moved until it was taken. The ends come after the note, which they must not cut short.
	note, err := u.note(ctx)
	if err != nil {
		return err
	}
	starts, err := u.topic.Starts(ctx, partitions)
	if err != nil {
		return err
	}
	ends, err := u.topic.Ends(ctx, partitions)
	if err != nil {
		return err
	}
	u.progress.follow(note, id, starts, ends)
	u.barriers, u.watchedAt = newBarriers(note.Topics[u.Feed.Topic].Rehashes, ends), time.Now()
	return nil
}

// recognize drops progress that was made at another destination.
func (u *runner) recognize(ctx context.Context) error {
	identity, same, err := u.to.recognize(ctx, u.progress.Destination)
	if err != nil {
		return err
	}
	if !same {
		if u.progress.Partitions != nil {
			u.Log.Warn().Str("route", u.FullName()).Msg("the target leads to another destination than before, so it begins with the topic's first record")
		}
		u.progress = Progress{Calling: u.progress.Calling}
	}
	u.progress.Destination = identity
	return nil
}

// relieve waits out the calls of a runner that has not said that they ended, so that no key has two at once.
func (u *runner) relieve(ctx context.Context) error {
	if !u.backlog.byKey {
		return nil
	}
	if u.progress.Calling && u.fence != u.endedFence+1 {
		route.Pause(ctx, handover)
	}
	u.progress.Calling = true
	return route.Briefly(ctx, func(ctx context.Context) error { return u.save(ctx, u.progress.encode(), u.fence, u.fence) })
}

func (u *runner) describe(ctx context.Context) (id string, partitions int, err error) {
	described, err := u.topic.Describe(ctx)
	if err == nil && described.Partitions == 0 {
		err = cmp.Or(u.Kafka.Reach(ctx), errNoTopic)
	}
	if err != nil {
		return "", 0, err
	}
	id, err = u.topic.ID(ctx, 0)
	return id, described.Partitions, err
}

func (u *runner) loop(ctx context.Context) error {
	tick := beat.Next(saveEvery)
	for {
		now := time.Now()
		fetched := u.admit(now)
		for call := u.backlog.begin(now); call != nil; call = u.backlog.begin(now) {
			u.begun <- call
		}
		var due <-chan time.Time
		if at, some := u.backlog.next(); some {
			due = time.After(at.Sub(now))
		}
		select {
		case u.intake.page = <-fetched:
		case call := <-u.ended:
			u.endCall(call)
		case <-due:
		case <-tick:
			if err := u.review(ctx); err != nil {
				return err
			}
			tick = beat.Next(saveEvery)
		case <-ctx.Done():
			return nil
		}
	}
}

// startCallers keeps a goroutine for each call, since a new one would have to grow its stack each time.
func (u *runner) startCallers(ctx context.Context) {
	u.begun, u.ended = make(chan []*record, u.backlog.calls), make(chan []*record, u.backlog.calls)
	for range u.backlog.calls {
		u.helpers.Go(func() {
			for call := range u.begun {
				u.call(ctx, call)
			}
		})
	}
}

func (u *runner) call(ctx context.Context, records []*record) {
	if fault := route.Contain(func() error { u.to.deliver(ctx, records); return nil }); fault != nil {
		conclude(records, fault)
	}
	u.ended <- records
}

func (u *runner) endCall(call []*record) {
	u.Tracker.Passed.Add(uint64(u.backlog.end(call, time.Now())))
}
