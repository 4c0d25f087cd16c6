package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/binlane/binlane/internal/app"
	"github.com/binlane/binlane/internal/payout/diagnosis"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/payout/operator"
	"github.com/binlane/binlane/internal/report/display"
)

type pauseResult struct{ operator.PauseState }

func (r pauseResult) lines() []string {
	verb := "are paused"
	switch {
	case !r.Changed:
		verb = "were paused already"
	case r.DryRun:
		verb = "would be paused"
	}
	lines := []string{fmt.Sprintf("%s %s; %d may still be running", orderedCalls(r.GateState), verb, r.InFlight)}
	if len(r.Others) > 0 {
		lines = append(lines, fmt.Sprintf("no recent transfer has that destination, so check its spelling; they have %q", r.Others))
	}
	return append(lines, obstacles(r.GateState)...)
}

type resumeResult struct{ operator.GateState }

func (r resumeResult) lines() []string {
	verb := " are resumed"
	switch {
	case !r.Changed:
		verb = " were not paused"
	case r.DryRun:
		verb = " would be resumed"
	}
	return append([]string{orderedCalls(r.GateState) + verb}, obstacles(r.GateState)...)
}

// orderedCalls names what the order is about.
func orderedCalls(r operator.GateState) string {
	if r.Destination == gate.Whole {
		return "calls"
	}
	return "calls to " + display.Word(r.Destination)
}

// obstacles leaves out the gate that the order is about.
func obstacles(r operator.GateState) (lines []string) {
	if r.Stopped {
		lines = append(lines, diagnosis.LedgerStopped().Error())
	}
	if r.Paused && r.Destination != gate.Whole {
		lines = append(lines, "all "+diagnosis.Paused(gate.Whole).Error())
	}
	for state, names := range map[string][]string{"is paused": r.PausedDestinations, "keeps failing": r.FailingDestinations} {
		for _, name := range names {
			if name != r.Destination {
				lines = append(lines, fmt.Sprintf("destination %s %s", display.Word(name), state))
			}
		}
	}
	slices.Sort(lines)
	return lines
}

// gateFlags are what pause and resume share.
type gateFlags struct {
	// destination is gate.Whole without the flag.
	destination string
	by          ledger.Signature
	dryRun      bool
}

func newGateFlags(cmd *cobra.Command) *gateFlags {
	f := &gateFlags{}
	cmd.Flags().Var((*oneValue)(&f.destination), "destination", "only the calls with this `value` of source.columns.destination")
	signatureFlags(cmd, &f.by)
	dryRunFlag(cmd, &f.dryRun)
	return f
}

func (a *cli) pauseCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "pause", Short: "Claim no call on any instance until binlane resume", Args: cobra.NoArgs}
	out, f := newPrinter(cmd), newGateFlags(cmd)
	wait := cmd.Flags().Bool("wait", false, "return once each call that was claimed has ended, or is past its deadline")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return a.steer(f.dryRun, func(c *app.Controller) error {
			state, err := c.Pause(cmd.Context(), f.destination, f.by, *wait)
			if err != nil {
				return err
			}
			return out.print(pauseResult{state})
		})
	}
	return cmd
}

func (a *cli) resumeCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "resume", Short: "End a pause, and reset the breaker", Args: cobra.NoArgs}
	out, f := newPrinter(cmd), newGateFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return a.steer(f.dryRun, func(c *app.Controller) error {
			state, err := c.Resume(cmd.Context(), f.destination, f.by)
			if err != nil {
				return err
			}
			return out.print(resumeResult{state})
		})
	}
	return cmd
}
