package attempt

import (
	"strconv"
	"time"

	"github.com/binlane/binlane/internal/payout/calendar"
	"github.com/binlane/binlane/transfer"
)

const (
	// SendWindow is the usual Window of a Slot.
	SendWindow = time.Second

	firstRetry   = 250 * time.Millisecond
	firstRecheck = 10 * time.Millisecond // a row is mostly locked only by the commit that moved it
	firstUnblock = 4 * time.Second       // each try at a blocked mark costs all lanes up to two seconds
	firstLookup  = time.Second
	longestPause = 30 * time.Second
)

// never is when a chore is due that only an operator can do.
var never = time.Date(9000, 1, 1, 0, 0, 0, 0, time.UTC)

// Rules are one pipeline's settings.
type Rules struct {
	// Name is the pipeline's, and begins each idempotency key.
	Name       string
	Idempotent bool
	Timeout    time.Duration
	// MaxAge is 0 for no limit.
	MaxAge time.Duration
	// Closed has the windows, whose time does not count towards the age of a transfer or of an accepted call. A service forgets keys all the same.
	Closed  calendar.Calendar
	Lookups Lookups
	// RecoveredAt is when the ledger last recovered from lost writes, or zero.
	RecoveredAt time.Time
	// Mark is the status of writeback.claimed, or "".
	Mark string
	// WritesSucceeded and WritesRejected say which outcomes are written to the row.
	WritesSucceeded, WritesRejected bool
	// OtherTerms, unless nil, reports whether two readings of a row's fields ask for different payments.
	OtherTerms func(sent, now []byte) bool
	// Body builds a call's body. Its errors must hold no row value.
	Body func(e *Entry, key string, fields []byte) ([]byte, error)
}

// Key returns the idempotency key of a transfer's numbered attempt.
func (r *Rules) Key(transferID string, attempt int) string {
	return r.Name + ":" + transferID + ":" + strconv.Itoa(attempt)
}

// SendBy returns the last moment at which e's latest call may leave, so that it is over by its deadline.
func (r *Rules) SendBy(e *Entry) time.Time { return e.Deadline.Add(-r.Timeout) }

// end gives e an ended state. While a call may be running, the lane and the slot stay taken.
func (r *Rules) end(e *Entry, state transfer.State, reason Reason, now time.Time) {
	e.State, e.Reason = state, reason
	if e.Chore == ChoreAwait && e.Claim != 0 {
		return
	}
	e.Chore, e.Tries, e.Claim = ChoreNone, 0, 0
	e.dueAfterMark(now)
	switch {
	case state == transfer.StateSucceeded && r.WritesSucceeded:
		e.Chore = ChoreWriteSuccess
	case state == transfer.StateRejected && r.WritesRejected,
		e.Marked && (state == transfer.StateSkipped || state == transfer.StateExcluded):
		e.Chore = ChoreWriteRefusal
	}
}

// dueAfterMark makes e due now, or else once its mark cannot arrive any more.
func (e *Entry) dueAfterMark(now time.Time) {
	e.Marking = e.awaitsMark(now)
	if !e.Marking {
		e.DueAt = now
	}
}

func (e *Entry) awaitsMark(now time.Time) bool { return e.Marking && e.DueAt.After(now) }

func (e *Entry) hold(reason Reason) {
	e.State, e.Reason, e.Chore, e.DueAt = transfer.StateHeld, reason, ChoreDecide, never
}

// free lets a held entry wait for its turn again.
func (e *Entry) free(reason Reason, now time.Time) {
	e.State, e.Reason = transfer.StateWaiting, reason
	if e.Chore != ChoreNone {
		e.Chore, e.Tries = ChoreCall, 0
		e.dueAfterMark(now)
	}
}

// putOff doubles the pause with each try, and spreads lanes apart by their Seq.
func (e *Entry) putOff(now time.Time, first, longest time.Duration) {
	pause := min(first<<min(e.Tries, 16), longest)
	spread := (e.Seq + uint64(e.Tries)) * 0x9E3779B97F4A7C15 >> 56 // 0 to 255
	e.Marking = false
	e.DueAt = now.Add(pause - pause*time.Duration(spread)/1024)
	e.Tries++
}

func (e *Entry) honour(retryAfter time.Duration, now time.Time) {
	if asked := now.Add(retryAfter); retryAfter > 0 && asked.After(e.DueAt) {
		e.DueAt = asked
	}
}

// Wrote ends a writeback chore.
func (e *Entry) Wrote() { e.Chore, e.Tries = ChoreNone, 0 }

// WriteLater puts a writeback chore off.
func (e *Entry) WriteLater(now time.Time) { e.putOff(now, firstRetry, longestPause) }
