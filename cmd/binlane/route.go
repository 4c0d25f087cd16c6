package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/binlane/binlane/internal/app"
	"github.com/binlane/binlane/internal/platform/topic"
	"github.com/binlane/binlane/internal/report/display"
	"github.com/binlane/binlane/position"
)

// routeResult is what a command did to a route. Only that command's members are set.
type routeResult struct {
	Route string        `json:"route"`
	Gap   *position.Gap `json:"gap,omitempty"`
	app.Skipped
	Topics *int `json:"topics,omitempty"`
	DryRun bool `json:"dry_run"`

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

func (c *cli) routeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "route",
		Short: "Steer an outbox, a feed or a target, or verify a copy",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return app.Usagef("route needs one of sweep NAME, skip NAME, repartition NAME and verify NAME; binlane status shows the routes")
		},
	}
	cmd.AddCommand(
		c.routeAction("sweep NAME", "Have an outbox or a feed publish its table's rows, and clear its gap", sweepRoute, followerNames),
		c.routeAction("skip NAME", "Give up the one record that holds up an outbox, a feed or a FEED/TARGET", skipInRoute, followerNames, targetNames),
		c.routeAction("repartition NAME", "Have an outbox or a feed use the partitions that were added to its topics", repartitionRoute, followerNames),
		c.verifyCommand(),
	)
	return cmd
}

func (c *cli) routeAction(use, short string, act func(context.Context, *app.Controller, *routeResult) error, names ...nameList) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.ExactArgs(1), ValidArgsFunction: completeRouteArgument(names...)}
	return c.steers(cmd, func(ctx context.Context, pipeline *app.Controller, args []string) (result, error) {
		done := &routeResult{Route: args[0], DryRun: pipeline.DryRun()}
		return done, act(ctx, pipeline, done)
	})
}

func sweepRoute(ctx context.Context, pipeline *app.Controller, done *routeResult) (err error) {
	done.Gap, err = pipeline.SweepRoute(ctx, done.Route)
	done.text = "sweeps its table, as soon as a relay runs; binlane status shows how far it has come"
	if done.Gap != nil && done.Gap.Cause == topic.LossCause {
		done.text = "goes back in the binlog to publish again what Kafka has lost, as soon as a relay runs"
	}
	return err
}

func skipInRoute(ctx context.Context, pipeline *app.Controller, done *routeResult) (err error) {
	done.Skipped, err = pipeline.SkipInRoute(ctx, done.Route)
	switch {
	case done.Row != nil:
		done.text = "gives up the message of row " + display.Line(*done.Row)
	case done.Record != nil:
		done.text = fmt.Sprintf("gives up the record at offset %d of partition %d", done.Record.Offset, done.Record.Partition)
	default:
		done.text = "does without the records that Kafka has lost"
	}
	return err
}

func repartitionRoute(ctx context.Context, pipeline *app.Controller, done *routeResult) error {
	topics, err := pipeline.RepartitionRoute(ctx, done.Route)
	done.Topics = &topics
	done.text = fmt.Sprintf("hashes keys over all the partitions of its topics (%d) from now on", topics)
	return err
}
