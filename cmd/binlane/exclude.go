package main

import (
	"github.com/spf13/cobra"

	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/transfer"
)

func (a *app) excludeCommand() *cobra.Command {
	return a.decisionCommand(decider{
		use: "exclude [ID...]", short: "Keep transfers from being sent until they are retried",
		usual:  []transfer.State{transfer.StateWaiting, transfer.StateHeld},
		others: []transfer.State{transfer.StateRejected, transfer.StateDeferred, transfer.StateSkipped},
	}, &ledger.Decision{Verb: ledger.VerbExclude})
}
