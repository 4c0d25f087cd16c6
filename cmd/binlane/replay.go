package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/payout/relay"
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

func (a *app) replayCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay --from POSITION",
		Short: "Publish a range of the binlog again",
		Long:  "Publish a range of the binlog again. The live position is neither moved nor passed,\nand no transfer that the ledger knows is paid twice.\n" + positionForms,
		Args:  cobra.NoArgs,
	}
	out := newPrinter(cmd)
	var from, to string
	var options relay.ReplayOptions
	cmd.Flags().StringVar(&from, "from", "", "the `position` to start at")
	cmd.Flags().StringVar(&to, "to", "", "the `position` to stop at (default: the live position)")
	cmd.Flags().StringVar(&options.User, "user", "", "publish only the records with this user `id`")
	dryRunFlag(cmd, &options.DryRun)
	_ = cmd.MarkFlagRequired("from")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx := cmd.Context()
		return a.withPipeline(ctx, slices.Concat(ledgerSteps, publishingSteps(options.DryRun)), func(p *pipeline) error {
			s, err := p.span(ctx, from, to)
			if err != nil {
				return err
			}
			options.From, options.To = s.from, s.to
			replayed, err := p.relay.Replay(ctx, options)
			if _, atGap := errors.AsType[*cdc.Gap](err); atGap {
				return fmt.Errorf("%s, then met a %w; binlane sweep covers what cannot be read", published(replayed.Published, options.DryRun), err)
			}
			if err != nil {
				return err
			}
			return out.print(replayResult{replayed.Published, options.From.Position.String(), replayed.To.String(), options.DryRun})
		})
	}
	return cmd
}
