package check

import (
	"context"
	"fmt"

	"github.com/binlane/binlane/internal/payout/source"
)

// checkDueFormat calls a format wrong only if no sampled row has it, so that one bad row never keeps binlane from starting.
func (r *run) checkDueFormat(ctx context.Context) {
	const check = "due_format"
	format, name := r.Table.DueFormat, r.Table.Due
	if format.IsZero() {
		return
	}
	if r.opened == nil {
		r.unchecked(check, "it needs a table that fits the configuration")
		return
	}
	sample, err := source.SampleDue(ctx, r.table, r.Table)
	switch {
	case sample.Likely != "":
		r.add(Finding{
			Check: check, Result: Wrong, Found: fmt.Sprintf("no sampled value of %s is a time as %s has it, and some are as %s has it", name, format, sample.Likely),
			Needed: "the format that the application writes, or no booked row falls due", Fix: fmt.Sprintf("set schedule.due_format to %q", sample.Likely),
		})
	case err != nil:
		r.unchecked(check, err.Error())
	case sample.Unreadable > 0:
		r.add(Finding{
			Check: check, Result: Advice, Found: fmt.Sprintf("sampled booked rows whose %s is not a time as %s has it: %d", name, format, sample.Unreadable),
			Needed: "none, since they never fall due", Fix: "correct those rows, or schedule.due_format",
		})
	case sample.Readable == 0:
		r.ok(check, fmt.Sprintf("%s can hold times as %s has them; no sampled row has one yet", name, format))
	default:
		r.ok(check, fmt.Sprintf("%s holds times as %s has them", name, format))
	}
}
