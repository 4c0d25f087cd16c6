package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/binlane/binlane/internal/app"
	"github.com/binlane/binlane/position"
)

func (c *cli) positionCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "position",
		Short: "Show, name or move the place in the binlog",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return app.Usagef("position needs one of show, list, save NAME and set POSITION")
		},
	}
	cmd.AddCommand(c.positionShow(), c.positionList(), c.positionSave(), c.positionSet())
	return cmd
}

// positionResult is the live position, or one with a name.
type positionResult struct {
	Name     string        `json:"name,omitempty"`
	Position string        `json:"position"`
	File     string        `json:"file"`
	Offset   uint64        `json:"offset"`
	GTIDs    string        `json:"gtids,omitempty"`
	Server   string        `json:"server"`
	SavedAt  time.Time     `json:"saved_at,omitzero"`
	Gap      *position.Gap `json:"gap,omitempty"`
	DryRun   bool          `json:"dry_run,omitempty"`
}

func describePosition(at position.Position) positionResult {
	return positionResult{Position: at.String(), File: at.File, Offset: at.Offset, GTIDs: at.GTIDs, Server: at.Server}
}

func (r positionResult) lines() (lines []string) {
	add := func(label, value string) {
		if value != "" {
			lines = append(lines, label+"\t"+value)
		}
	}
	add("name", r.Name)
	add("position", r.Position)
	add("GTIDs", r.GTIDs)
	add("server", r.Server)
	if !r.SavedAt.IsZero() {
		add("saved", r.SavedAt.Format(time.RFC3339))
	}
	if r.Gap != nil {
		add("gap", fmt.Sprintf("%s (%s); binlane sweep clears it", r.Gap.Detail, r.Gap.Cause))
	}
	if r.DryRun {
		add("dry run", "nothing was changed")
	}
	return lines
}

func (c *cli) positionShow() *cobra.Command {
	cmd := &cobra.Command{Use: "show", Short: "Print the live position, and the gap if one is open", Args: cobra.NoArgs}
	return c.reads(cmd, func(ctx context.Context, pipeline *app.Reader) (result, error) {
		live, err := pipeline.Position(ctx)
		shown := describePosition(live.Checkpoint.Position)
		shown.SavedAt, shown.Gap = live.SavedAt, live.Gap
		return shown, err
	})
}

type positionListResult []positionResult

func (r positionListResult) lines() []string {
	lines := []string{"NAME\tPOSITION\tSAVED"}
	for _, named := range r {
		lines = append(lines, named.Name+"\t"+named.Position+"\t"+named.SavedAt.Format(time.RFC3339))
	}
	return lines
}

func (c *cli) positionList() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "Print the named positions", Args: cobra.NoArgs}
	return c.reads(cmd, func(ctx context.Context, pipeline *app.Reader) (result, error) {
		all, err := pipeline.Positions(ctx)
		list := make(positionListResult, len(all))
		for i, named := range all {
			list[i] = describePosition(named.Checkpoint.Position)
			list[i].Name, list[i].SavedAt = named.Name, named.SavedAt
		}
		return list, err
	})
}

func (c *cli) positionSave() *cobra.Command {
	cmd := &cobra.Command{Use: "save NAME", Short: "Give the live position a name, for replay and tail", Args: cobra.ExactArgs(1)}
	out := newPrinter(cmd)
	replace := cmd.Flags().Bool("replace", false, "take the name from the position that has it")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, name := cmd.Context(), args[0]
		if err := position.CheckName(name); err != nil {
			return app.UsageError{Err: err}
		}
		return c.steer(false, func(pipeline *app.Controller) error {
			live, err := pipeline.SavePosition(ctx, name, *replace)
			saved := describePosition(live)
			saved.Name = name
			return out.conclude(saved, err)
		})
	}
	return cmd
}

func (c *cli) positionSet() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "set POSITION",
		Short: "Move the live position",
		Long:  "Move the live position. A running relay follows at once.\nGoing back repeats records, which pays nothing twice. Going forward opens a gap.\n" + app.PositionForms,
		Args:  cobra.ExactArgs(1),
	}
	return c.steers(cmd, func(ctx context.Context, pipeline *app.Controller, args []string) (result, error) {
		to, gap, err := pipeline.SetPosition(ctx, args[0])
		set := describePosition(to)
		set.Gap, set.DryRun = gap, pipeline.DryRun()
		return set, err
	})
}
