package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/payout/ledger"
)

const inFlightPoll = 50 * time.Millisecond

type pauseResult struct {
	steeringResult
	// InFlight counts the calls that may still be running.
	InFlight int `json:"in_flight"`
	// Others shows a slip in the destination, whose pause would hold nothing.
	Others []string `json:"recent_destinations,omitempty"`
}

func (r pauseResult) lines() []string {
	verb := "are paused"
	switch {
	case !r.Changed:
		verb = "were paused already"
	case r.DryRun:
		verb = "would be paused"
	}
	lines := []string{fmt.Sprintf("%s %s; %d may still be running", r.calls(), verb, r.InFlight)}
	if len(r.Others) > 0 {
		lines = append(lines, fmt.Sprintf("no recent transfer has that destination, so check its spelling; they have %q", r.Others))
	}
	return append(lines, r.obstacles()...)
}

func (a *app) pauseCommand() *cobra.Command {
	var wait bool
	cmd := a.steeringCommand("pause", "Claim no call on any instance until binlane resume", func(ctx context.Context, p *pipeline, o order) (result, error) {
		steered, err := p.steer(ctx, o, p.ledger.Pause, func(g *gate.Gate) bool { return !g.Paused })
		r := pauseResult{steeringResult: steered}
		if err == nil && o.destination != gate.Whole {
			r.Others, err = p.othersOnly(ctx, o.destination)
		}
		for err == nil {
			if r.InFlight, err = p.ledger.InFlight(ctx, o.destination); r.InFlight == 0 || !wait || o.dryRun {
				break
			}
			time.Sleep(inFlightPoll)
		}
		return r, err
	})
	cmd.Flags().BoolVar(&wait, "wait", false, "return once each call that was claimed has ended, or is past its deadline")
	return cmd
}

// othersOnly returns some of the latest transfers' destinations, if the given one is not among them.
func (p *pipeline) othersOnly(ctx context.Context, destination string) ([]string, error) {
	recent, err := p.ledger.RecentDestinations(ctx)
	if slices.Contains(recent, destination) {
		return nil, err
	}
	return recent[:min(len(recent), 10)], err
}

// pauseAtStart is the flag --paused.
func (p *pipeline) pauseAtStart(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	_, err := p.ledger.Pause(ctx, gate.Whole, ledger.Signature{By: currentUser(), Note: "started with --paused"})
	return err
}
