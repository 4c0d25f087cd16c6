package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/binlane/binlane/internal/platform/mysqlerr"
	"github.com/binlane/binlane/internal/platform/state"
	"github.com/binlane/binlane/internal/route"
	"github.com/binlane/binlane/internal/route/target"
	"github.com/binlane/binlane/position"
)

// routeResult is what a command did to a route. Only that command's members are set.
type routeResult struct {
	Route  string        `json:"route"`
	Gap    *position.Gap `json:"gap,omitempty"`
	Row    *string       `json:"row,omitempty"`
	Record *target.Place `json:"record,omitempty"`
	Topics *int          `json:"topics,omitempty"`
	DryRun bool          `json:"dry_run"`

	text string
}

func (r routeResult) lines() []string {
	lines := []string{r.Route + " " + r.text}
	if r.Gap != nil {
		lines = append(lines, "this clears the gap: "+r.Gap.Detail)
	}
	if r.DryRun {
		lines = append(lines, "dry run: nothing was changed")
	}
	return lines
}

func (a *app) routeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "route",
		Short: "Steer an outbox, a feed or a target",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return usagef("route needs one of sweep NAME, skip NAME and repartition NAME; binlane status shows the routes")
		},
	}
	cmd.AddCommand(
		a.routeAction("sweep NAME", "Have an outbox or a feed publish its table's rows, and clear its gap", (*pipeline).sweepRoute),
		a.routeAction("skip NAME", "Give up the one record that holds up an outbox, a feed or a FEED/TARGET", (*pipeline).skipInRoute),
		a.routeAction("repartition NAME", "Have an outbox or a feed use the partitions that were added to its topics", (*pipeline).repartitionRoute),
	)
	return cmd
}

func (a *app) routeAction(use, short string, act func(*pipeline, context.Context, *routeResult) error) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.ExactArgs(1)}
	out := newPrinter(cmd)
	var done routeResult
	dryRunFlag(cmd, &done.DryRun)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return a.withAnyPipeline(func(p *pipeline) error {
			done.Route = args[0]
			err := state.Require(cmd.Context(), p.stateDB)
			if err == nil {
				err = act(p, cmd.Context(), &done)
			}
			switch {
			case err == nil:
				return out.print(done)
			case errors.As(err, new(usageError)):
				return err
			case errors.Is(err, position.ErrNotFound), mysqlerr.Is(err, mysqlerr.UnknownSchema, mysqlerr.UnknownTable):
				return fmt.Errorf("route %s has not begun: start binlane run or binlane relay once, or correct name and state.schema", done.Route)
			default:
				return fmt.Errorf("route %s: %w", done.Route, p.explainState(err))
			}
		})
	}
	return cmd
}

func (p *pipeline) findRoute(name string, others ...string) (*route.Route, error) {
	var names []string
	for _, r := range p.routes.host.Routes {
		if names = append(names, r.Name); r.Name == name {
			return r, nil
		}
	}
	if len(names) == 0 {
		return nil, usagef("the configuration has no outboxes or feeds")
	}
	return nil, usagef("%.80q is not a route that this command takes: name one of %s", name, strings.Join(append(names, others...), ", "))
}

func (p *pipeline) sweepRoute(ctx context.Context, done *routeResult) error {
	r, err := p.findRoute(done.Route)
	if err == nil {
		done.Gap, err = p.routes.host.Sweep(ctx, r, done.DryRun)
	}
	done.text = "sweeps its table, as soon as a relay runs; binlane status shows how far it has come"
	return err
}

func (p *pipeline) skipInRoute(ctx context.Context, done *routeResult) (err error) {
	var targets []string
	for _, t := range p.routes.targets {
		if targets = append(targets, t.FullName()); t.FullName() != done.Route {
			continue
		}
		done.text = "does without the records that Kafka has lost"
		if done.Record, err = t.Skip(ctx, done.DryRun); done.Record != nil {
			done.text = fmt.Sprintf("gives up the record at offset %d of partition %d", done.Record.Offset, done.Record.Partition)
		}
		return err
	}
	r, err := p.findRoute(done.Route, targets...)
	if err != nil {
		return err
	}
	row, err := p.routes.host.Skip(ctx, r, done.DryRun)
	done.Row, done.text = &row, "gives up the message of row "+oneLine(row)
	return err
}

func (p *pipeline) repartitionRoute(ctx context.Context, done *routeResult) error {
	r, err := p.findRoute(done.Route)
	if err != nil {
		return err
	}
	topics, err := p.routes.host.Repartition(ctx, r, done.DryRun)
	done.Topics, done.text = &topics, fmt.Sprintf("hashes keys over all the partitions of its topics (%d) from now on", topics)
	return err
}
