package consumer

import (
	"context"
	"fmt"

	"github.com/binlane/binlane/internal/payout/gaps"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/position"
)

// skipLost goes on from the oldest record that Kafka has, once the gap is on record.
func (in *intake) skipLost(ctx context.Context) error {
	starts, err := in.Topic.Starts(ctx, in.partition+1)
	if err != nil {
		return fmt.Errorf("%w (%w)", errKafkaDown, err)
	}
	if err := in.reportLost(ctx, "partition %d of topic %s no longer has offset %d, so records expired or were lost before intake",
		in.partition, in.Topic.Name, in.offset); err != nil {
		return err
	}
	return in.enter(ctx, nil, starts[in.partition])
}

func (in *intake) reportLost(ctx context.Context, format string, args ...any) error {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	// A former owner's offset is stale, and says nothing about what was lost.
	pinned, err := in.Ledger.Topic(ctx)
	if err != nil {
		return err
	}
	if pinned.ID != in.topicID || in.partition >= len(pinned.Offsets) || pinned.Offsets[in.partition] > in.offset || !in.current(ctx) {
		return ledger.ErrOvertaken
	}
	return in.Positions.ReportGap(ctx, position.Gap{Cause: gaps.Topic, Detail: fmt.Sprintf(format, args...)})
}
