package consumer

import (
	"context"
	"errors"

	"github.com/segmentio/kafka-go"

	"github.com/binlane/binlane/internal/payout/diagnosis"
	"github.com/binlane/binlane/internal/payout/ledger"
)

// Relieve takes records into the ledger whenever the group has no member to do so, until ctx
// ends. It makes no call, and needs no Executor, Rules, Limits, LogEnd or AwaitRelay.
func (c *Consumer) Relieve(ctx context.Context) {
	for pause(ctx, pauseAfterError) {
		// A consumer that starts meanwhile takes its partitions, or takes them back.
		if err := c.relieve(ctx); ctx.Err() == nil && !errors.Is(err, ledger.ErrFenced) {
			c.Health.Warn(diagnosis.CheckIntake, err)
		}
	}
}

func (c *Consumer) relieve(ctx context.Context) error {
	backlog, err := c.Topic.Backlog(ctx)
	for partition := 0; partition < len(backlog.Ends) && err == nil; partition++ {
		if backlog.Pinned.Offsets[partition] >= backlog.Ends[partition] {
			continue
		}
		if empty, err := c.groupIsEmpty(ctx); !empty {
			return err
		}
		in := &intake{Consumer: c, topicID: backlog.Pinned.ID, moved: func(int64) {}}
		for err = in.take(ctx, partition); err == nil && in.offset < backlog.Ends[partition]; {
			err = in.fetch(ctx)
		}
	}
	return err
}

func (c *Consumer) groupIsEmpty(ctx context.Context) (bool, error) {
	described, err := c.Topic.Kafka.Client.DescribeGroups(ctx, &kafka.DescribeGroupsRequest{GroupIDs: []string{c.Group}})
	if err != nil {
		return false, err
	}
	for _, group := range described.Groups {
		if group.Error != nil || len(group.Members) > 0 {
			return false, group.Error
		}
	}
	return true, nil
}
