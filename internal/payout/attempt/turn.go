package attempt

import (
	"bytes"
	"slices"
	"time"

	"github.com/binlane/binlane/position"
	"github.com/binlane/binlane/transfer"
)

// Finding is what the locking read made of a row.
type Finding int

// The findings.
const (
	RowUnchecked Finding = iota
	RowGone
	RowLocked    // by another transaction, so nothing is known of it
	RowUnnamable // no SQL constant stands for its id, so nothing can be known of it
	RowElsewhere
	RowTriggered
	RowClaimed // it has the status of writeback.claimed
	// RowBlocked means that the mark was not written, because it had to wait for another transaction.
	RowBlocked
	// RowPassedOver means that the mark was not tried, because another row's was blocked.
	RowPassedOver
	// RowUnreadable means that the check of this row alone failed.
	RowUnreadable
	// RowShared means that several rows have the id.
	RowShared
)

// Row is the result of a row check.
type Row struct {
	Finding Finding
	User    string
	// ChangedUser means that User is not the entry's, under any spelling.
	ChangedUser bool
	// Unwanted means that the row fails source.where.
	Unwanted bool
	// Removals are needed only if an ending bars the entry.
	Removals Removals
	// Fields is a JSON object, unless Problem says why there is none.
	Fields  []byte
	Problem error
	// Destination is "" unless the pipeline has a column for it.
	Destination string
	// Due is zero if the row has no due time.
	Due time.Time
	// Checked is the end of the binlog while the row was locked.
	Checked position.Position
	// AfterMark means that the entry's own mark was tried in this check.
	AfterMark bool
}

// Slot is the room for one call. The zero Slot is no room.
type Slot struct {
	Claim  uint64
	SendAt time.Time
	// Window is how long after SendAt the call may leave, and how long after its row check a mark may be written.
	Window time.Duration
	// Queue means that there is no room at the destination, though there may be at others.
	Queue bool
}

// Action is what the caller has to do once the entry is stored.
type Action int

// The actions.
const (
	ActionNone Action = iota
	// ActionMark is to write the claimed status within the slot's Window or never, and to take the turn again.
	ActionMark
	// ActionSend is to call the executor within the slot's Window, or never.
	ActionSend
)

// Turn does the due chore of e, the head of its lane, and one of h.
func (r *Rules) Turn(e *Entry, h History, row Row, slot Slot, now time.Time) Action {
	if row.AfterMark && e.Marking {
		// If it finds no room now, it must still go before the rows that have yet to be marked.
		e.DueAt = slices.MinFunc([]time.Time{now, e.Move.At}, time.Time.Compare)
	}
	switch {
	case e.DueAt.After(now):
		return ActionNone
	case e.Chore == ChoreAwait:
		r.expire(e, now)
		return ActionNone
	case e.Chore == ChoreRepeat:
		return r.repeat(e, h, slot, now)
	case e.Chore == ChoreCall && !e.State.Open() && row.Finding != RowUnchecked:
		return r.start(e, h, row, slot, now)
	}
	return ActionNone
}

func (r *Rules) start(e *Entry, h History, row Row, slot Slot, now time.Time) Action {
	queued := e.Queued && e.Destination == row.Destination
	e.Queued, e.Marking = false, false
	if e.stalls(row, r.Mark, now) {
		return ActionNone
	}
	e.Marked = e.Marked && row.Finding == RowClaimed // a mark that is not there now is not ours later
	if e.Marked {
		e.Checked = row.Checked // the row may have moved again between its first check and the mark
	}
	if h.Find(func(other *Entry) bool { return other.awaitsMark(now) }) != nil {
		e.awaitOtherLane(now)
		return ActionNone
	}
	if e.Suspect && row.Finding == RowClaimed && row.ChangedUser {
		e.hold(Because(CodeSuspect)) // a marked row's new user made no record, so no other entry would come
		return ActionNone
	}
	if code := e.mismatch(row); code != "" {
		r.end(e, transfer.StateSkipped, Because(code), now)
		return ActionNone
	}
	e.Spell(row.User)
	e.Destination = row.Destination
	r.trimWaitedFor(e, now)
	if !e.Marked && !e.Approved && e.Attempt == 0 && h.movedAgain(e, r.tooOld(e, row, now)) {
		r.end(e, transfer.StateSkipped, Because(CodeMovedAgain), now)
		return ActionNone
	}
	if h.Former(e) {
		r.end(e, transfer.StateSkipped, Because(CodeIDTaken), now)
		return ActionNone
	}
	if r.beginsRow(e, h, row) {
		r.beginRow(e)
	}
	if obstacle := h.Obstacle(e.Move); obstacle != nil && obstacle.State.Open() {
		e.awaitOtherLane(now)
		return ActionNone
	} else if obstacle != nil {
		r.end(e, transfer.StateSkipped, detailed(CodeBarred, string(obstacle.State)), now)
		return ActionNone
	}
	if r.suspects(e, h, row) {
		e.Suspect = true
		e.hold(Because(CodeSuspect))
		return ActionNone
	}
	if h.Unconfirmed() {
		e.hold(Because(CodeNewRow))
		return ActionNone
	}
	if r.tooOld(e, row, now) {
		e.hold(Because(CodeTooOld))
		return ActionNone
	}
	attempt, body, err := r.prepare(e, h, row)
	switch {
	case err != nil:
		e.hold(detailed(CodeNoCall, err.Error()))
		return ActionNone
	case slot.Claim == 0:
		e.Queued = queued || slot.Queue
		return ActionNone
	case r.Mark != "" && row.Finding == RowTriggered:
		e.Marked, e.MarkedAs, e.Checked = true, r.Mark, row.Checked
		e.Marking, e.DueAt = true, now.Add(2*slot.Window)
		return ActionMark
	}
	e.carry(body, row.Fields)
	e.Attempt, e.Checked = attempt, row.Checked
	e.Doubted, e.SentAt = false, now
	e.KeySpent, e.Result = false, nil
	return r.claim(e, h, slot)
}

func (e *Entry) awaitOtherLane(now time.Time) {
	e.Reason = Because(CodeOpenElsewhere)
	e.putOff(now, firstRetry, time.Second)
}

// stalls puts e off or holds it, if the row check says neither yes nor no.
func (e *Entry) stalls(row Row, mark string, now time.Time) bool {
	if e.Reason.Code == CodeLocked && row.Finding != RowLocked {
		e.Reason, e.Tries = Reason{}, 0
	}
	switch {
	case row.Finding == RowLocked:
		e.Reason = Because(CodeLocked)
		e.putOff(now, firstRecheck, time.Second)
	case row.Finding == RowBlocked:
		e.Marked, e.Reason = false, Because(CodeBlocked)
		e.putOff(now, firstUnblock, longestPause)
	case row.Finding == RowUnreadable:
		e.Reason = Because(CodeUnreadable)
		e.putOff(now, firstLookup, longestPause)
	case row.Finding == RowPassedOver:
		e.Marked = false
	case row.Finding == RowUnnamable:
		e.hold(Because(CodeUnnamable))
	case row.Finding == RowShared:
		e.hold(Because(CodeSharedID))
	case row.Finding == RowElsewhere && e.Marked && e.MarkedAs != mark:
		e.hold(Because(CodeMarkChanged))
	default:
		return false
	}
	return true
}

// mismatch says why the row no longer asks for e's call, or returns "".
func (e *Entry) mismatch(row Row) Code {
	switch {
	case row.Finding == RowGone:
		return CodeGone
	case row.Finding == RowElsewhere, row.Finding == RowClaimed && !e.Marked && !e.Suspect: // a forgotten claim may have marked it
		return CodeLeft
	case row.ChangedUser:
		return CodeChangedUser
	case row.Unwanted:
		return CodeUnwanted
	}
	return ""
}

func (r *Rules) tooOld(e *Entry, row Row, now time.Time) bool {
	since := e.Move.At
	if e.Move.Scheduled && !row.Due.IsZero() && row.Due.Before(since) {
		since = row.Due
	}
	return !e.Approved && r.pastMaxAge(e, since, now)
}

// prepare keeps the key of a call that was certainly not executed, unless that is spent or its body would change.
func (r *Rules) prepare(e *Entry, h History, row Row) (attempt int, body []byte, err error) {
	if row.Problem != nil {
		return 0, nil, row.Problem
	}
	if e.Attempt > 0 && !e.KeySpent {
		body, err = r.Body(e, r.Key(e.Transfer, e.Attempt), row.Fields)
		if err != nil || bytes.Equal(body, e.Body) {
			return e.Attempt, body, err
		}
	}
	attempt, _ = h.highest()
	attempt++
	body, err = r.Body(e, r.Key(e.Transfer, attempt), row.Fields)
	return attempt, body, err
}

// repeat does not look at the row: whatever it says now, the first call may have paid.
func (r *Rules) repeat(e *Entry, h History, slot Slot, now time.Time) Action {
	switch {
	case !r.Idempotent, e.Accepted:
		e.Chore = ChoreDecide
	case h.succeeded():
		e.Chore, e.Reason = ChoreDecide, Because(CodeSucceededSince)
	case h.Suspect():
		e.Chore, e.Reason = ChoreDecide, Because(CodeSuspect)
	case r.forgotten(e, now):
		e.Chore, e.Reason = ChoreDecide, Because(CodeDoubtTooOld)
	case e.Pruned(): // which retention never does to a doubt
		e.Chore, e.Reason = ChoreDecide, Because(CodeBodyLost)
	case slot.Claim != 0:
		e.Doubted = true
		return r.claim(e, h, slot)
	}
	return ActionNone
}

func (r *Rules) claim(e *Entry, h History, slot Slot) Action {
	_, e.Call = h.highest()
	e.Call++
	e.State, e.Reason, e.Claim = transfer.StateSending, Reason{}, slot.Claim
	e.Chore, e.DueAt = ChoreAwait, slot.SendAt.Add(slot.Window+r.Timeout)
	e.Deadline = e.DueAt
	return ActionSend
}
