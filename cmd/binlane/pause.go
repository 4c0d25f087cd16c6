package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/binlane/binlane/internal/app"
	"github.com/binlane/binlane/internal/payout/diagnosis"
	"github.com/binlane/binlane/internal/payout/gate"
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

// destinationFlag is gate.Whole unless it is given.
func destinationFlag(cmd *cobra.Command) *string {
	var destination string
	cmd.Flags().Var((*oneValue)(&destination), "destination", "only the calls with this `value` of source.columns.destination")
	return &destination
}

func (c *cli) pauseCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "pause", Short: "Claim no call on any instance until binlane resume", Args: cobra.NoArgs}
	destination, by := destinationFlag(cmd), signatureFlags(cmd)
	wait := cmd.Flags().Bool("wait", false, "return once each call that was claimed has ended, or is past its deadline")
	return c.steers(cmd, func(ctx context.Context, pipeline *app.Controller, _ []string) (result, error) {
		state, err := pipeline.Pause(ctx, *destination, *by, *wait)
		return pauseResult{state}, err
	})
}

func (c *cli) resumeCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "resume", Short: "End a pause, and reset the breaker", Args: cobra.NoArgs}
	destination, by := destinationFlag(cmd), signatureFlags(cmd)
	return c.steers(cmd, func(ctx context.Context, pipeline *app.Controller, _ []string) (result, error) {
		state, err := pipeline.Resume(ctx, *destination, *by)
		return resumeResult{state}, err
	})
}
