package main

import (
	"github.com/spf13/cobra"

	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/transfer"
)

func (a *app) retryCommand() *cobra.Command {
	return a.decisionCommand(decider{
		use: "retry [ID...]", short: "Start transfers that are held, rejected, deferred or excluded",
		usual:  []transfer.State{transfer.StateHeld},
		others: []transfer.State{transfer.StateWaiting, transfer.StateRejected, transfer.StateDeferred, transfer.StateSkipped, transfer.StateExcluded},
	}, &ledger.Decision{Verb: ledger.VerbRetry})
}
