package consumer

import (
	"fmt"
	"slices"
	"time"

	"github.com/binlane/binlane/internal/payout/diagnosis"
	"github.com/binlane/binlane/internal/payout/machine"
)

// stallAfter is how long work may go without an entry's end, beyond one call and the rate's pause before it.
const stallAfter = time.Minute

func endsAnEntry(c machine.Change) bool {
	return c.Entry.State.Ended() && (c.Was == nil || !c.Was.State.Ended())
}

// watchProgress knows no cause, so that no cause can be missing from it.
func (l *loop) watchProgress(taken machine.Step) {
	if !l.machine.HasWork(l.Now()) || slices.ContainsFunc(taken.Changes, endsAnEntry) || l.progressAt.IsZero() {
		l.progressAt = time.Now()
	}
	limit := stallAfter + l.Rules.Timeout + l.machine.Spacing()
	var stalled error
	if time.Since(l.progressAt) > limit {
		stalled = fmt.Errorf("transfers are waiting, and none has ended for over %s: find one with binlane list --state waiting,in_doubt, then run binlane trace ID", limit.Round(time.Second))
	}
	l.Health.Report(diagnosis.CheckProgress, stalled)
}
