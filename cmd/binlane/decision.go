package main

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/binlane/binlane/internal/ledger"
	"github.com/binlane/binlane/internal/operator"
	"github.com/binlane/binlane/transfer"
)

const longestNote = 2000

type decisionResult struct {
	entryResult
	// WillSend means that the executor will be called in the transfer's turn.
	WillSend bool `json:"will_send"`
	DryRun   bool `json:"dry_run"`
}

func (r decisionResult) lines() []string {
	verb, auxiliary := "is now", "will"
	if r.DryRun {
		verb, auxiliary = "would be", "would"
	}
	line := fmt.Sprintf("transfer %s %s %s", printable(r.TransferID), verb, r.State)
	switch {
	case r.WillSend:
		line += ", and " + auxiliary + " be sent to the executor in its turn"
	case r.State == transfer.StateWaiting:
		line += ", but " + auxiliary + " not be sent until its row is in the trigger status"
	}
	return []string{line}
}

// decisionCommand makes a command that records an operator's decision about one transfer.
func (a *app) decisionCommand(use, short string, decide func(*operator.Desk, context.Context, ledger.Decision) (operator.Decided, error)) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.ExactArgs(1)}
	out := newPrinter(cmd)
	var d ledger.Decision
	cmd.Flags().StringVar(&d.By, "by", os.Getenv("USER"), "`who` decides")
	cmd.Flags().StringVar(&d.Note, "note", "", "`why`")
	dryRunFlag(cmd, &d.DryRun)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if d.Transfer = args[0]; len(d.By) > longestNote || len(d.Note) > longestNote {
			return usagef("--by and --note take at most %d bytes each: shorten them", longestNote)
		}
		return a.withPipeline(cmd.Context(), ledgerSteps, func(p *pipeline) error {
			rules := p.rules()
			decided, err := decide(&operator.Desk{Table: p.table, Ledger: p.ledger, Rules: &rules}, cmd.Context(), d)
			if err != nil {
				return err
			}
			willSend := decided.Entry.State == transfer.StateWaiting && !decided.Dormant
			return out.print(decisionResult{describeEntry(&rules, decided.Entry), willSend, d.DryRun})
		})
	}
	return cmd
}
