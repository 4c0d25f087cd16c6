package relay

import (
	"context"
	"fmt"

	"github.com/binlane/binlane/internal/payout/diagnosis"
	"github.com/binlane/binlane/internal/payout/gaps"
	"github.com/binlane/binlane/position"
)

const (
	// StateCheck names the state's server on the health board.
	StateCheck = "state"
)

// sweeps reports whether a running relay clears the gap by itself.
func (r *Relay) sweeps(gap *position.Gap) bool { return gaps.SweptByRelay(gap, r.SweepOnGap) }

// WatchGap keeps the process from being ready while a gap is open, whoever found it, until ctx ends.
func (r *Relay) WatchGap(ctx context.Context) {
	for ctx.Err() == nil {
		live, err := r.peek(ctx)
		switch {
		case ctx.Err() != nil:
		case err != nil:
			r.Health.Report(StateCheck, fmt.Errorf("cannot read binlane's state: look at the server that keeps it (%w)", err))
		default:
			r.reportGap(live)
			r.Health.Report(StateCheck, nil)
		}
		if err != nil || live.Gap != nil {
			pause(ctx, haltPoll)
		} else {
			awaitWatch(ctx)
		}
	}
}

func (r *Relay) reportGap(live position.Live) {
	switch {
	case live.Gap == nil:
		r.Health.Report(diagnosis.CheckGap, nil)
	case live.Gap.Cause == gaps.Existing:
		r.Health.Pending(diagnosis.CheckGap, diagnosis.FirstSweepDue)
	default:
		r.Health.Report(diagnosis.CheckGap, diagnosis.Gap(live.Checkpoint.Position, live.Gap, r.SweepOnGap))
	}
}

// Set moves the live position, and returns the gap that is open afterwards, if
// any. Going back only repeats records. Any other move may skip some, so it is a gap.
func (r *Relay) Set(ctx context.Context, to position.Checkpoint, dryRun bool) (*position.Gap, error) {
	live, err := r.load(ctx)
	if err != nil {
		return nil, err
	}
	to, gap, err := r.Binlog.Plain().Move(ctx, live, to)
	if err != nil || dryRun {
		return gap, err
	}
	return gap, r.replace(ctx, live.Fence, to, gap)
}
