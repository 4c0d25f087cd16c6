package main

import (
	"fmt"
	"time"

	"github.com/binlane/binlane/internal/report/display"
	"github.com/binlane/binlane/internal/report/status"
)

func (r statusResult) exportLines() (lines []string) {
	var notes []string
	for _, e := range r.Exports {
		last, overdue := "-", "-"
		if e.Last != nil {
			last = e.Last.Period + " at " + e.Last.At.Format(time.RFC3339)
		}
		if e.OverdueSeconds > 0 {
			overdue = status.Span(time.Duration(e.OverdueSeconds * float64(time.Second)))
		}
		lines = append(lines, fmt.Sprintf("%s\t%s\t%s at %s\t%s", e.Name, last, e.Next.Name, e.Next.Due.Format(time.RFC3339), overdue))
		if e.Failure != "" {
			notes = append(notes, fmt.Sprintf("job %s failed at %s: %s", e.Name, e.Next.Name, display.Line(e.Failure)))
		}
		for _, held := range e.Held {
			notes = append(notes, fmt.Sprintf("job %s holds %s, since %s", e.Name, held.Period, display.Line(held.Reason)))
			notes = append(notes, choiceLines(held.Choices)...)
		}
	}
	if len(lines) == 0 {
		return nil
	}
	return append(append([]string{"EXPORT\tDELIVERED\tNEXT\tOVERDUE"}, lines...), notes...)
}
