package relay

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/binlane/binlane/internal/payout/gaps"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/platform/topic"
	"github.com/binlane/binlane/position"
)

// CheckTopic tests that the topic can be reached. If it was replaced, it opens a gap.
//
// Only a sweep pins the new topic, so the finding stands until then and needs no
// record of its own. It is thus one gap, however many processes find it.
func (r *Relay) CheckTopic(ctx context.Context) error {
	if _, found := r.Topic.Backlog(ctx); found == nil || errors.Is(found, connect.ErrNoKafka) {
		return found // which needs no position
	}
	for {
		// The fence comes first, so that a finding from before a sweep opens no gap after it.
		live, err := r.load(ctx)
		if err != nil {
			return ctx.Err() // the state's own check says why
		}
		_, found := r.Topic.Backlog(ctx)
		if !errors.Is(found, topic.ErrReplaced) || live.Gap != nil {
			return found
		}
		gap := &position.Gap{Cause: gaps.Topic, Detail: fmt.Sprintf("topic %s %s, so the records that were not taken in are lost", r.Topic.Name, topic.ErrReplaced)}
		if err := r.replace(ctx, live.Fence, live.Checkpoint, gap); !errors.Is(err, position.ErrFenced) {
			return errors.Join(found, err)
		}
	}
}

// publisherNow is for a sweep or a replay, which ends it with finish. It returns nil for
// a dry run, which publishes nothing and so needs no topic.
func (r *Relay) publisherNow(ctx context.Context, dryRun bool) (*publisher, error) {
	if dryRun {
		return nil, nil
	}
	pinned, err := r.pinned(ctx)
	if err != nil {
		return nil, err
	}
	return r.newPublisher(pinned), nil
}

// finish returns once the pinned topic has every record, and no later move can overtake one.
// No fence stops a sweep or a replay for a repartition, so that may have to wait for intake.
func (p *publisher) finish(ctx context.Context) error {
	if err := p.Flush(ctx); p == nil || err != nil {
		return err
	}
	r := p.relay
	if p.rewound.Load() {
		return fmt.Errorf("topic %s has lost records meanwhile, which leaves a gap: run binlane sweep", r.Topic.Name)
	}
	query, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	current, err := r.Ledger.Published(query, p.partitions)
	if err != nil {
		return err
	}
	if current {
		_, err = r.Topic.Backlog(ctx)
		return err
	}
	told := false
	return r.awaitIntake(ctx, func(_ ledger.Topic, unread int64, _ time.Duration) error {
		if !told {
			told = true
			r.Log.Info().Int64("records", unread).Msg("a repartition came between, so this waits for intake; start binlane consume if none runs")
		}
		return nil
	})
}
