package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/binlane/binlane/internal/app"
	"github.com/binlane/binlane/internal/report/display"
	"github.com/binlane/binlane/position"
	"github.com/binlane/binlane/transfer"
)

type sweepResult struct {
	Published int           `json:"published"`
	LeftOut   []leftOut     `json:"left_out"`
	Gap       *position.Gap `json:"gap,omitempty"`
	DryRun    bool          `json:"dry_run"`
}

type leftOut struct {
	TransferID string         `json:"transfer_id"`
	State      transfer.State `json:"state"`
}

func (r sweepResult) lines() []string {
	lines := []string{published(r.Published, r.DryRun)}
	switch {
	case r.Gap != nil && r.DryRun:
		lines = append(lines, "would clear the gap: "+r.Gap.Detail)
	case r.Gap != nil:
		lines = append(lines, "cleared the gap: "+r.Gap.Detail)
	}
	if len(r.LeftOut) > 0 {
		lines = append(lines, fmt.Sprintf("left out %d already sent or excluded; binlane retry ID starts one that is rejected, deferred or excluded:", len(r.LeftOut)))
	}
	for _, left := range r.LeftOut {
		lines = append(lines, display.Word(left.TransferID)+"\t"+string(left.State))
	}
	return lines
}

func (c *cli) sweepCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "sweep", Short: "Publish the rows that are in the trigger status now, and clear a gap", Args: cobra.NoArgs}
	return c.steers(cmd, func(ctx context.Context, pipeline *app.Controller, _ []string) (result, error) {
		left := []leftOut{}
		swept, err := pipeline.Sweep(ctx, func(id string, because transfer.State) { left = append(left, leftOut{id, because}) })
		return sweepResult{swept.Published, left, swept.Gap, pipeline.DryRun()}, err
	})
}
