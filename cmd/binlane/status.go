package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mattn/go-isatty"
	"github.com/spf13/cobra"

	"github.com/binlane/binlane/internal/app"
	"github.com/binlane/binlane/internal/report/display"
	"github.com/binlane/binlane/internal/report/status"
)

const watchEvery = 2 * time.Second

func (c *cli) statusCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "status", Short: "Print the pipeline's checks, lag and backlog", Args: cobra.NoArgs}
	out := newPrinter(cmd)
	watch := cmd.Flags().Bool("watch", false, "print it again every two seconds, until a signal")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return c.read(func(pipeline *app.Reader) error {
			if *watch {
				return watchStatus(cmd.Context(), pipeline, out)
			}
			report, err := pipeline.Status(cmd.Context())
			return out.conclude(statusResult{report}, err)
		})
	}
	return cmd
}

// watchStatus redraws a terminal. Anything else gets one report after another.
func watchStatus(ctx context.Context, pipeline *app.Reader, out *printer) error {
	before := "\n"
	if out.json {
		before = ""
	} else if isatty.IsTerminal(os.Stdout.Fd()) {
		before = "\x1b[H\x1b[2J"
	}
	for tick := time.Tick(watchEvery); ; {
		if report, err := pipeline.Status(ctx); err == nil {
			fmt.Print(before)
			if err := out.print(statusResult{report}); err != nil {
				return err
			}
		}
		select {
		case <-tick:
		case <-ctx.Done():
			return nil
		}
	}
}

type statusResult struct{ status.Report }

func (r statusResult) problems() (names []string) {
	for _, c := range r.Checks {
		if c.Level.Problem() {
			names = append(names, c.Name)
		}
	}
	return names
}

func (r statusResult) failure() error {
	if r.Healthy {
		return nil
	}
	return fmt.Errorf("these checks found a problem: %s", strings.Join(r.problems(), ", "))
}

func (r statusResult) lines() []string {
	summary := "is healthy"
	if !r.Healthy {
		summary = "has problems: " + strings.Join(r.problems(), ", ")
	}
	lines := []string{fmt.Sprintf("%s %s (%s)", r.Pipeline, summary, r.At.Format(time.RFC3339))}
	for _, part := range [][]string{r.figureLines(), r.routeLines(), r.checkLines(), r.instanceLines(), r.pauseLines(), r.closedLines(), r.heldLines()} {
		if len(part) > 0 {
			lines = slices.Concat(lines, []string{""}, part)
		}
	}
	return lines
}

func (r statusResult) figureLines() []string {
	if r.Position == nil {
		return nil
	}
	backlog, ended, throughput := "unknown", "unknown", "unknown"
	if b, e := r.Backlog, r.Ended; b != nil {
		inKafka, total := "an unknown number", fmt.Sprint("at least ", b.Total)
		if b.InKafka != nil {
			inKafka, total = fmt.Sprint(*b.InKafka), fmt.Sprint(b.Total)
		}
		backlog = fmt.Sprintf("%s: %s in Kafka, %d waiting, %d sending, %d accepted, %d in doubt, %d held", total, inKafka, b.Waiting, b.Sending, b.Accepted, b.InDoubt, b.Held)
		ended = fmt.Sprintf("%d: %d succeeded, %d rejected, %d deferred, %d skipped, %d excluded", e.Total, e.Succeeded, e.Rejected, e.Deferred, e.Skipped, e.Excluded)
		throughput = fmt.Sprintf("%.1f a second", *r.EndedPerSecond)
	}
	wait := secondsText(r.OldestWaitSeconds)
	if open := secondsText(r.OldestOpenWaitSeconds); open != wait {
		wait += "; " + open + " without windows and accepted calls"
	}
	return []string{
		fmt.Sprintf("position\t%s:%d", r.Position.File, r.Position.Offset),
		"lag\t" + secondsText(r.LagSeconds),
		"backlog\t" + backlog,
		"oldest wait\t" + wait,
		"in flight\t" + callsText(r.Calls),
		"throughput\t" + throughput,
		"time to drain\t" + secondsText(r.DrainSeconds),
		"ended\t" + ended,
	}
}

func callsText(c *status.Calls) string {
	text := fmt.Sprintf("%d of %d", c.InFlight, c.Limit)
	if c.PerDestination > 0 {
		text += fmt.Sprintf("; at most %d to a destination", c.PerDestination)
	}
	if c.Rate > 0 {
		text += "; at most " + strconv.FormatFloat(c.Rate, 'f', -1, 64) + " calls a second"
	}
	return text
}

func (r statusResult) routeLines() (lines []string) {
	for _, one := range r.Routes {
		notes := []string{"lag " + secondsText(one.LagSeconds)}
		if one.Backlog != nil {
			notes = append(notes, fmt.Sprint("backlog ", *one.Backlog))
		}
		if one.SweptRows != nil {
			notes = append(notes, fmt.Sprint(*one.SweptRows, " rows swept"))
		}
		if one.Position != nil {
			notes = append(notes, fmt.Sprintf("at %s:%d", one.Position.File, one.Position.Offset))
		}
		if one.Subject != "" {
			notes = append(notes, "see "+display.Line(one.Subject))
		}
		lines = append(lines, fmt.Sprintf("%s %s\t%s\t%s", one.Kind, one.Name, one.State, strings.Join(notes, "; ")))
	}
	return lines
}

func secondsText(seconds *float64) string {
	if seconds == nil {
		return "unknown"
	}
	return status.Span(time.Duration(*seconds * float64(time.Second)))
}

func (r statusResult) checkLines() (lines []string) {
	for _, c := range r.Checks {
		level := string(c.Level)
		if c.Level.Problem() {
			level = strings.ToUpper(level)
		}
		lines = append(lines, level+"\t"+c.Name+"\t"+display.Line(c.Detail))
		if c.Fix != "" {
			lines = append(lines, "\t\tfix: "+c.Fix)
		}
	}
	return lines
}

func (r statusResult) instanceLines() (lines []string) {
	for _, i := range r.Instances {
		life := "up " + status.Span(r.At.Sub(i.StartedAt))
		if !i.Alive {
			life = "DEAD, last seen " + status.Span(r.At.Sub(i.SeenAt)) + " ago"
		}
		lines = append(lines, display.Line(fmt.Sprintf("%s %s: %s; admin %s; version %s", i.Process, i.Roles, life, i.Admin, i.Version)))
		for _, c := range i.Checks {
			lines = append(lines, display.Line(fmt.Sprintf("  %s: %s: %s", c.Level, c.Name, c.Detail)))
		}
	}
	return lines
}

// pauseLines are those that no check has told of.
func (r statusResult) pauseLines() (lines []string) {
	for _, p := range r.Pauses {
		if p.Destination != "" {
			lines = append(lines, fmt.Sprintf("destination %s: %s", display.Word(p.Destination), p.Detail), "  fix: "+p.Fix)
		} else if !slices.ContainsFunc(r.Checks, func(c status.Check) bool { return strings.HasPrefix(c.Detail, p.Detail) }) {
			lines = append(lines, display.Line(p.Detail), "  fix: "+p.Fix)
		}
	}
	return lines
}

// closedLines name the destinations, which the check does not.
func (r statusResult) closedLines() (lines []string) {
	for _, c := range r.Closed {
		if c.Destination != "" {
			lines = append(lines, closedLine(c))
		}
	}
	return lines
}

func (r statusResult) heldLines() (lines []string) {
	held := cmp.Or(r.Held, &status.Held{})
	for _, lane := range held.Lanes {
		lines = append(lines,
			fmt.Sprintf("user %s waits behind transfer %s, which is %s: %s", display.Word(lane.User), display.Word(lane.Transfer), lane.State, display.Line(lane.Reason)),
			"  fix: "+lane.Fix)
	}
	if more := held.Count - len(held.Lanes); more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	if slices.ContainsFunc(lines, func(line string) bool { return strings.Contains(line, "--as OUTCOME") }) {
		lines = append(lines, "Ask the executor for each OUTCOME: succeeded, rejected, or not_executed, which sends the transfer again.")
	}
	return lines
}
