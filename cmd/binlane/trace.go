package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/binlane/binlane/internal/app"
	"github.com/binlane/binlane/internal/report/trace"
	"github.com/binlane/binlane/transfer"
)

// shownBytes is how much of one value a terminal gets.
const shownBytes = 4 << 10

type traceResult struct{ *trace.Trace }

func (r traceResult) lines() []string {
	lines := append([]string{harmless(r.Answer)}, r.waitLines()...)
	section := func(title string, body []string) {
		if len(body) > 0 {
			lines = append(append(lines, "", title), body...)
		}
	}
	var unread []string
	for _, what := range r.Unread {
		unread = append(unread, "  "+harmless(what))
	}
	section("NOT READ", unread)
	section("ROW", r.rowLines())
	section("HISTORY", r.eventLines())
	return lines
}

// waitLines has each command on a line of its own, so that it can be copied whole.
func (r traceResult) waitLines() (lines []string) {
	for i, w := range r.Waits {
		if i > 0 || !strings.HasSuffix(r.Answer, w.Detail+".") {
			lines = append(lines, "- "+harmless(w.Detail))
		}
		for _, fix := range w.Fixes {
			lines = append(lines, "  "+fix.When+":", "    "+fix.Command)
		}
	}
	return lines
}

func (r traceResult) rowLines() (lines []string) {
	if r.Row == nil {
		return nil
	}
	add := func(name, value string) { lines = append(lines, "  "+harmless(name)+"\t"+harmless(value)) }
	add("user", r.Row.UserID)
	add("status", trace.Text(r.Row.Status))
	if !r.Row.Due.IsZero() {
		add("due", r.Row.Due.Format(time.RFC3339))
	}
	if r.Row.Destination != "" {
		add("destination", r.Row.Destination)
	}
	for _, field := range r.Row.Fields {
		add(field.Name, field.Value)
	}
	return lines
}

func (r traceResult) eventLines() (lines []string) {
	const stamp = "2006-01-02T15:04:05.000Z"
	for _, e := range r.Events {
		text := e.Text
		if n := len(e.Again); n > 0 {
			text += fmt.Sprintf("; %d times in all, until %s", n+1, e.Again[n-1].UTC().Format(stamp))
		}
		lines = append(lines, fmt.Sprintf("  %s\t%s\t%s", e.At.UTC().Format(stamp), e.Kind, harmless(text)))
		if e.Body != "" {
			lines = append(lines, "\t\t  "+harmless(strings.TrimSpace(e.Body)))
		}
	}
	return lines
}

// harmless escapes what could steer a terminal or break a column, and cuts what would flood it.
func harmless(text string) string {
	var safe strings.Builder
	for i, r := range text {
		switch {
		case i >= shownBytes:
			return safe.String() + "... (--json has all)"
		case strconv.IsPrint(r):
			safe.WriteRune(r)
		default:
			safe.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return safe.String()
}

func (c *cli) traceCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "trace ID", Short: "Print what became of one transfer, and what it waits for"}
	out := newPrinter(cmd)
	cmd.Args = func(_ *cobra.Command, ids []string) error {
		switch {
		case len(ids) != 1:
			return app.Usagef("give one transfer's id; binlane list --user ID finds a user's transfers")
		case len(ids[0]) > transfer.MaxIDBytes:
			return app.UsageError{Err: trace.ErrTooLong}
		}
		return nil
	}
	cmd.RunE = func(cmd *cobra.Command, ids []string) error {
		var flags []string
		if c.configPath != "" {
			flags = []string{"--config", c.configPath}
		}
		return c.read(func(pipeline *app.Reader) error {
			traced, err := pipeline.Trace(cmd.Context(), ids[0], flags)
			if traced == nil {
				return err
			}
			return errors.Join(out.print(traceResult{traced}), err)
		})
	}
	return cmd
}
