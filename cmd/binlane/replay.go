package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/app"
)

type replayResult struct {
	Route     string `json:"route,omitempty"`
	Published int    `json:"published"`
	Refused   int    `json:"refused,omitempty"`
	From      string `json:"from"`
	To        string `json:"to"`
	DryRun    bool   `json:"dry_run"`
}

func (r replayResult) lines() []string {
	lines := []string{fmt.Sprintf("%s from %s to %s", published(r.Published, r.DryRun), r.From, r.To)}
	if r.Refused > 0 {
		lines = append(lines, fmt.Sprintf("left out %d that Kafka will never take", r.Refused))
	}
	return lines
}

func (c *cli) replayCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay --from POSITION",
		Short: "Publish a range of the binlog again",
		Long:  "Publish a range of the binlog again. The live position is neither moved nor passed,\nand no transfer that the ledger knows is paid twice. A feed's targets pass over replayed records.\n" + app.PositionForms,
		Args:  cobra.NoArgs,
	}
	f := newRangeFlags(cmd, "publish")
	cmd.Flags().StringVar(&f.From, "from", "", "the `position` to start at")
	cmd.Flags().StringVar(&f.To, "to", "", "the `position` to stop at (default: the live position)")
	_ = cmd.MarkFlagRequired("from")
	return c.steers(cmd, func(ctx context.Context, pipeline *app.Controller, _ []string) (_ result, err error) {
		within := f.within()
		var done app.Replayed
		if within.Route == "" {
			done, err = pipeline.Replay(ctx, f.Range, f.user)
		} else {
			done, err = pipeline.ReplayRoute(ctx, within)
		}
		if _, atGap := errors.AsType[*cdc.Gap](err); atGap {
			return nil, fmt.Errorf("%s, then met a %w; %s covers what cannot be read", published(done.Published, pipeline.DryRun()), err, sweepCommandOf(within.Route))
		}
		return replayResult{within.Route, done.Published, done.Refused, done.From.String(), done.To.String(), pipeline.DryRun()}, err
	})
}
