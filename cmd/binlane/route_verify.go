package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/binlane/binlane/internal/app"
	"github.com/binlane/binlane/internal/config"
	"github.com/binlane/binlane/internal/report/display"
	"github.com/binlane/binlane/internal/route/verify"
)

// differs is the failure of a comparison that was itself made in full.
type differs struct{ error }

type verifyResult struct {
	// Equal is true also if all that differed was mended.
	Equal  bool             `json:"equal"`
	Copies []*verify.Result `json:"copies"`
}

func (r verifyResult) lines() (lines []string) {
	for _, c := range r.Copies {
		lines = append(lines, summarizeCopy(c))
		for _, row := range c.Differences {
			lines = append(lines, describeDifference(c.Key, row))
		}
		if more := c.Found() - int64(len(c.Differences)); more > 0 {
			lines = append(lines, fmt.Sprintf("  and %d more, which a higher --limit lists", more))
		}
		if len(c.Uncompared) > 0 {
			lines = append(lines, "not compared, since when_changed lets them lag: "+display.Line(strings.Join(c.Uncompared, ", ")))
		}
		if c.Mended > 0 {
			lines = append(lines, fmt.Sprintf("mended %d of %d", c.Mended, c.Found()))
		}
		if c.Obstacle != "" && c.Left() > 0 {
			lines = append(lines, display.Line(c.Obstacle))
		}
	}
	return lines
}

func summarizeCopy(c *verify.Result) string {
	var undecided string
	if c.Undecided > 0 {
		undecided = fmt.Sprintf(", %d with changes on their way", c.Undecided)
	}
	switch {
	case c.Found() > 0:
		return fmt.Sprintf("%s differs from its source: %d rows, %d missing, %d extra, %d changed%s", c.Copy, c.SourceRows, c.Missing, c.Extra, c.Changed, undecided)
	case c.Undecided > 0:
		return fmt.Sprintf("%s is behind its source: %d rows%s", c.Copy, c.SourceRows, undecided)
	}
	return fmt.Sprintf("%s equals its source: %d rows", c.Copy, c.SourceRows)
}

func describeDifference(key []string, row verify.Difference) string {
	parts := make([]string, len(key))
	for n, name := range key {
		parts[n] = display.Word(name) + "=" + display.Word(row.Key[n])
	}
	line := "  " + string(row.Kind) + "\t" + strings.Join(parts, " ")
	if len(row.Columns) > 0 {
		line += "\tin " + display.Line(strings.Join(row.Columns, ", "))
	}
	return line
}

func (r verifyResult) failure() error {
	for _, c := range r.Copies {
		switch {
		case c.Left() == 0:
		case c.Obstacle != "":
			return differs{fmt.Errorf("%s differs from its source", c.Copy)}
		default:
			return differs{fmt.Errorf("%s differs from its source: binlane route verify %[1]s --mend puts that right", c.Copy)}
		}
	}
	for _, c := range r.Copies {
		if c.Undecided > 0 {
			return fmt.Errorf("some rows of %s could not be compared, since their changes have not reached it: see to what binlane status says, or give a longer --wait", c.Copy)
		}
	}
	return nil
}

func (c *cli) verifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify NAME",
		Short: "Compare a FEED/COPY, or all copies of a feed, with the source, and mend what differs",
		Long: "Compare a FEED/COPY, or all copies of a feed, with the source, while both change.\n" +
			"It locks no row of the source, and prints no value but keys. The exit status is 0 if the tables\nare equal or were mended, 3 if rows differ, and 1 if that cannot be told.",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completeRouteArgument(copyNames),
	}
	var asked app.Verification
	out, mend := newPrinter(cmd), cmd.Flags().Bool("mend", false, "write the missing and the changed rows to the copy, and delete the extra ones")
	cmd.Flags().IntVar(&asked.Limit, "limit", 100, "list at most this `number` of rows for each copy")
	cmd.Flags().DurationVar(&asked.Wait, "wait", time.Minute, "how long to wait for changes, or a snapshot, to reach the copy")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if asked.Limit < 0 || asked.Wait < 0 {
			return app.Usagef("--limit and --wait cannot be negative")
		}
		asked.Name = args[0]
		return c.steer(!*mend, func(pipeline *app.Controller) error {
			copies, err := pipeline.VerifyCopies(cmd.Context(), asked)
			done := verifyResult{Copies: copies}
			done.Equal = done.failure() == nil
			return out.conclude(done, err)
		})
	}
	return cmd
}

// copyNames are those of the copies, and of the feeds that have one.
func copyNames(c *config.Config) (names []string) {
	for _, t := range c.Targets {
		if t.MySQL != nil {
			names = append(names, t.Feed.Name, t.FullName())
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
