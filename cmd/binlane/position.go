package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/binlane/binlane/internal/app"
	"github.com/binlane/binlane/internal/report/display"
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
	route := routeFlag(cmd.PersistentFlags())
	cmd.AddCommand(c.positionShow(route), c.positionList(route), c.positionSave(route), c.positionSet(route))
	return cmd
}

// positionResult is the live position, or one with a name.
type positionResult struct {
	Route    string        `json:"route,omitempty"`
	Name     string        `json:"name,omitempty"`
	Position string        `json:"position"`
	File     string        `json:"file"`
	Offset   uint64        `json:"offset"`
	GTIDs    string        `json:"gtids,omitempty"`
	Server   string        `json:"server"`
	SavedAt  time.Time     `json:"saved_at,omitzero"`
	Gap      *position.Gap `json:"gap,omitempty"`
	DryRun   bool          `json:"dry_run,omitempty"`
	// Purged is only in a list, and there nil if the source could not be asked. Why goes with either.
	Purged *bool  `json:"purged,omitempty"`
	Why    string `json:"why,omitempty"`
}

func describePosition(route string, at position.Position) positionResult {
	return positionResult{Route: route, Position: at.String(), File: at.File, Offset: at.Offset, GTIDs: at.GTIDs, Server: at.Server}
}

func (r positionResult) lines() (lines []string) {
	add := func(label, value string) {
		if value != "" {
			lines = append(lines, label+"\t"+value)
		}
	}
	add("route", r.Route)
	add("name", r.Name)
	add("position", r.Position)
	add("GTIDs", r.GTIDs)
	add("server", r.Server)
	if !r.SavedAt.IsZero() {
		add("saved", r.SavedAt.Format(time.RFC3339))
	}
	if r.Gap != nil {
		add("gap", fmt.Sprintf("%s (%s); %s clears it", r.Gap.Detail, r.Gap.Cause, sweepCommandOf(r.Route)))
	}
	if r.DryRun {
		add("dry run", "nothing was changed")
	}
	return lines
}

func (c *cli) positionShow(route *string) *cobra.Command {
	cmd := &cobra.Command{Use: "show", Short: "Print the live position, and the gap if one is open", Args: cobra.NoArgs}
	return c.reads(cmd, func(ctx context.Context, pipeline *app.Reader) (result, error) {
		live, err := pipeline.Position(ctx, *route)
		shown := describePosition(*route, live.Checkpoint.Position)
		shown.SavedAt, shown.Gap = live.SavedAt, live.Gap
		return shown, err
	})
}

type positionListResult []positionResult

func (r positionListResult) lines() []string {
	lines := []string{"NAME\tPOSITION\tSAVED\tBINLOG"}
	for _, named := range r {
		lines = append(lines, named.Name+"\t"+named.Position+"\t"+named.SavedAt.Format(time.RFC3339)+"\t"+named.binlog())
	}
	return lines
}

// binlog says whether the source still has the position.
func (r positionResult) binlog() string {
	switch {
	case r.Purged == nil:
		return "not known: " + display.Line(r.Why)
	case *r.Purged:
		return "purged: " + r.Why
	}
	return "kept"
}

func (c *cli) positionList(route *string) *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "Print the named positions, and mark those that are purged", Args: cobra.NoArgs}
	return c.reads(cmd, func(ctx context.Context, pipeline *app.Reader) (result, error) {
		all, err := pipeline.Positions(ctx, *route)
		list := make(positionListResult, len(all))
		for i, named := range all {
			list[i] = describePosition(*route, named.Checkpoint.Position)
			list[i].Name, list[i].SavedAt = named.Name, named.SavedAt
			list[i].Purged, list[i].Why = new(named.Purged != ""), named.Purged
			if named.Unchecked != nil {
				list[i].Purged, list[i].Why = nil, named.Unchecked.Error()
			}
		}
		return list, err
	})
}

func (c *cli) positionSave(route *string) *cobra.Command {
	cmd := &cobra.Command{Use: "save NAME", Short: "Give the live position a name, for replay and tail", Args: cobra.ExactArgs(1)}
	out := newPrinter(cmd)
	replace := cmd.Flags().Bool("replace", false, "take the name from the position that has it")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, name := cmd.Context(), args[0]
		if err := position.CheckName(name); err != nil {
			return app.UsageError{Err: err}
		}
		return c.steer(false, func(pipeline *app.Controller) error {
			live, err := pipeline.SavePosition(ctx, *route, name, *replace)
			saved := describePosition(*route, live)
			saved.Name = name
			return out.conclude(saved, err)
		})
	}
	return cmd
}

func (c *cli) positionSet(route *string) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "set POSITION",
		Short: "Move the live position",
		Long:  "Move the live position. A running relay follows at once.\nGoing back repeats records, which pays nothing twice. Going forward opens a gap.\n" + app.PositionForms,
		Args:  cobra.ExactArgs(1),
	}
	return c.steers(cmd, func(ctx context.Context, pipeline *app.Controller, args []string) (result, error) {
		to, gap, err := pipeline.SetPosition(ctx, *route, args[0])
		set := describePosition(*route, to)
		set.Gap, set.DryRun = gap, pipeline.DryRun()
		return set, err
	})
}
