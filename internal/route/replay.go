package route

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/binlane/binlane/internal/platform/topic"
	"github.com/binlane/binlane/position"
	"github.com/binlane/binlane/sink"
)

// ReplayHeader marks a record that a replay published, out of its key's order.
const ReplayHeader = "replay"

// Replayed is what a replay did. The counts hold also after an error.
type Replayed struct {
	Published int
	// Refused counts the messages that Kafka will never take.
	Refused int
	To      position.Position
}

// Replay publishes a range of the log again, at most up to the route's live position. It writes no status.
// At a gap, what came before is published and counted, and the error is a *cdc.Gap.
func (h *Host) Replay(ctx context.Context, r *Route, asked Rereading, dryRun bool) (done Replayed, err error) {
	stored, err := read(ctx, h.store(r).Peek)
	if err == nil {
		err = stored.Note.follows(r)
	}
	if err == nil {
		done.To, err = h.Binlog(r).ReplayEnd(ctx, asked.Span, stored.Checkpoint.Position, "binlane route sweep "+r.Name)
	}
	if err == nil {
		err = Briefly(ctx, h.Kafka.Reach)
	}
	if err != nil {
		return done, err
	}
	asked.Note, asked.Until = stored.Note, &done.To
	again := &Route{Spec: r.Spec, Work: r.Work, StatusColumn: replayedStatuses{r.StatusColumn}}
	again.Tracker.Attach(r.Name, h.Health)
	uncompacted := map[string]bool{}
	err = h.reread(ctx, again, asked, func(ctx context.Context, runner *Runner, batch []*Message) (err error) {
		if batch, err = again.StatusColumn.Screen(ctx, batch); err != nil {
			return err
		}
		for _, m := range batch {
			if m.Flaw == nil && !uncompacted[m.Topic] {
				if err := h.refuseCompacted(ctx, r, m.Topic); err != nil {
					return err
				}
				uncompacted[m.Topic] = true
			}
			m.Headers = append(slices.Clip(m.Headers), sink.Header{Name: ReplayHeader, Value: []byte("true")})
		}
		if !dryRun {
			if err := runner.republish(ctx, batch); err != nil {
				return err
			}
		}
		for _, m := range batch {
			if m.Dropped || m.Flaw != nil {
				done.Refused++
			} else {
				done.Published++
			}
		}
		return nil
	})
	return done, err
}

// republish is for a command's runner, whose receipts go no further than its own records.
func (r *Runner) republish(ctx context.Context, batch []*Message) error {
	if r.receipts == nil {
		if err := Briefly(ctx, r.out.pins.load); err != nil {
			return err
		}
		r.receipts = newReceipts(r.host, r.route, nil, nil)
	}
	return r.out.deliverAll(ctx, batch)
}

// refuseCompacted keeps an old record from becoming the one that the topic keeps of its key.
func (h *Host) refuseCompacted(ctx context.Context, r *Route, name string) error {
	ctx, cancel := context.WithTimeout(ctx, QueryTimeout)
	defer cancel()
	t := topic.Topic{Kafka: h.Kafka, Name: name}
	described, err := t.Describe(ctx)
	if err != nil || described.Partitions == 0 {
		return err
	}
	settings, err := t.Settings(ctx)
	if err != nil {
		return fmt.Errorf("a replay must know whether topic %s is compacted: give the account the ACL DescribeConfigs on it (%w)", r.Topic, err)
	}
	if strings.Contains(settings["cleanup.policy"], "compact") {
		return errors.New("topic " + r.Topic + " is compacted, so it would keep the replayed records in place of later ones: run binlane route sweep " + r.Name)
	}
	return nil
}

// replayedStatuses leaves out the messages that are excluded, and writes nothing. The route has dealt
// with each refused message before, so none parks a replay.
type replayedStatuses struct {
	// column may be nil.
	column StatusColumn
}

func (s replayedStatuses) Screen(ctx context.Context, messages []*Message) (due []*Message, err error) {
	if s.column == nil {
		return messages, nil
	}
	for {
		err = Briefly(ctx, func(ctx context.Context) (err error) {
			due, err = s.column.Screen(ctx, messages)
			return err
		})
		if !errors.Is(err, errReadingAhead) || ctx.Err() != nil {
			return due, err
		}
	}
}

func (replayedStatuses) Fail(context.Context, *Message, string) (bool, error) { return true, nil }

func (replayedStatuses) Settle(context.Context, []*Message) error { return nil }
