package main

import (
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

func (a *cli) replayCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay --from POSITION",
		Short: "Publish a range of the binlog again",
		Long:  "Publish a range of the binlog again. The live position is neither moved nor passed,\nand no transfer that the ledger knows is paid twice.\n" + app.PositionForms,
		Args:  cobra.NoArgs,
	}
	out := newPrinter(cmd)
	var within app.Range
	var user string
	var dryRun bool
	cmd.Flags().StringVar(&within.From, "from", "", "the `position` to start at")
	cmd.Flags().StringVar(&within.To, "to", "", "the `position` to stop at (default: the live position)")
	cmd.Flags().StringVar(&user, "user", "", "publish only the records with this user `id`")
	dryRunFlag(cmd, &dryRun)
	_ = cmd.MarkFlagRequired("from")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return a.steer(dryRun, func(c *app.Controller) error {
			replayed, err := c.Replay(cmd.Context(), within, user)
			if _, atGap := errors.AsType[*cdc.Gap](err); atGap {
				return fmt.Errorf("%s, then met a %w; binlane sweep covers what cannot be read", published(replayed.Published, dryRun), err)
			}
			if err != nil {
				return err
			}
			return out.print(replayResult{replayed.Published, replayed.From.String(), replayed.To.String(), dryRun})
		})
	}
	return cmd
}
