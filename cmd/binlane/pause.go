package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/binlane/binlane/internal/app"
	"github.com/binlane/binlane/internal/payout/calendar"
	"github.com/binlane/binlane/internal/payout/diagnosis"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/payout/operator"
	"github.com/binlane/binlane/internal/platform/timespec"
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
	if !r.Until.IsZero() {
		verb += " until " + r.Until.Format(time.RFC3339)
	}
	lines := []string{fmt.Sprintf("%s %s; %d may still be running", orderedCalls(r.GateState), verb, r.InFlight)}
	if len(r.Others) > 0 {
		lines = append(lines, fmt.Sprintf("no recent transfer has that destination, so check its spelling; they have %q", r.Others))
	}
	return append(lines, obstacles(r.GateState)...)
}

type resumeResult struct{ operator.ResumeState }

func (r resumeResult) lines() []string {
	verb := " are resumed"
	switch {
	case !r.WasKeptBack:
		verb = " were not paused"
	case r.DryRun:
		verb = " would be resumed"
	}
	lines := []string{orderedCalls(r.GateState) + verb}
	switch {
	case r.Backoffs > 0 && r.DryRun:
		lines = append(lines, fmt.Sprint("transfers whose backoff would end: ", r.Backoffs))
	case r.Backoffs > 0:
		lines = append(lines, fmt.Sprint("transfers whose backoff has ended: ", r.Backoffs))
	}
	for _, c := range r.Closed {
		if r.Destination == gate.Whole || c.Destination == gate.Whole || c.Destination == r.Destination {
			lines = append(lines, closedLine(c)+", and resume opens no window: to open it sooner, change the file and send each consumer SIGHUP")
		}
	}
	return append(lines, obstacles(r.GateState)...)
}

func closedLine(c calendar.Closed) string {
	if c.Destination == gate.Whole {
		return "the executor is " + diagnosis.ClosedUntil(c.Until)
	}
	return "destination " + display.Word(c.Destination) + " is " + diagnosis.ClosedUntil(c.Until)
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
	cmd := &cobra.Command{Use: "pause", Short: "Claim no call on any instance until binlane resume, or until a time", Args: cobra.NoArgs}
	destination, by := destinationFlag(cmd), signatureFlags(cmd)
	until := &moment{direction: timespec.Ahead}
	cmd.Flags().Var(until, "until", "end the pause by itself at this `time`: a date or a time, in UTC unless it has a zone, or how long from now, like 90m")
	wait := cmd.Flags().Bool("wait", false, "return once each call that was claimed has ended, or is past its deadline")
	return c.steers(cmd, func(ctx context.Context, pipeline *app.Controller, _ []string) (result, error) {
		state, err := pipeline.Pause(ctx, *destination, until.At, *by, *wait)
		return pauseResult{state}, err
	})
}

func (c *cli) resumeCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "resume", Short: "End a pause and the backoffs, and reset the breaker", Args: cobra.NoArgs}
	destination, by := destinationFlag(cmd), signatureFlags(cmd)
	return c.steers(cmd, func(ctx context.Context, pipeline *app.Controller, _ []string) (result, error) {
		state, err := pipeline.Resume(ctx, *destination, *by)
		return resumeResult{state}, err
	})
}
