package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/payout/operator"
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

func (a *app) recoverCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "recover --since TIME", Short: "Go on after the ledger lost writes, and hold every transfer that may have been sent", Args: cobra.NoArgs,
	}
	out := newPrinter(cmd)
	var r ledger.Recovery
	since := cmd.Flags().String("since", "", "the RFC 3339 `time` of the backup, or an earlier one")
	_ = cmd.MarkFlagRequired("since")
	signatureFlags(cmd, &r.Signature)
	dryRunFlag(cmd, &r.DryRun)
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if r.Since, err = time.Parse(time.RFC3339, *since); err != nil {
			return usagef("--since is %q: write a time with its zone, such as 2026-03-01T15:30:00+09:00", *since)
		}
		if time.Until(r.Since) > time.Minute {
			return usagef("--since is %s, which is still to come: check its date and its zone", *since)
		}
		return a.withPipeline(cmd.Context(), ledgerSteps, func(p *pipeline) error {
			if err := p.recover(cmd.Context(), &r); err != nil {
				return err
			}
			standing, err := p.ledger.Standing(cmd.Context())
			if err != nil {
				return err
			}
			return out.print(recoverResult{r.Since, r.Held, r.Watched, standing.Whole.Paused, r.DryRun})
		})
	}
	return cmd
}

// recover also accounts for any other pipeline that has had the table, since its calls are like forgotten ones.
func (p *pipeline) recover(ctx context.Context, r *ledger.Recovery) error {
	r.Ledger = p.ledger
	waiting := func() { p.log.Info().Msg("waiting for a transaction that holds a row") }
	if r.DryRun {
		return operator.Recover(ctx, p.table, r, waiting)
	}
	now, err := p.table.Now(ctx)
	if err == nil {
		err = p.openTenure(ctx)
	}
	if err == nil {
		_, err = p.tenancy().Look(ctx) // one that still runs would go on calling
	}
	if err == nil {
		err = operator.Recover(ctx, p.table, r, waiting)
	}
	if err != nil {
		return err
	}
	return p.tenure.Account(ctx, now)
}
