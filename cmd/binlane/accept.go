package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/report/audit"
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
		lines = append(lines, fmt.Sprintf("%s %s of transfer %s", verb, f.Kind, printable(f.TransferID)))
	}
	return lines
}

func (a *app) acceptCommand() *cobra.Command {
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
		return a.withPipeline(cmd.Context(), ledgerSteps, func(p *pipeline) error {
			findings, err := p.auditor().Accept(cmd.Context(), ids, by, result.DryRun)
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
