package status

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/calendar"
	"github.com/binlane/binlane/internal/payout/diagnosis"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/transfer"
)

// This file is about the waits that are as they should be: in a window, and for a call that the executor has accepted.

const (
	// fewFronts is how many heads of each queue are dated.
	fewFronts = 2
	// usualMaxAge stands in for an executor.max_age of 0, under which an accepted call would never be noticed.
	usualMaxAge = 24 * time.Hour
)

// readWaits reads nothing unless a window or an accepted call may explain the oldest wait.
func (f *facts) readWaits(ctx context.Context, l *ledger.Ledger) (err error) {
	if f.outlook.HasAccepted {
		f.accepted, err = l.List(ctx, ledger.Filter{States: []transfer.State{transfer.StateAccepted}}, ledger.Page{Limit: mostLanesNamed})
	}
	if err == nil && f.mayBeExplained() {
		f.fronts, err = l.Fronts(ctx, fewFronts)
	}
	return err
}

func (f *facts) mayBeExplained() bool {
	since := f.outlook.WaitingSince
	return f.outlook.HasAccepted || !since.IsZero() && len(f.Closed) > 0 && f.Closed.Next(since).From.Before(f.standing.Now)
}

// oldestOpenWait goes by the lanes' heads, since the entries behind one wait for the same.
func (f *facts) oldestOpenWait() (wait time.Duration) {
	now := f.census.Now
	if f.unread != nil && !f.unread.since.IsZero() {
		wait = f.Closed.For().OpenTime(f.unread.since, now)
	}
	if !f.mayBeExplained() && !f.outlook.WaitingSince.IsZero() {
		return max(wait, now.Sub(f.outlook.WaitingSince))
	}
	for _, e := range slices.Concat(f.fronts, f.outlook.Oldest) {
		if e.Chore != attempt.ChoreNone && e.State != transfer.StateAccepted {
			wait = max(wait, e.OpenWait(f.Closed, ledger.WaitingSince(e), now))
		}
	}
	return wait
}

// closed reports whether a destination is in a window, or with gate.Whole all are.
func (f *facts) closed(destination string) bool {
	_, closed := f.Closed.For(destination).ClosedUntil(f.census.Now)
	return closed
}

// judgeWindows warns only of one that may be misspelled. It names no destination, since that is a row value.
func judgeWindows(r *Report) verdict {
	for _, i := range r.Instances {
		if at := slices.IndexFunc(i.Checks, func(c Check) bool { return c.Name == string(diagnosis.CheckWindows) }); at >= 0 && i.Alive {
			return verdict{level: LevelWarning, detail: i.Checks[at].Detail}
		}
	}
	switch {
	case len(r.Closed) == 0:
		return passing("none is in force")
	case r.Closed[0].Destination == gate.Whole:
		return passing("the executor is %s", diagnosis.ClosedUntil(r.Closed[0].Until))
	case len(r.Closed) == 1:
		return passing("a destination is %s", diagnosis.ClosedUntil(r.Closed[0].Until))
	}
	return passing("%d destinations are closed, of which the last is %s", len(r.Closed), diagnosis.ClosedUntil(r.Reopens()))
}

// Reopens returns when the last of the windows that are in force ends, or zero.
func (r *Report) Reopens() time.Time {
	if len(r.Closed) == 0 {
		return time.Time{}
	}
	return slices.MaxFunc(r.Closed, func(a, b calendar.Closed) int { return a.Until.Compare(b.Until) }).Until
}

// judgeAccepted warns halfway to when the oldest would be in doubt.
func (f *facts) judgeAccepted(r *Report) verdict {
	if r.Backlog.Accepted == 0 {
		return passing("the executor has no call left to finish")
	}
	var age time.Duration
	for _, e := range f.accepted {
		age = max(age, e.OpenWait(f.Closed, e.SentAt, r.At))
	}
	detail := fmt.Sprintf("calls that the executor has yet to finish: %d, the oldest for %s; each ends by %s", r.Backlog.Accepted, Span(age), f.Endings)
	if age > cmp.Or(f.MaxAge, usualMaxAge)/2 {
		return verdict{LevelWarning, detail, "find them with binlane list --state accepted, then run binlane trace ID"}
	}
	return passing("%s", detail)
}
