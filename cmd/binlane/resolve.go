package main

import (
	"github.com/spf13/cobra"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/transfer"
)

func (a *app) resolveCommand() *cobra.Command {
	d := &ledger.Decision{Verb: ledger.VerbResolve}
	cmd := a.decisionCommand(decider{
		use: "resolve [ID...] --as OUTCOME", short: "Say what calls in doubt came to, which frees their users",
		usual: []transfer.State{transfer.StateInDoubt}, others: []transfer.State{transfer.StateSending, transfer.StateHeld},
	}, d)
	cmd.Long += "\n\n--as " + sendsAgain + "."
	cmd.Flags().Var((*oneValue)(&d.As), "as", "the `outcome`: succeeded, rejected, or not_executed, which sends the transfer again")
	cmd.Flags().IntVar(&d.Call, "call", 0, "with one ID, the call's `number` in binlane list; refuse if another has been made since")
	cmd.PreRunE = func(_ *cobra.Command, ids []string) error {
		switch byCall := cmd.Flags().Changed("call"); {
		case byCall && d.Call < 1:
			return usagef("--call is %d: give the number that binlane list shows", d.Call)
		case byCall && len(ids) != 1:
			return usagef("--call is the number of one transfer's call: give one ID, or leave it out")
		case !attempt.Settles(d.As):
			return usagef("--as is %q: use succeeded, rejected or not_executed", d.As)
		}
		return nil
	}
	_ = cmd.MarkFlagRequired("as")
	return cmd
}
