package consumer

import (
	"fmt"
	"slices"
	"time"

	"github.com/binlane/binlane/internal/payout/diagnosis"
	"github.com/binlane/binlane/internal/payout/machine"
	"github.com/binlane/binlane/transfer"
)

// stallAfter is how long work may go without an entry's end, beyond one call and the rate's pause before it.
const stallAfter = time.Minute

// progresses counts a call that is accepted too, since the executor may take hours to finish each.
func progresses(c machine.Change) bool {
	accepted := c.Entry.State == transfer.StateAccepted && c.Was != nil && c.Was.State != transfer.StateAccepted
	return accepted || c.Entry.State.Ended() && (c.Was == nil || !c.Was.State.Ended())
}

// watchProgress knows no cause, so that no cause can be missing from it.
func (l *loop) watchProgress(taken machine.Step) {
	if !l.machine.HasWork(l.Now()) || slices.ContainsFunc(taken.Changes, progresses) || l.progressAt.IsZero() {
		l.progressAt = time.Now()
	}
	limit := stallAfter + l.Rules.Timeout + l.machine.Spacing()
	var stalled error
	if time.Since(l.progressAt) > limit {
		stalled = fmt.Errorf("transfers are waiting, and none has ended for over %s: find one with binlane list --state waiting,in_doubt, then run binlane trace ID", limit.Round(time.Second))
	}
	l.Health.Report(diagnosis.CheckProgress, stalled)
}
