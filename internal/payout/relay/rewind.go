package relay

import (
	"context"
	"fmt"

	"github.com/binlane/binlane/internal/payout/diagnosis"
	"github.com/binlane/binlane/internal/payout/gaps"
	"github.com/binlane/binlane/internal/platform/topic"
	"github.com/binlane/binlane/position"
)

// appended opens a gap if Kafka has put a batch where records were before, as after an unclean
// election. Intake cannot tell once the log has regrown, or if it had not got so far.
//
// The batch does not count as acknowledged until the gap is on record.
func (p *publisher) appended(ctx context.Context, partition int, first, next int64) {
	r, end := p.relay, p.ends[partition]
	p.ends[partition] = next
	loss := topic.WentBack(partition, end, first)
	if loss == nil {
		return
	}
	p.rewound.Store(true)
	gap := position.Gap{Cause: gaps.Topic, Detail: loss.Of(r.Topic.Name)}
	defer r.Health.Report(diagnosis.CheckRewind, nil)
	for ; ctx.Err() == nil; pause(ctx, pauseAfterError) {
		// Closing the publisher must not cut the report short.
		query, cancel := context.WithTimeout(context.WithoutCancel(ctx), queryTimeout)
		err := r.Positions.ReportGap(query, gap)
		cancel()
		if err == nil {
			return
		}
		r.Health.Report(diagnosis.CheckRewind, fmt.Errorf("%s; this gap is not on record yet, so run binlane sweep if the process ends now (%w)", gap.Detail, err))
	}
}
