package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/binlane/binlane/internal/report/audit"
)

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
	lines, named := []string{fmt.Sprintf("%s (%d): %s", kind, tally.Count, kind.Means()), "  fix: " + kind.Fix()}, 0
	for _, f := range r.Findings {
		if f.Kind != kind {
			continue
		}
		row, entry := "no row", "no entry"
		if f.Status != "" {
			row = "row " + printable(f.Status)
		}
		if f.State != "" {
			entry = "ledger " + string(f.State)
		}
		if len(f.Changed) > 0 {
			entry += ", changed " + printable(strings.Join(f.Changed, ","))
		}
		lines, named = append(lines, fmt.Sprintf("  transfer %s\tuser %s\t%s\t%s", printable(f.TransferID), printable(f.UserID), row, entry)), named+1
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
		head = fmt.Sprintf("OUTCOME OR KIND\tTRANSFERS\t%s IN THE TABLE\t%[1]s SENT", printable(r.Sum))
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
		statuses = append(statuses, fmt.Sprintf("%s (%d)", printable(status), r.PaidStatuses[status]))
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
