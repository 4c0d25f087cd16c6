package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/binlane/binlane/internal/app"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/report/audit"
	"github.com/binlane/binlane/internal/report/display"
)

type acceptedFinding struct {
	TransferID string     `json:"transfer_id"`
	Kind       audit.Kind `json:"kind"`
}

type acceptResult struct {
	Accepted []acceptedFinding `json:"accepted"`
	DryRun   bool              `json:"dry_run"`
}

func (r acceptResult) lines() (lines []string) {
	verb := "accepted"
	if r.DryRun {
		verb = "would accept"
	}
	for _, f := range r.Accepted {
		lines = append(lines, fmt.Sprintf("%s %s of transfer %s", verb, f.Kind, display.Word(f.TransferID)))
	}
	return lines
}

func (a *cli) acceptCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "accept ID...", Short: "Say that paid transfers' rows are right as they are, which ends the audit's findings", Args: cobra.MinimumNArgs(1),
		Example: `  binlane accept 17 --note "the bank has returned the money"`,
	}
	var (
		out    = newPrinter(cmd)
		by     ledger.Signature
		result acceptResult
	)
	signatureFlags(cmd, &by)
	dryRunFlag(cmd, &result.DryRun)
	cmd.RunE = func(cmd *cobra.Command, ids []string) error {
		return a.steer(result.DryRun, func(c *app.Controller) error {
			findings, err := c.Accept(cmd.Context(), ids, by)
			if err != nil {
				return err
			}
			for _, f := range findings {
				result.Accepted = append(result.Accepted, acceptedFinding{f.TransferID, f.Kind})
			}
			return out.print(result)
		})
	}
	return cmd
}
