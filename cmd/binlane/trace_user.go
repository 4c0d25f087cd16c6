package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/binlane/binlane/internal/report/trace"
)

type userResult struct{ *trace.User }

func (r userResult) lines() []string {
	lines := []string{harmless(r.Answer)}
	if r.First != nil {
		lines = slices.Concat(lines, []string{harmless(r.First.Answer), ""}, traceResult{Trace: r.First}.waitLines())
	}
	unread := r.Unread
	if r.First != nil {
		unread = slices.Concat(unread, r.First.Unread)
	}
	lines = append(lines, unreadLines(unread)...)
	if len(r.Transfers) > 0 {
		lines = append(lines, "", "TRANSFER\tSTATE\tSTATUS\tCHANGED\tSUMMARY")
	}
	for _, t := range r.Transfers {
		status, changed := "-", "-"
		if t.Status != nil {
			status = harmless(trace.Text(t.Status))
		}
		if !t.ChangedAt.IsZero() {
			changed = t.ChangedAt.UTC().Format(time.RFC3339)
		}
		lines = append(lines, fmt.Sprintf("%s\t%s\t%s\t%s\t%s", harmless(t.TransferID), t.State, status, changed, harmless(t.Summary)))
	}
	if r.MoreTransfers {
		lines = append(lines, "There are more. binlane list --user has all that binlane has taken in.")
	}
	return lines
}
