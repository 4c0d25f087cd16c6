package attempt

import (
	"slices"
	"time"

	"github.com/binlane/binlane/transfer"
)

// StandBack puts off a repeat whose destination is halted until a time. It comes round again meanwhile, since a reload may end a window early.
func (e *Entry) StandBack(until, now time.Time) {
	if e.Chore == ChoreRepeat {
		e.DueAt = now.Add(min(until.Sub(now), longestPause))
	}
}

// BackoffChores are those that lead to a request to the executor.
var BackoffChores = []Chore{ChoreCall, ChoreRepeat, ChoreLookUp, ChoreFollow, ChoreDecide}

// LongestBackoff tells a wait from a chore that is never due.
const LongestBackoff = 100 * 365 * 24 * time.Hour

// EndBackoff makes e due if it waits only to spare the executor or the table, and reports whether it did.
// No safety rests on such a wait: a deadline is another chore's, and a lookup is judged by when it was asked.
func (e *Entry) EndBackoff(now time.Time) bool {
	wait := e.DueAt.Sub(now)
	if wait <= 0 || wait >= LongestBackoff || e.Marking || e.State == transfer.StateHeld || !slices.Contains(BackoffChores, e.Chore) {
		return false
	}
	e.DueAt = now
	return true
}
