package attempt

import (
	"slices"

	"github.com/binlane/binlane/transfer"
)

// Removals are the latest times that the binlog showed a row's id to come free. A zero Move is never.
type Removals struct {
	// Deleted is when the row with that id was deleted, or took another.
	Deleted Move
	// Emptied is when DDL removed some of the table's rows, or all.
	Emptied Move
}

// Comer is a row that asks for a call, under an id that the ledger may know.
type Comer struct {
	Move Move
	// Lane is that of the row's user.
	Lane string
	// OtherTerms reports whether the row's fields ask for another payment than the given ones did.
	OtherTerms func(sent []byte) bool
	Removals
}

// Current returns the entries of the latest row that had the id. Only they say whether it may be sent.
func (h History) Current() History {
	for i, e := range slices.Backward(h) {
		if e.Move.NewRow {
			return h[i:]
		}
	}
	return h
}

// Former reports whether e is of an earlier row with the id.
func (h History) Former(e *Entry) bool { return len(h) > 0 && e.Seq < h.Current()[0].Seq }

// SpareNewRow drops the writeback of a success that came after a new row took e's id. The row's mark may be that one's.
func (h History) SpareNewRow(e *Entry) {
	if e.Chore == ChoreWriteSuccess && h.Former(e) {
		e.Wrote()
	}
}

// Unconfirmed reports whether the row was taken for a new one, and no operator has said yet that it is.
func (h History) Unconfirmed() bool {
	h = h.Current()
	return len(h) > 0 && h[0].Move.NewRow && h.Find(func(e *Entry) bool { return e.Approved }) == nil
}

// Reused reports whether the ending that bars a comer may have been another row's.
// It may err, so all that may follow from it is that the comer is held.
func (h History) Reused(c Comer) bool {
	ending := h.Obstacle(c.Move)
	if ending == nil || h.Find(func(e *Entry) bool { return e.State.Open() }) != nil {
		return false
	}
	h = h.Current()
	otherUser := h.Find(func(e *Entry) bool { return e.State.Ended() && !e.unjudged() && e.User == c.Lane }) == nil
	earlier := h.Find(func(e *Entry) bool {
		return e.Seq > ending.Seq && e.unjudged() && c.replaces(ending, e.Move, otherUser)
	})
	return earlier != nil || c.replaces(ending, c.Move, otherUser)
}

// unjudged reports whether e was skipped before anyone asked whether its row is a new one, as while it lacked an approval.
func (e *Entry) unjudged() bool { return e.State == transfer.StateSkipped && !e.Barred() }

// replaces reports whether one of the comer's moves makes it seem another row than the ending's.
func (c Comer) replaces(ending *Entry, move Move, otherUser bool) bool {
	moved := move.Outdates(ending)
	arrived := moved && !move.Stayed
	if c.Deleted.Outdates(ending) || arrived && (move.Inserted || c.Emptied.Outdates(ending)) {
		return true
	}
	// The log may not have shown the removal, and shows none for a REPLACE. Then only the row's values tell.
	if ending.State != transfer.StateSucceeded || !moved && move.Kind != transfer.KindSweep {
		return false
	}
	// An unmarked row stays in the trigger status during its call, and until its outcome is written.
	unfinished := move.At.Before(ending.DueAt) || ending.Chore == ChoreWriteSuccess
	stayed := move.Stayed || !moved && !ending.Marked && unfinished
	return otherPayment(stayed, otherUser, c.OtherTerms(ending.Fields))
}

// otherPayment asks for both signs if the row stayed in the trigger status, since a merge of two users' accounts gives the first.
func otherPayment(stayed, otherUser, otherTerms bool) bool {
	if stayed {
		return otherUser && otherTerms
	}
	return otherUser || otherTerms
}

// Replaced reports whether a row in the trigger status may be another than the one that e paid.
// The removals must be complete up to the row's check, and so must e's lane if DDL has removed rows since its call.
func (r *Rules) Replaced(e *Entry, h History, row Row) bool {
	if h.Former(e) || row.Removals.Deleted.Outdates(e) {
		return true
	}
	// Dropping an old partition is routine, and leaves this row alone. One that took its place since would have moved.
	emptied := row.Removals.Emptied.Outdates(e)
	if emptied && h[len(h)-1].Seq > e.Seq {
		return true
	}
	return otherPayment(!e.Marked && !emptied, row.ChangedUser, r.OtherTerms(e.Fields, row.Fields))
}

// Outdates reports whether m is in the log after all that an ended entry knew of its row.
func (m Move) Outdates(e *Entry) bool {
	if e.SentAt.IsZero() {
		return m.logged() && m.At.After(e.DueAt)
	}
	return m.follows(e)
}

// beginsRow reports whether e is the first entry of a new row. An ending after e would bar that row too, so it cannot be.
func (r *Rules) beginsRow(e *Entry, h History, row Row) bool {
	overtaken := h.Find(func(later *Entry) bool {
		return later.Seq > e.Seq && later.State.Ended() && later.State != transfer.StateSkipped
	})
	otherTerms := func(sent []byte) bool { return r.OtherTerms != nil && r.OtherTerms(sent, row.Fields) }
	return overtaken == nil && h.Reused(Comer{Move: e.Move, Lane: e.User, OtherTerms: otherTerms, Removals: row.Removals})
}

// beginRow parts e and what follows from the earlier row's entries. A ledger that has lost
// writes may have forgotten that the new row was paid too.
func (r *Rules) beginRow(e *Entry) {
	e.Move.NewRow = true
	e.Suspect = e.Suspect || e.Move.predates(r.RecoveredAt)
}
