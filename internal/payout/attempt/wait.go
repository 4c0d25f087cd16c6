package attempt

import (
	"time"

	"github.com/binlane/binlane/transfer"
)

// StandBack puts off a repeat whose destination is halted until a time. It comes round again meanwhile, since a reload may end a window early.
func (e *Entry) StandBack(until, now time.Time) {
	if e.Chore == ChoreRepeat {
		e.DueAt = now.Add(min(until.Sub(now), longestPause))
	}
}

// BacksOff reports whether e waits only to spare the executor or the table, by a backoff or a Retry-After.
// No safety rests on such a wait: a deadline is another chore's, and a lookup is judged by when it was asked.
func (e *Entry) BacksOff(now time.Time) bool {
	if !e.DueAt.After(now) || e.Marking {
		return false
	}
	if e.Chore == ChoreDecide {
		return e.State == transfer.StateInDoubt && e.DueAt.Before(now.AddDate(100, 0, 0))
	}
	return e.Chore == ChoreCall || e.Chore == ChoreRepeat || e.Chore == ChoreLookUp
}
