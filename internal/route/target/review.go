package target

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/binlane/binlane/internal/route"
	"github.com/binlane/binlane/position"
)

// watchEvery is how soon a target notices a command, a snapshot's end or a change to the topic.
const watchEvery = 2 * time.Second

var errForeign = errors.New("the topic has records that this route did not make, which are not delivered: give the route a topic of its own")

// review saves the progress and says how the target stands.
func (u *runner) review(ctx context.Context) error {
	// A save that was cut short could still commit after the last one.
	if err := route.Briefly(context.WithoutCancel(ctx), u.store); err != nil || time.Since(u.watchedAt) < watchEvery-saveEvery/2 {
		return err
	}
	u.watchedAt = time.Now()
	return route.Briefly(ctx, func(query context.Context) error {
		if _, fence, err := u.load(query); err != nil {
			return err
		} else if fence != u.fence {
			return position.ErrFenced
		}
		if id, partitions, err := u.describe(query); err != nil {
			return err
		} else if id != u.progress.TopicID || partitions != len(u.progress.Partitions) {
			return errTopicChanged
		}
		if note, err := u.note(query); err != nil {
			return err
		} else if note.Loss.Number != u.progress.Losses || len(note.Topics[u.Feed.Topic].Rehashes) != len(u.barriers) {
			return errTopicChanged
		}
		if u.Outbox {
			return nil // its sweep makes up for nothing, since it leaves out the messages that were published
		}
		return u.watchSweep(ctx, query)
	})
}

func (u *runner) store(ctx context.Context) error {
	offsets := make([][]int64, len(u.progress.Partitions))
	for _, r := range u.backlog.pending {
		offsets[r.Partition] = append(offsets[r.Partition], r.Offset)
	}
	now := u.progress
	now.Partitions, now.Stuck = slices.Clone(now.Partitions), u.report()
	for i, part := range now.Partitions {
		slices.Sort(offsets[i])
		part.Front = u.intake.repeats.fronts[i]
		now.Partitions[i] = part.after(u.intake.from[i], offsets[i])
	}
	text := now.encode()
	if bytes.Equal(text, u.saved) {
		return nil
	}
	err := u.save(ctx, text, u.fence, u.fence)
	if err == nil {
		u.saved = text
	}
	return err
}

// report returns the oldest record that has failed, if any has.
func (u *runner) report() (stuck *Place) {
	oldest, r := u.backlog.oldest()
	through := time.Now()
	if oldest != nil {
		through = u.timeOf(oldest)
	}
	u.Tracker.Advance(through)
	var failure, notice error
	var subject string
	if r != nil {
		stuck, failure, subject = &r.Place, r.failure, fmt.Sprintf("key %s, at offset %d of partition %d", r.key, r.Offset, r.Partition)
		if u.backlog.down() && !isRefusal(failure) {
			failure = u.backlog.trouble // the record's own may be long past
		} else {
			failure = fmt.Errorf("%w; the record is tried again until it is taken, or until binlane route skip %s gives it up", failure, u.FullName())
		}
	}
	u.Tracker.Block(route.PartDelivery, failure, subject)
	if u.progress.Lost != nil {
		notice = u.LostError()
	} else if u.intake.foreign {
		notice = errForeign
	}
	u.Tracker.Block(route.PartNotice, notice, "")
	return stuck
}

// timeOf returns when a feed's change was committed, or the time of an outbox's message.
func (u *runner) timeOf(r *record) time.Time {
	if u.Outbox {
		return r.time
	}
	return time.UnixMilli(gjson.GetBytes(r.value, "ts_ms").Int())
}

// LostError describes a progress that has Lost set.
func (t *Target) LostError() error {
	if t.Outbox {
		return fmt.Errorf("topic %s no longer has messages that were not delivered: publish those that you need again, and then run binlane route skip %s", t.Feed.Topic, t.FullName())
	}
	return fmt.Errorf("topic %s no longer has records that were not delivered, as after its retention or compaction: run binlane route sweep %s, or do without them with binlane route skip %s",
		t.Feed.Topic, t.Feed.Name, t.FullName())
}
