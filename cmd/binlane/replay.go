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
	Published int    `json:"published"`
	From      string `json:"from"`
	To        string `json:"to"`
	DryRun    bool   `json:"dry_run"`
}

func (r replayResult) lines() []string {
	return []string{fmt.Sprintf("%s from %s to %s", published(r.Published, r.DryRun), r.From, r.To)}
}

func (c *cli) replayCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay --from POSITION",
		Short: "Publish a range of the binlog again",
		Long:  "Publish a range of the binlog again. The live position is neither moved nor passed,\nand no transfer that the ledger knows is paid twice.\n" + app.PositionForms,
		Args:  cobra.NoArgs,
	}
	var within app.Range
	var user string
	cmd.Flags().StringVar(&within.From, "from", "", "the `position` to start at")
	cmd.Flags().StringVar(&within.To, "to", "", "the `position` to stop at (default: the live position)")
	cmd.Flags().StringVar(&user, "user", "", "publish only the records with this user `id`")
	_ = cmd.MarkFlagRequired("from")
	return c.steers(cmd, func(ctx context.Context, pipeline *app.Controller, _ []string) (result, error) {
		replayed, err := pipeline.Replay(ctx, within, user)
		if _, atGap := errors.AsType[*cdc.Gap](err); atGap {
			return nil, fmt.Errorf("%s, then met a %w; binlane sweep covers what cannot be read", published(replayed.Published, pipeline.DryRun()), err)
		}
		return replayResult{replayed.Published, replayed.From.String(), replayed.To.String(), pipeline.DryRun()}, err
	})
}
