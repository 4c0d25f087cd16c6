package attempt

import (
	"slices"
	"time"

	"github.com/binlane/binlane/position"
	"github.com/binlane/binlane/transfer"
)

// Recover makes e suspect if a ledger that lost its writes from since on may have
// forgotten a call for it, and reports whether it did. Whatever had not ended may have
// been sent next, however long before it moved.
func (h History) Recover(e *Entry, since time.Time) bool {
	settled := e.Finished() && e.ChangedAt.Before(since)
	if e.Suspect || settled || h.succeeded() {
		return false
	}
	e.makeSuspect()
	return true
}

// Admit holds a new entry that the ledger may have had, and sent, before it recovered.
// A transfer stays suspect through its later moves, since it may have succeeded.
func (h History) Admit(e *Entry, recoveredAt time.Time) {
	// A recovery's entry has the row's present user before the record of the change has come.
	if i := slices.Index(h, e); i > 0 && h[i-1].Move.Kind == KindRecovery {
		e.Move.Respelled = false
	}
	if !h.succeeded() && (h.Suspect() || e.Move.predates(recoveredAt)) {
		e.makeSuspect()
	}
}

// predates reports whether there was a recovery, and m is no later.
func (m Move) predates(recoveredAt time.Time) bool {
	return !recoveredAt.IsZero() && !m.At.After(recoveredAt)
}

// Unaccounted reports whether the transfer is neither known to be paid nor suspect.
func (h History) Unaccounted() bool { return !h.succeeded() && !h.Suspect() }

// makeSuspect leaves a head its row check, which frees the lane if the row has moved on.
func (e *Entry) makeSuspect() {
	e.Suspect = true
	if e.State == transfer.StateWaiting || e.State == transfer.StateHeld {
		e.State, e.Reason = transfer.StateHeld, Because(CodeSuspect)
	}
}

// Suspect reports whether the transfer may have been sent by a call that the ledger has forgotten.
func (h History) Suspect() bool { return h.Find(func(e *Entry) bool { return e.Suspect }) != nil }

// Forgotten reports whether the transfer may have had an outcome that the ledger lost before recoveredAt, and is not decided.
// Once every move from before that time is taken in, no other transfer becomes so.
func (h History) Forgotten(recoveredAt time.Time) bool {
	return !h.succeeded() && h.Find(func(e *Entry) bool {
		return e.Suspect && (e.Move.Kind == KindRecovery || !e.Move.At.After(recoveredAt))
	}) != nil
}

// suspects also covers a table that was restored with the ledger, and whose booked rows fall due a second time.
func (r *Rules) suspects(e *Entry, h History, row Row) bool {
	dueBefore := e.Move.Scheduled && !row.Due.IsZero() && !r.RecoveredAt.IsZero() && !row.Due.After(r.RecoveredAt)
	return h.Suspect() || dueBefore && !e.Approved
}

// standForForgotten makes e the attempt that was rejected while the ledger lost writes. Neither its
// row check nor its number is known. A key that came again would get the old rejection from an idempotent
// executor, or from a lookup while the new call still runs. So the numbers go on from the clock.
func (r *Rules) standForForgotten(e *Entry, h History, now time.Time) {
	highest, _ := h.highest()
	e.Checked, e.SentAt, e.Attempt = position.Position{}, now, max(highest+1, int(now.Unix()))
	e.Marked, e.MarkedAs = r.Mark != "", r.Mark // it had marked the row, so one in the trigger status has moved again
	for _, other := range h {
		if other != e && !other.State.Ended() {
			other.carry(nil, nil) // so that it does not keep its key
		}
	}
}

// vouch ends the transfer's suspicion, on an operator's word.
func (h History) vouch(reason Reason, now time.Time) {
	for _, e := range h {
		if e.Suspect && e.State == transfer.StateHeld {
			e.free(reason, now)
		}
		h.acquit(e)
	}
}

// acquit ends e's suspicion. If the row has moved since e marked it, its mark is a forgotten
// entry's. Then none may count on it, so that the decision takes it back.
func (h History) acquit(e *Entry) {
	if e.Suspect && !e.State.Ended() && h.Find(func(later *Entry) bool { return later.Seq > e.Seq && later.Move.follows(e) }) != nil {
		e.Marked = false
	}
	e.Suspect = false
}
