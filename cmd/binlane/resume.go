package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/binlane/binlane/internal/payout/gate"
)

type resumeResult struct{ steeringResult }

func (r resumeResult) lines() []string {
	verb := " are resumed"
	switch {
	case !r.Changed:
		verb = " were not paused"
	case r.DryRun:
		verb = " would be resumed"
	}
	return append([]string{r.calls() + verb}, r.obstacles()...)
}

func (a *app) resumeCommand() *cobra.Command {
	return a.steeringCommand("resume", "End a pause, and reset the breaker", func(ctx context.Context, p *pipeline, o order) (result, error) {
		r, err := p.steer(ctx, o, p.ledger.Resume, func(g *gate.Gate) bool { return g.Paused || g.Breaker.Tripped() })
		return resumeResult{r}, err
	})
}
