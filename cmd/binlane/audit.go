package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/binlane/binlane/internal/app"
	"github.com/binlane/binlane/internal/report/audit"
	"github.com/binlane/binlane/internal/report/display"
)

// auditFlags are audit.Options as they were typed.
type auditFlags struct {
	audit.Options
	period *periodFlags
	ignore []string
}

func newAuditFlags(cmd *cobra.Command) *auditFlags {
	f, flags := &auditFlags{period: newPeriodFlags(cmd, "only the transfers sent")}, cmd.Flags()
	flags.Var((*oneValue)(&f.Sum), "sum", "add up this numeric `column`, by outcome and by kind")
	flags.StringSliceVar(&f.Done, "done", nil, "the `statuses` that mean paid, beside writeback.succeeded")
	flags.StringSliceVar(&f.Cancelled, "cancelled", nil, "the `statuses` that mean called off, beside those that sound so")
	flags.StringSliceVar(&f.ignore, "ignore", nil, "do not look for these `kinds`, nor for those of audit.ignore")
	flags.DurationVar(&f.Grace, "grace", 10*time.Second, "the `time` that the application may take to give a row its outcome")
	flags.DurationVar(&f.Wait, "wait", 30*time.Second, "the longest `time` to wait for a grace to end, or to read the records on their way")
	flags.IntVar(&f.Limit, "limit", 1000, fmt.Sprintf("name at most this `number` of each kind, up to %d; all are counted", mostListed))
	return f
}

// check refuses what is wrong whatever the table.
func (f *auditFlags) check() (err error) {
	for _, name := range f.ignore {
		if !slices.Contains(audit.Kinds, audit.Kind(name)) {
			return app.Usagef("--ignore: there is no kind %q: use some of %v", name, audit.Kinds)
		}
		f.Ignore = append(f.Ignore, audit.Kind(name))
	}
	both := slices.IndexFunc(f.Done, func(status string) bool { return slices.Contains(f.Cancelled, status) })
	switch {
	case both >= 0:
		return app.Usagef("%q is given with both --done and --cancelled: give it with one", f.Done[both])
	case f.Grace < 0:
		return app.Usagef("--grace is %s: use 0 or more", f.Grace)
	case f.Wait < time.Second || f.Wait > 24*time.Hour:
		return app.Usagef("--wait is %s: use 1s to 24h", f.Wait)
	case f.Limit < 0 || f.Limit > mostListed:
		return app.Usagef("--limit is %d: use 0 to %d", f.Limit, mostListed)
	}
	f.Since, f.Until, err = f.period.period()
	return err
}

func (c *cli) auditCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "audit", Short: "Compare the table with the ledger", Args: cobra.NoArgs,
		Long: "Compare the table with the ledger, and exit with 1 on any discrepancy or undecided row. It changes nothing.\n" +
			"A row that is in the trigger status and was never seen is reported whatever the period.",
	}
	flags := newAuditFlags(cmd)
	cmd.PreRunE = func(*cobra.Command, []string) error { return flags.check() }
	return c.reads(cmd, func(ctx context.Context, pipeline *app.Reader) (result, error) {
		report, err := pipeline.Audit(ctx, flags.Options)
		return auditResult{report}, err
	})
}

type auditResult struct{ *audit.Report }

func (r auditResult) lines() (lines []string) {
	for _, kind := range audit.Kinds {
		lines = append(lines, r.findingLines(kind)...)
	}
	return slices.Concat(lines, r.tallyLines(), r.verdictLines())
}

// failure is nil only if every row was decided, and found in order.
func (r auditResult) failure() error {
	switch {
	case r.Discrepancies > 0:
		return errors.New("the table and the ledger disagree")
	case r.Undecided > 0:
		return fmt.Errorf("the audit is undecided about %d rows, because %s", r.Undecided, r.Why)
	case r.InGrace > 0:
		return fmt.Errorf("the audit is undecided about %d rows, whose grace outlasts its wait: audit again later, or give a --wait as long as --grace", r.InGrace)
	}
	return nil
}

func (r auditResult) findingLines(kind audit.Kind) []string {
	tally := r.Kinds[kind]
	if tally == nil || tally.Count == 0 {
		return nil
	}
	lines := []string{fmt.Sprintf("%s (%d): %s", kind, tally.Count, kind.Means()), "  fix: " + kind.Fix()}
	named := 0
	for _, f := range r.Findings {
		if f.Kind != kind {
			continue
		}
		row, entry := "no row", "no entry"
		if f.Status != "" {
			row = "row " + display.Word(f.Status)
		}
		if f.State != "" {
			entry = "ledger " + string(f.State)
		}
		if len(f.Changed) > 0 {
			entry += ", changed " + display.Word(strings.Join(f.Changed, ","))
		}
		lines = append(lines, fmt.Sprintf("  transfer %s\tuser %s\t%s\t%s", display.Word(f.TransferID), display.Word(f.UserID), row, entry))
		named++
	}
	if named < tally.Count {
		lines = append(lines, fmt.Sprintf("  and %d more: raise --limit", tally.Count-named))
	}
	return append(lines, "")
}

func (r auditResult) tallyLines() (lines []string) {
	add := func(name string, t *audit.Tally) {
		if t == nil || t.Count == 0 {
			return
		}
		line := fmt.Sprintf("%s\t%d", name, t.Count)
		if r.Sum != "" {
			line += "\t" + sumCell(t.Table, t.Count) + "\t" + sumCell(t.Sent, t.Count)
		}
		lines = append(lines, line)
	}
	for _, state := range states {
		add(string(state), r.Outcomes[state])
	}
	for _, kind := range audit.Kinds {
		if r.Sum != "" {
			add(string(kind), r.Kinds[kind])
		}
	}
	if len(lines) == 0 {
		return nil
	}
	head := "OUTCOME\tTRANSFERS"
	if r.Sum != "" {
		head = fmt.Sprintf("OUTCOME OR KIND\tTRANSFERS\t%s IN THE TABLE\t%[1]s SENT", display.Word(r.Sum))
	}
	return slices.Concat([]string{head}, lines, []string{""})
}

// sumCell says so if a total lacks some of the transfers.
func sumCell(sum *audit.Sum, count int) string {
	switch sum.Of {
	case 0:
		return "-"
	case count:
		return sum.String()
	}
	return fmt.Sprintf("%s (of %d)", sum, sum.Of)
}

func (r auditResult) verdictLines() (lines []string) {
	var statuses []string
	for _, status := range slices.Sorted(maps.Keys(r.PaidStatuses)) {
		statuses = append(statuses, fmt.Sprintf("%s (%d)", display.Word(status), r.PaidStatuses[status]))
	}
	if len(statuses) > 0 {
		lines = append(lines, "statuses of the paid rows: "+strings.Join(statuses, ", "))
	}
	if r.OnTheirWay > 0 {
		lines = append(lines, fmt.Sprintf("rows on their way, in the binlog or in Kafka: %d", r.OnTheirWay))
	}
	if r.InGrace > 0 {
		lines = append(lines, fmt.Sprintf("rows that the application still has --grace to change: %d", r.InGrace))
	}
	if r.Undecided > 0 {
		lines = append(lines, fmt.Sprintf("rows that could not be decided: %d, because %s", r.Undecided, r.Why))
	}
	return append(lines, fmt.Sprintf("transfers compared: %d; discrepancies: %d", r.Transfers, r.Discrepancies))
}
