package main

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/binlane/binlane/internal/payout/diagnosis"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/payout/ledger"
)

// order is what pause and resume share.
type order struct {
	ledger.Signature
	// destination is gate.Whole without the flag.
	destination string
	dryRun      bool
}

// steeringResult is what keeps calls back after an order.
type steeringResult struct {
	Destination string `json:"destination,omitempty"`
	// Changed is false if the order found nothing to do.
	Changed bool `json:"changed"`
	DryRun  bool `json:"dry_run"`

	Paused              bool     `json:"paused"`
	Failing             bool     `json:"failing"`
	Stopped             bool     `json:"stopped"`
	PausedDestinations  []string `json:"paused_destinations"`
	FailingDestinations []string `json:"failing_destinations"`
}

// calls names what the order is about.
func (r steeringResult) calls() string {
	if r.Destination == gate.Whole {
		return "calls"
	}
	return "calls to " + printable(r.Destination)
}

// obstacles leaves out the gate that the order is about.
func (r steeringResult) obstacles() (lines []string) {
	if r.Stopped {
		lines = append(lines, diagnosis.LedgerStopped().Error())
	}
	if r.Paused && r.Destination != gate.Whole {
		lines = append(lines, "all "+diagnosis.Paused(gate.Whole).Error())
	}
	for state, names := range map[string][]string{"is paused": r.PausedDestinations, "keeps failing": r.FailingDestinations} {
		for _, name := range names {
			if name != r.Destination {
				lines = append(lines, fmt.Sprintf("destination %s %s", printable(name), state))
			}
		}
	}
	slices.Sort(lines)
	return lines
}

// steeringCommand makes a command that gives an order to one gate.
func (a *app) steeringCommand(use, short string, give func(context.Context, *pipeline, order) (result, error)) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs}
	out := newPrinter(cmd)
	var o order
	cmd.Flags().Var((*oneValue)(&o.destination), "destination", "only the calls with this `value` of source.columns.destination")
	signatureFlags(cmd, &o.Signature)
	dryRunFlag(cmd, &o.dryRun)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		steps := ledgerSteps
		if o.destination == gate.Whole { // repeats go out also while the table is down, so a pause must work then
			steps = []step{(*pipeline).findState, (*pipeline).findLedger}
		}
		return a.withPipeline(cmd.Context(), steps, func(p *pipeline) (err error) {
			if o.destination != gate.Whole {
				if o.destination, err = p.table.Destination(o.destination); err != nil {
					return usagef("--destination: %w", err)
				}
			}
			r, err := give(cmd.Context(), p, o)
			if err != nil {
				return err
			}
			return out.print(r)
		})
	}
	return cmd
}

// steer gives the order unless it is a dry run. matters says whether it changes a gate.
func (p *pipeline) steer(ctx context.Context, o order,
	give func(context.Context, string, ledger.Signature) (gate.Gate, error), matters func(*gate.Gate) bool,
) (r steeringResult, err error) {
	var was gate.Gate
	if !o.dryRun {
		if was, err = give(ctx, o.destination, o.Signature); err != nil {
			return r, err
		}
	}
	standing, err := p.ledger.Standing(ctx)
	if err != nil {
		return r, err
	}
	gates, err := p.ledger.Gates(ctx)
	if err != nil {
		return r, err
	}
	r = steeringResult{
		Destination: o.destination, DryRun: o.dryRun, PausedDestinations: []string{}, FailingDestinations: []string{},
		Paused: standing.Whole.Paused, Failing: standing.Whole.Breaker.Tripped(), Stopped: standing.Stopped,
	}
	for _, name := range slices.Sorted(maps.Keys(gates)) {
		if gates[name].Paused {
			r.PausedDestinations = append(r.PausedDestinations, name)
		} else if gates[name].Breaker.Tripped() {
			r.FailingDestinations = append(r.FailingDestinations, name)
		}
	}
	if gates[gate.Whole] = standing.Whole; o.dryRun && gates[o.destination] != nil {
		was = *gates[o.destination]
	}
	r.Changed = matters(&was)
	return r, nil
}
