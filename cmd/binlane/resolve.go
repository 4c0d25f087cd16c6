package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/binlane/binlane/internal/attempt"
	"github.com/binlane/binlane/internal/ledger"
	"github.com/binlane/binlane/internal/operator"
	"github.com/binlane/binlane/transfer"
)

func (a *app) resolveCommand() *cobra.Command {
	var as transfer.Outcome
	var call int
	cmd := a.decisionCommand("resolve ID --as OUTCOME", "Say what a call in doubt came to, which frees its user",
		func(desk *operator.Desk, ctx context.Context, d ledger.Decision) (operator.Decided, error) {
			d.Call = call
			return desk.Resolve(ctx, d, as)
		})
	cmd.Flags().StringVar((*string)(&as), "as", "", "the `outcome`: succeeded, rejected, or not_executed, which sends the transfer again")
	cmd.Flags().IntVar(&call, "call", 0, "the call's `number` in binlane list; refuse if another has been made since")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if cmd.Flags().Changed("call") && call < 1 {
			return usagef("--call is %d: give the number that binlane list shows", call)
		}
		if !attempt.Settles(as) {
			return usagef("--as is %q: use succeeded, rejected or not_executed", as)
		}
		return nil
	}
	_ = cmd.MarkFlagRequired("as")
	return cmd
}
