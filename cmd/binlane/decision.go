package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/binlane/binlane/internal/app"
	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/payout/machine"
	"github.com/binlane/binlane/internal/payout/operator"
	"github.com/binlane/binlane/internal/report/display"
	"github.com/binlane/binlane/transfer"
)

// decider is a command that records an operator's decision.
type decider struct {
	use, short string
	// usual are the states that a filter takes without --state, and others those that --state may also name.
	usual, others []transfer.State
}

func (c *cli) decisionCommand(verb decider, d *ledger.Decision) *cobra.Command {
	cmd := &cobra.Command{Use: verb.use, Short: verb.short, Long: verb.short + ".\n\n" +
		"Name the transfers by id, or choose them with --state, --user, --destination and --suspect, which must all match.\n" +
		"With - in place of the ids, they come from standard input, one a line.\n" +
		"Without --state or --suspect, a filter takes: " + joinStates(verb.usual) + ". Try one with --dry-run first.\n" +
		"A transfer that cannot be decided is left, with the reason, and the exit status is then 1."}
	out, flags := newPrinter(cmd), newFilterFlags(cmd, slices.Concat(verb.usual, verb.others))
	by, dryRun := signatureFlags(cmd), dryRunFlag(cmd)
	keys := cmd.Flags().Bool("keys", false, "take idempotency keys in place of ids, and leave a transfer whose latest attempt has another")
	cmd.Args = func(_ *cobra.Command, ids []string) error {
		switch {
		case len(ids) > 0 && flags.given():
			return app.Usagef("both ids and a filter are given: use one or the other")
		case len(ids) == 0 && !flags.given():
			return app.Usagef("no transfer is chosen: give ids, or --state, --user or --destination")
		case len(ids) == 0 && *keys:
			return app.Usagef("--keys is given with a filter: give keys, or - to read them from standard input")
		case len(ids) > 1 && fromInput(ids):
			return app.Usagef("both ids and - are given: use one or the other")
		}
		return nil
	}
	cmd.RunE = func(cmd *cobra.Command, ids []string) error {
		ctx := cmd.Context()
		d.Signature, d.DryRun = *by, *dryRun
		names, err := readNames(ctx, ids, *keys)
		if err != nil {
			return err
		}
		return c.steer(*dryRun, func(pipeline *app.Controller) error {
			if len(ids) == 1 && !fromInput(ids) {
				return pipeline.Decide(ctx, *d, names, func(results []operator.Result) error {
					only := results[0]
					if only.Refusal != nil {
						return fmt.Errorf("transfer %s: %w", display.Word(only.Transfer), only.Refusal)
					}
					return out.print(describeDecision(d, only, pipeline.Key(only.Entry)))
				})
			}
			many := newDecisionsPrinter(out, d, pipeline.Key)
			if len(ids) > 0 {
				return many.finish(pipeline.Decide(ctx, *d, names, many.print))
			}
			filter := flags.Filter
			if len(filter.States) == 0 && !filter.Suspect {
				filter.States = verb.usual
			}
			return many.finish(pipeline.DecideAll(ctx, *d, filter, many.print))
		})
	}
	return cmd
}

func (c *cli) resolveCommand() *cobra.Command {
	d := &ledger.Decision{Order: machine.Order{Verb: machine.VerbResolve}}
	cmd := c.decisionCommand(decider{
		use: "resolve [ID... | -] --as OUTCOME", short: "Say what calls in doubt came to, which frees their users",
		usual: []transfer.State{transfer.StateInDoubt}, others: []transfer.State{transfer.StateSending, transfer.StateAccepted, transfer.StateHeld},
	}, d)
	cmd.Long += "\n\n--as " + sendsAgain + "."
	cmd.Flags().Var((*oneValue)(&d.As), "as", "the `outcome`: succeeded, rejected, or not_executed, which sends the transfer again")
	cmd.Flags().IntVar(&d.Call, "call", 0, "with one ID, the call's `number` in binlane list; refuse if another has been made since")
	cmd.PreRunE = func(_ *cobra.Command, ids []string) error {
		switch byCall := cmd.Flags().Changed("call"); {
		case byCall && d.Call < 1:
			return app.Usagef("--call is %d: give the number that binlane list shows", d.Call)
		case byCall && (len(ids) != 1 || fromInput(ids)):
			return app.Usagef("--call is the number of one transfer's call: give one ID, or leave it out")
		case !attempt.Settles(d.As):
			return app.Usagef("--as is %q: use succeeded, rejected or not_executed", d.As)
		}
		return nil
	}
	_ = cmd.MarkFlagRequired("as")
	return cmd
}

func (c *cli) retryCommand() *cobra.Command {
	return c.decisionCommand(decider{
		use: "retry [ID... | -]", short: "Start transfers that are held, rejected, deferred or excluded",
		usual:  []transfer.State{transfer.StateHeld},
		others: []transfer.State{transfer.StateWaiting, transfer.StateRejected, transfer.StateDeferred, transfer.StateSkipped, transfer.StateExcluded},
	}, &ledger.Decision{Order: machine.Order{Verb: machine.VerbRetry}})
}

func (c *cli) excludeCommand() *cobra.Command {
	return c.decisionCommand(decider{
		use: "exclude [ID... | -]", short: "Keep transfers from being sent until they are retried",
		usual:  []transfer.State{transfer.StateWaiting, transfer.StateHeld},
		others: []transfer.State{transfer.StateRejected, transfer.StateDeferred, transfer.StateSkipped},
	}, &ledger.Decision{Order: machine.Order{Verb: machine.VerbExclude}})
}
