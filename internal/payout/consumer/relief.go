package consumer

import (
	"context"
	"errors"

	"github.com/segmentio/kafka-go"

	"github.com/binlane/binlane/internal/payout/diagnosis"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/payout/machine"
)

// Relieve takes records into the ledger whenever the group has no member to do so, until ctx
// ends. It makes no call, and needs no Executor, Rules, Limits, LogEnd or AwaitRelay.
func (c *Consumer) Relieve(ctx context.Context) {
	for pause(ctx, pauseAfterError) {
		// A consumer that starts meanwhile overtakes it.
		if err := c.relieve(ctx); ctx.Err() == nil && !errors.Is(err, ledger.ErrOvertaken) {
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
		in := &intake{Consumer: c, topicID: backlog.Pinned.ID, partition: partition, offset: backlog.Pinned.Offsets[partition]}
		in.current = func(context.Context) bool { return true } // only the offset says who takes it in
		in.deliver = func(ctx context.Context, d machine.Delivery) error {
			ctx, cancel := context.WithTimeout(ctx, queryTimeout)
			defer cancel()
			return c.Ledger.Intake(ctx, in.topicID, in.offset, d)
		}
		for err == nil && in.offset < backlog.Ends[partition] {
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
