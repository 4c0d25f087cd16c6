package main

import (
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
			read := func(ctx context.Context) (status.Report, error) { return pipeline.StatusWith(ctx, c.offeredFlags()) }
			if *watch {
				return watchStatus(cmd.Context(), read, out)
			}
			report, err := read(cmd.Context())
			return out.conclude(statusResult{report}, err)
		})
	}
	return cmd
}

// offeredFlags are those that a command which binlane offers needs to run as it is.
func (c *cli) offeredFlags() []string {
	if c.configPath == "" {
		return nil
	}
	return []string{"--config", c.configPath}
}

// watchStatus redraws a terminal. Anything else gets one report after another.
func watchStatus(ctx context.Context, read func(context.Context) (status.Report, error), out *printer) error {
	before := "\n"
	if out.json {
		before = ""
	} else if isatty.IsTerminal(os.Stdout.Fd()) {
		before = "\x1b[H\x1b[2J"
	}
	for tick := time.Tick(watchEvery); ; {
		if report, err := read(ctx); err == nil {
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
	lines := []string{display.Line(r.Headline.Text)}
	for _, sentence := range r.Headline.Also {
		lines = append(lines, display.Line(sentence))
	}
	for _, part := range [][]string{
		r.figureLines(), r.destinationLines(), r.routeLines(), r.exportLines(), r.checkLines(), r.instanceLines(), r.pauseLines(), r.closedLines(), r.heldLines(), r.doubtLines(),
	} {
		if len(part) > 0 {
			lines = slices.Concat(lines, []string{""}, part)
		}
	}
	return lines
}

func (r statusResult) figureLines() []string {
	summary := "is healthy"
	switch {
	case !r.Healthy:
		summary = "has problems: " + strings.Join(r.problems(), ", ")
	case r.Headline.Level != status.LevelOK:
		summary = "has no failing check"
	}
	at := fmt.Sprintf("%s %s (%s)", r.Pipeline, summary, r.At.Format(time.RFC3339))
	b, e := r.Backlog, r.Ended
	if b == nil {
		return []string{at}
	}
	wait := secondsText(r.OldestWaitSeconds)
	if open := secondsText(r.OldestOpenWaitSeconds); open != wait {
		wait += "; " + open + " without windows and accepted calls"
	}
	lines := []string{
		at,
		fmt.Sprintf("position\t%s:%d", r.Position.File, r.Position.Offset),
		"lag\t" + secondsText(r.LagSeconds),
		"backlog\t" + backlogText(b),
	}
	if b.KeptBack.Total > 0 {
		lines = append(lines, "kept back\t"+keptBackText(b))
	}
	return append(lines,
		"oldest wait\t"+wait,
		"in flight\t"+callsText(r.Calls),
		fmt.Sprintf("throughput\t%.1f a second", *r.EndedPerSecond),
		"time to drain\t"+r.drainText(),
		fmt.Sprintf("ended\t%d: %d succeeded, %d rejected, %d deferred, %d skipped, %d excluded", e.Total, e.Succeeded, e.Rejected, e.Deferred, e.Skipped, e.Excluded),
	)
}

// countText is for a count that may lack some.
func countText(count int64, complete bool) string {
	switch {
	case complete:
		return fmt.Sprint(count)
	case count > 0:
		return fmt.Sprint("at least ", count)
	}
	return "not known"
}

func backlogText(b *status.Backlog) string {
	text := countText(b.Total, b.Complete)
	if !b.Complete {
		text += ", since " + b.Uncounted
	}
	if !b.Complete && b.Total == 0 {
		return text
	}
	inKafka := "an unknown number"
	if b.InKafka != nil {
		inKafka = fmt.Sprint(*b.InKafka)
	}
	return fmt.Sprintf("%s: %s in Kafka, %d waiting, %d sending, %d accepted, %d in doubt, %d held", text, inKafka, b.Waiting, b.Sending, b.Accepted, b.InDoubt, b.Held)
}

func keptBackText(b *status.Backlog) string {
	var parts []string
	for _, cause := range b.KeptBack.Causes() {
		if cause.Transfers > 0 {
			parts = append(parts, fmt.Sprintf("%d for %s", cause.Transfers, cause.Awaited))
		}
	}
	return countText(b.KeptBack.Total, b.Flowing != nil) + " of them wait: " + strings.Join(parts, ", ")
}

func (r statusResult) drainText() string {
	b := r.Backlog
	switch {
	case b.KeptBack.Total == 0:
		return secondsText(r.DrainSeconds)
	case r.DrainSeconds == nil:
		return "no estimate"
	}
	return fmt.Sprintf("%s for the %d that are not kept back", secondsText(r.DrainSeconds), *b.Flowing)
}

func (r statusResult) destinationLines() []string {
	all := r.Destinations
	if all == nil || all.Count == 0 {
		return nil
	}
	lines := []string{"DESTINATION\tSTATE\tBACKLOG\tIN FLIGHT\tCALL TIME"}
	for _, d := range all.Rows {
		state, backlog, took := string(d.State), "not known", "no recent call"
		if !d.Until.IsZero() {
			state += " until " + d.Until.Format(time.RFC3339)
		}
		if d.Backlog != nil {
			backlog = countText(*d.Backlog, d.Complete)
		}
		if d.CallSeconds != nil {
			took = fmt.Sprintf("%.0fms, at most %.0fms", *d.CallSeconds*1000, *d.SlowestCallSeconds*1000)
		}
		lines = append(lines, fmt.Sprintf("%s\t%s\t%s\t%d\t%s", display.Word(d.Name), state, backlog, d.InFlight, took))
	}
	lines = append(lines, moreLines(all.Count-len(all.Rows))...)
	if all.Unassigned > 0 {
		lines = append(lines, fmt.Sprint("transfers whose destination is not known yet: ", all.Unassigned))
	}
	return lines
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

// pauseLines have the destinations and the commands to copy, which the checks lack.
func (r statusResult) pauseLines() (lines []string) {
	for _, p := range r.Pauses {
		if p.Destination != "" {
			lines = append(lines, fmt.Sprintf("destination %s: %s", display.Word(p.Destination), p.Detail))
		} else {
			lines = append(lines, display.Line(p.Detail))
		}
		if p.Advice != "" {
			lines = append(lines, "  "+p.Advice)
		}
		lines = append(lines, choiceLines(p.Choices)...)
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
	if r.Held == nil {
		return nil
	}
	for _, lane := range r.Held.Lanes {
		lines = append(lines, laneLines(lane.Lane, strings.ReplaceAll(string(lane.State), "_", " "))...)
	}
	return append(lines, moreLines(r.Held.Count-len(r.Held.Lanes))...)
}

func (r statusResult) doubtLines() (lines []string) {
	if r.Doubts == nil {
		return nil
	}
	for _, lane := range r.Doubts.Lanes {
		lines = append(lines, laneLines(lane, "in doubt for "+status.Span(r.At.Sub(lane.Since)))...)
	}
	return append(lines, moreLines(r.Doubts.Count-len(r.Doubts.Lanes))...)
}

func laneLines(lane status.Lane, state string) []string {
	lines := []string{fmt.Sprintf("user %s waits behind transfer %s, which is %s: %s", display.Word(lane.User), display.Word(lane.Transfer), state, display.Line(lane.Reason))}
	return append(lines, choiceLines(lane.Choices)...)
}

func moreLines(more int) []string {
	if more <= 0 {
		return nil
	}
	return []string{fmt.Sprintf("and %d more", more)}
}
