package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/binlane/binlane/internal/app"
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

func (c *cli) acceptCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "accept ID...", Short: "Say that paid transfers' rows are right as they are, which ends the audit's findings", Args: cobra.MinimumNArgs(1),
		Example: `  binlane accept 17 --note "the bank has returned the money"`,
	}
	by := signatureFlags(cmd)
	return c.steers(cmd, func(ctx context.Context, pipeline *app.Controller, ids []string) (result, error) {
		findings, err := pipeline.Accept(ctx, ids, *by)
		r := acceptResult{DryRun: pipeline.DryRun()}
		for _, f := range findings {
			r.Accepted = append(r.Accepted, acceptedFinding{f.TransferID, f.Kind})
		}
		return r, err
	})
}
