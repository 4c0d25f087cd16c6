package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/binlane/binlane/internal/app"
	"github.com/binlane/binlane/internal/payout/ledger"
)

type recoverResult struct {
	Since   time.Time `json:"since"`
	Held    int       `json:"held"`
	Watched int       `json:"watched"`
	Paused  bool      `json:"paused"`
	DryRun  bool      `json:"dry_run"`
}

func (r recoverResult) lines() []string {
	held, will := "held", "will"
	if r.DryRun {
		held, will = "would hold", "would"
	}
	lines := []string{
		fmt.Sprintf("entries that may have been sent, and that binlane %s: %d", held, r.Held),
		fmt.Sprintf("each move from before now %s be held too, as a running binlane takes it in", will),
		fmt.Sprintf("ask the executor what it has paid since %s, compare with binlane list --state held,in_doubt, and run binlane resolve", r.Since.Format(time.RFC3339)),
		"then do the same for binlane list --suspect, whose rows have moved on: binlane export refuses that time until all are decided",
	}
	if r.Paused {
		lines = append(lines, "the pipeline is paused: binlane resume lets the other transfers go on")
	}
	return lines
}

func (c *cli) recoverCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "recover --since TIME", Short: "Go on after the ledger lost writes, and hold every transfer that may have been sent", Args: cobra.NoArgs,
	}
	var r ledger.Recovery
	var since moment
	cmd.Flags().Var(&since, "since", "the `time` of the backup, or an earlier one: a date or a time with its zone, or how long ago, like 24h")
	_ = cmd.MarkFlagRequired("since")
	by := signatureFlags(cmd)
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if since.Zoneless {
			return app.Usagef(`--since has no zone, and too late a time could pay a transfer twice: add the zone, as in "%s UTC" or "%[1]s Asia/Seoul"`, since.oneValue)
		}
		r.Since = since.At
		if time.Until(r.Since) > time.Minute {
			return app.Usagef("--since is %s, which is still to come: check its date and its zone", since.oneValue)
		}
		return nil
	}
	return c.steers(cmd, func(ctx context.Context, pipeline *app.Controller, _ []string) (result, error) {
		r.Signature = *by
		paused, err := pipeline.Recover(ctx, &r)
		return recoverResult{r.Since, r.Held, r.Watched, paused, r.DryRun}, err
	})
}
