package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/payout/operator"
	"github.com/binlane/binlane/transfer"
)

// decider is a command that records an operator's decision.
type decider struct {
	use, short string
	// usual are the states that a filter takes without --state, and others those that --state may also name.
	usual, others []transfer.State
}

func (a *app) decisionCommand(c decider, d *ledger.Decision) *cobra.Command {
	cmd := &cobra.Command{Use: c.use, Short: c.short, Long: c.short + ".\n\n" +
		"Name the transfers by id, or choose them with --state, --user, --destination and --suspect, which must all match.\n" +
		"Without --state or --suspect, a filter takes: " + joinStates(c.usual) + ". Try one with --dry-run first.\n" +
		"A transfer that cannot be decided is left, with the reason, and the exit status is then 1."}
	out, flags := newPrinter(cmd), newFilterFlags(cmd, slices.Concat(c.usual, c.others))
	signatureFlags(cmd, &d.Signature)
	dryRunFlag(cmd, &d.DryRun)
	cmd.Args = func(_ *cobra.Command, ids []string) error {
		switch {
		case len(ids) > 0 && flags.given():
			return usagef("both ids and a filter are given: use one or the other")
		case len(ids) == 0 && !flags.given():
			return usagef("no transfer is chosen: give ids, or --state, --user or --destination")
		}
		return nil
	}
	cmd.RunE = func(cmd *cobra.Command, ids []string) error {
		ctx := cmd.Context()
		return a.withPipeline(ctx, ledgerSteps, func(p *pipeline) error {
			desk := p.desk()
			if len(ids) == 1 {
				return desk.Decide(ctx, *d, ids, func(results []operator.Result) error {
					if only := results[0]; only.Refusal != nil {
						return fmt.Errorf("transfer %s: %w", printable(only.Transfer), only.Refusal)
					}
					return out.print(describeDecision(desk.Rules, d, results[0]))
				})
			}
			many := newDecisionsPrinter(out, desk.Rules, d)
			if len(ids) > 0 {
				return many.finish(desk.Decide(ctx, *d, ids, many.print))
			}
			filter, err := flags.filter(p)
			if err != nil {
				return err
			}
			if len(filter.States) == 0 && !filter.Suspect {
				filter.States = c.usual
			}
			return many.finish(desk.DecideAll(ctx, *d, filter, many.print))
		})
	}
	return cmd
}
