package main

import (
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/binlane/binlane/internal/app"
)

// mostPartitions is the bound of kafka.partitions too.
const mostPartitions = 10_000

type repartitionResult struct {
	Topic  string `json:"topic"`
	From   int    `json:"from"`
	To     int    `json:"to"`
	Added  int    `json:"added"`
	Unread int64  `json:"unread"`
	DryRun bool   `json:"dry_run"`
}

func (r repartitionResult) lines() (lines []string) {
	add, spread := "added", "spread"
	if r.DryRun {
		add, spread = "would add", "would spread"
	}
	if r.Added > 0 {
		lines = append(lines, fmt.Sprintf("%s partitions to topic %s: %d, which Kafka cannot remove", add, r.Topic, r.Added))
	}
	if r.From == r.To {
		return append(lines, fmt.Sprintf("the count of partitions that users are spread over stays %d", r.To))
	}
	if r.DryRun {
		lines = append(lines, fmt.Sprintf("would stop publishing until intake has the records that it lacks: %d now", r.Unread))
	}
	return append(lines, fmt.Sprintf("%s users over partitions: %d instead of %d", spread, r.To, r.From))
}

func (c *cli) repartitionCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "repartition N",
		Short: "Spread users over N partitions, and keep each user's order",
		Long: "Spread users over N partitions, and keep each user's order. The topic grows if it has fewer.\n" +
			"Publishing stops until intake has emptied the old partitions; calls go on. If this command is\n" +
			"interrupted, a relay finishes the change. The present count as N calls it off.",
		Args: cobra.ExactArgs(1),
	}
	return c.steers(cmd, func(ctx context.Context, pipeline *app.Controller, args []string) (result, error) {
		count, err := strconv.Atoi(args[0])
		if err != nil || count < 1 || count > mostPartitions {
			return nil, app.Usagef("N is %q: write the number of partitions, from 1 to %d", args[0], mostPartitions)
		}
		topic, done, err := pipeline.Repartition(ctx, count)
		return repartitionResult{topic, done.From, count, done.Added, done.Unread, pipeline.DryRun()}, err
	})
}
