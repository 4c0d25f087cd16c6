package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/binlane/binlane/internal/app"
	"github.com/binlane/binlane/internal/payout/diagnosis"
	"github.com/binlane/binlane/internal/report/trace"
	"github.com/binlane/binlane/transfer"
)

// shownBytes is how much of one value a terminal gets.
const shownBytes = 4 << 10

type traceResult struct {
	*trace.Trace
	asUser []diagnosis.Choice
}

func (r traceResult) lines() []string {
	return slices.Concat(
		[]string{harmless(r.Answer)}, choiceLines(r.asUser), []string{""}, r.waitLines(),
		unreadLines(r.Unread), section("ROW", r.rowLines()), section("HISTORY", r.eventLines()))
}

func section(title string, body []string) []string {
	if len(body) == 0 {
		return nil
	}
	return append([]string{"", title}, body...)
}

func unreadLines(unread []string) []string {
	var lines []string
	for _, what := range unread {
		lines = append(lines, "  "+harmless(what))
	}
	return section("NOT READ", lines)
}

// waitLines begins with the detail, which may have told of the first wait.
func (r traceResult) waitLines() []string {
	lines := []string{harmless(r.Detail)}
	for i, w := range r.Waits {
		if i > 0 || !strings.HasSuffix(r.Detail, w.Detail+".") {
			lines = append(lines, "- "+harmless(w.Detail))
		}
		lines = append(lines, choiceLines(w.Fixes)...)
	}
	return lines
}

// choiceLines has each command on a line of its own, so that it can be copied whole.
func choiceLines(choices []diagnosis.Choice) (lines []string) {
	for _, c := range choices {
		lines = append(lines, "  "+harmless(c.When)+":", "    "+c.Command)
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
	cmd := &cobra.Command{Use: "trace {ID | --user ID}", Short: "Print what became of one transfer, or of one user's, and what they wait for"}
	out := newPrinter(cmd)
	var user oneValue
	cmd.Flags().Var(&user, "user", "the `id` of a user, whose transfers are listed with the unpaid ones first")
	cmd.Args = func(_ *cobra.Command, ids []string) error {
		switch byUser := cmd.Flags().Changed("user"); {
		case byUser && len(ids) > 0:
			return app.Usagef("both a transfer's id and --user are given: use one or the other")
		case !byUser && len(ids) != 1:
			return app.Usagef("give one transfer's id, or a user's with --user")
		case len(user) > transfer.MaxIDBytes || !byUser && len(ids[0]) > transfer.MaxIDBytes:
			return app.UsageError{Err: trace.ErrTooLong}
		}
		return nil
	}
	cmd.RunE = func(cmd *cobra.Command, ids []string) error {
		return c.read(func(pipeline *app.Reader) error {
			return pipeline.Trace(cmd.Context(), c.offeredFlags(), func(ctx context.Context, tracer *trace.Tracer) error {
				if len(ids) == 1 {
					return printTrace(ctx, out, tracer, ids[0])
				}
				found, err := tracer.User(ctx, string(user))
				return out.conclude(userResult{found}, err)
			})
		})
	}
	return cmd
}

func printTrace(ctx context.Context, out *printer, tracer *trace.Tracer, id string) error {
	traced, err := tracer.Trace(ctx, id)
	if err != nil {
		return err
	}
	printed := traceResult{Trace: traced}
	if !out.json && len(traced.Unread) == 0 { // a server that is down would be waited for again
		if matches, err := tracer.Search(ctx, id); err == nil && matches.User == trace.MatchYes {
			printed.asUser = tracer.Offer("a user has this id too; for that user's transfers", "trace", "--user", id)
		}
	}
	return out.print(printed)
}
