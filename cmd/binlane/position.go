package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/binlane/binlane/position"
)

func (a *app) positionCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "position",
		Short: "Show, name or move the place in the binlog",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return usagef("position needs one of show, list, save NAME and set POSITION")
		},
	}
	cmd.AddCommand(a.positionShow(), a.positionList(), a.positionSave(), a.positionSet())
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

func (a *app) positionShow() *cobra.Command {
	cmd := &cobra.Command{Use: "show", Short: "Print the live position, and the gap if one is open", Args: cobra.NoArgs}
	out := newPrinter(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return a.withPipeline(cmd.Context(), []step{(*pipeline).findState}, func(p *pipeline) error {
			live, err := p.positions.Load(cmd.Context())
			if err != nil {
				return err
			}
			shown := describePosition(live.Checkpoint.Position)
			shown.SavedAt, shown.Gap = live.SavedAt, live.Gap
			return out.print(shown)
		})
	}
	return cmd
}

type positionListResult []positionResult

func (r positionListResult) lines() []string {
	lines := []string{"NAME\tPOSITION\tSAVED"}
	for _, named := range r {
		lines = append(lines, named.Name+"\t"+named.Position+"\t"+named.SavedAt.Format(time.RFC3339))
	}
	return lines
}

func (a *app) positionList() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "Print the named positions", Args: cobra.NoArgs}
	out := newPrinter(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return a.withPipeline(cmd.Context(), []step{(*pipeline).findState}, func(p *pipeline) error {
			all, err := p.positions.List(cmd.Context())
			if err != nil {
				return err
			}
			list := make(positionListResult, len(all))
			for i, named := range all {
				list[i] = describePosition(named.Checkpoint.Position)
				list[i].Name, list[i].SavedAt = named.Name, named.SavedAt
			}
			return out.print(list)
		})
	}
	return cmd
}

func (a *app) positionSave() *cobra.Command {
	cmd := &cobra.Command{Use: "save NAME", Short: "Give the live position a name, for replay and tail", Args: cobra.ExactArgs(1)}
	out := newPrinter(cmd)
	replace := cmd.Flags().Bool("replace", false, "take the name from the position that has it")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, name := cmd.Context(), args[0]
		if err := position.CheckName(name); err != nil {
			return usageError{err}
		}
		return a.withPipeline(ctx, []step{(*pipeline).findState}, func(p *pipeline) error {
			taken, err := p.positions.LoadNamed(ctx, name)
			if err == nil && !*replace {
				return usagef("%q already names %s: choose another name, or add --replace", name, taken.Position)
			}
			if err != nil && !errors.Is(err, position.ErrNotFound) {
				return err
			}
			live, err := p.positions.Load(ctx)
			if err == nil {
				err = p.positions.SaveNamed(ctx, name, live.Checkpoint)
			}
			if err != nil {
				return err
			}
			saved := describePosition(live.Checkpoint.Position)
			saved.Name = name
			return out.print(saved)
		})
	}
	return cmd
}

func (a *app) positionSet() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "set POSITION",
		Short: "Move the live position",
		Long:  "Move the live position. A running relay follows at once.\nGoing back repeats records, which pays nothing twice. Going forward opens a gap.\n" + positionForms,
		Args:  cobra.ExactArgs(1),
	}
	out := newPrinter(cmd)
	var dryRun bool
	dryRunFlag(cmd, &dryRun)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		return a.withPipeline(ctx, ledgerSteps, func(p *pipeline) error {
			to, err := p.place(ctx, "the position", args[0])
			if err != nil {
				return err
			}
			set := describePosition(to.Position)
			set.DryRun = dryRun
			if set.Gap, err = p.relay.Set(ctx, to, dryRun); errors.Is(err, position.ErrFenced) {
				return errors.New("a relay or a sweep took the position at the same moment, so nothing was changed: run this again")
			} else if err != nil {
				return err
			}
			return out.print(set)
		})
	}
	return cmd
}
