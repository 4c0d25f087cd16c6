// Package attempt holds every rule for when a transfer may be sent. It has no I/O
// and no clock: package machine has a transfer's entries, calls one function here,
// and has what changed stored.
//
// Invariants:
//   - Only Rules.Turn claims. It claims a waiting entry only from a row that was
//     just checked, and only if the transfer has no success and no open attempt.
//   - An entry in doubt is sent again only to an idempotent executor, unchanged.
//   - A call that the service has accepted is never repeated, and only an operator can say that it was not executed.
//   - An answer counts for its own claim. Only a success counts for any other.
//   - A lookup counts for the call that it asked about. Only a success counts for any other.
//   - A transfer that is suspect is neither sent nor repeated until an operator decides.
//   - A lookup that finds no payment counts only if it is known to find those that there are.
//   - While a mark may be on its way, only its writer's turn takes the transfer further.
//   - Nothing changes a success. A new row that takes its id is sent only on an operator's word, under a new key.
package attempt

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"time"

	"github.com/binlane/binlane/position"
	"github.com/binlane/binlane/transfer"
)

// Chore is what the consumer has to do next for an entry.
type Chore string

// The chores. In a lane only the head has one, apart from the writebacks of ended entries.
const (
	ChoreNone Chore = "none"
	// ChoreCall is to check the row and claim.
	ChoreCall Chore = "call"
	// ChoreRepeat is to make a call in doubt again.
	ChoreRepeat Chore = "repeat"
	// ChoreLookUp is to ask about a call in doubt, and to repeat it if that settles nothing.
	ChoreLookUp Chore = "look_up"
	// ChoreAwait is to wait for a call that may be running. It takes a slot until it is due.
	ChoreAwait Chore = "await"
	// ChoreFollow is to ask about an accepted call whenever it is due, and to doubt it once it is too old.
	ChoreFollow Chore = "follow"
	// ChoreDecide is an operator's. The lane is held until it is done. A call in doubt is
	// looked up meanwhile, whenever it is due.
	ChoreDecide Chore = "decide"
	// ChoreWriteSuccess is to write the succeeded status to the row.
	ChoreWriteSuccess Chore = "write_success"
	// ChoreWriteRefusal is to write the rejected status, or to take back the claimed
	// mark of an entry that was not sent. Neither may overwrite a later move.
	ChoreWriteRefusal Chore = "write_refusal"
)

// The kinds of move that do not come through Kafka.
const (
	KindExisting transfer.Kind = "existing"
	KindOperator transfer.Kind = "operator"
	KindRecovery transfer.Kind = "recovery"
)

// Move is what made an entry. Its JSON form is stored.
type Move struct {
	Kind transfer.Kind `json:"kind"`
	At   time.Time     `json:"at"`
	// Start and GTID place a logged move's transaction.
	Start position.Position `json:"start,omitzero"`
	GTID  string            `json:"gtid,omitempty"`
	// Scheduled means that the transfer's age counts from the row's due time.
	Scheduled bool `json:"scheduled,omitempty"`
	// Inserted means that the row had no status before, and Stayed that it had the trigger status.
	Inserted bool `json:"inserted,omitempty"`
	Stayed   bool `json:"stayed,omitempty"`
	// Respelled means that the row stayed in its lane too. Like a sweep's, its entry starts no refused transfer again.
	Respelled bool `json:"respelled,omitempty"`
	// Revised means that even its user's spelling stayed, so a column of source.where changed. That gives it a new place in the lane.
	Revised bool `json:"revised,omitempty"`
	// From is the outcome that the row's status before the move stands for in source.final, or "".
	From transfer.Outcome `json:"from,omitempty"`
	// NewRow means that the entries before this one are of another row, which had the same id.
	NewRow bool `json:"new_row,omitempty"`
}

// Event stands for a move's id, by which a repeated record is known. It is compared only within one transfer, so a short digest will do.
type Event uint64

// EventOf returns the Event of an id. It is stored, so it never changes.
func EventOf(id string) Event {
	digest := sha256.Sum256([]byte(id))
	return Event(binary.BigEndian.Uint64(digest[:]))
}

// Entry is one reason to look at a transfer, and what came of it.
type Entry struct {
	// Seq orders a pipeline's entries, and so each lane.
	Seq      uint64
	Transfer string
	// User names the lane. Spelling, unless empty, is another spelling of that user, which the row has.
	User, Spelling string
	Event          Event
	// Partition and Offset are its record's. Offset is -1 if it did not come through Kafka.
	Partition int
	Offset    int64
	Move      Move
	// Destination is the row's at its latest check, or "".
	Destination string
	// WaitedFor are the destinations of the entries that were ahead in its lane, as far as their windows may have kept it waiting.
	WaitedFor []string

	State  transfer.State
	Reason Reason
	Chore  Chore
	DueAt  time.Time
	// Tries counts the times in a row that the chore had to be put off.
	Tries int
	// Queued means that its call waits in its destination's queue, out of the others' way.
	Queued bool

	// Attempt is the number in the idempotency key, 0 before the first claim.
	Attempt int
	// Call numbers the latest claim among all of the transfer's, for an operator to name it by.
	Call int
	// Claim names the call that has not been answered definitely, or is 0.
	Claim uint64
	// Doubted means that an earlier call with this key may have moved money.
	Doubted bool
	// SentAt is when the first such call, or else the latest call, was claimed.
	SentAt time.Time
	// Deadline is when the latest call is taken to be over.
	Deadline time.Time
	// Checked is the end of the binlog while the row was locked for the latest mark or claim.
	Checked position.Position
	// Body and Fields are the latest call's. The ledger reads them only where they are asked for.
	Body, Fields []byte
	// Result is a JSON object of what the configuration keeps of the attempt's answers, by path, or nil.
	Result []byte
	// Accepted means that the service has said that it has the attempt, which is therefore never repeated.
	Accepted bool
	// AcceptedLate means that it was in doubt before that. The application may have given up on it meanwhile.
	AcceptedLate bool
	// KeySpent means that the service has stored a refusal under the key, so the next call needs another.
	KeySpent bool

	// Marked means that the row's claimed status, if it has it, is this entry's doing.
	Marked bool
	// MarkedAs is the status that it wrote, which the configuration may no longer name.
	MarkedAs string
	// Marking means that the mark may be on its way until DueAt. Only its writer knows the result before then.
	Marking bool
	// Approved means that an operator has let it pass max_age.
	Approved bool
	// Lifted means that an operator's retry has let the transfer start again after this ending.
	Lifted bool
	// Suspect means that the transfer may have been sent by a call that the ledger has forgotten.
	Suspect bool

	Stored
}

// RowUser returns the user as the row spelled it when it was last seen. A call carries that.
func (e *Entry) RowUser() string { return cmp.Or(e.Spelling, e.User) }

// HasOutcome reports whether e ended with the executor's word, and not without a call.
func (e *Entry) HasOutcome() bool {
	return e.State == transfer.StateSucceeded || e.State == transfer.StateRejected || e.State == transfer.StateDeferred
}

// InLane reports whether the later entries of e's user wait for it.
func (e *Entry) InLane() bool { return !e.State.Ended() || e.Chore == ChoreAwait }

// Finished reports whether nothing is left to do for e.
func (e *Entry) Finished() bool { return e.State.Ended() && e.Chore == ChoreNone }

// Spell notes how the row spells the lane's user.
func (e *Entry) Spell(user string) {
	e.Spelling = user
	if user == e.User {
		e.Spelling = ""
	}
}

// History is all of one transfer's entries, oldest first.
type History []*Entry

// Find returns the first entry that match accepts, or nil.
func (h History) Find(match func(*Entry) bool) *Entry {
	for _, e := range h {
		if match(e) {
			return e
		}
	}
	return nil
}

// Entry returns the one with a Seq, or nil.
func (h History) Entry(seq uint64) *Entry {
	return h.Find(func(e *Entry) bool { return e.Seq == seq })
}

// Obstacle returns the entry that keeps a move from starting the transfer: a
// success, an open attempt, or an ending that no move has come after.
func (h History) Obstacle(move Move) *Entry {
	h = h.Current()
	if e := h.Find(func(e *Entry) bool { return e.State == transfer.StateSucceeded }); e != nil {
		return e
	}
	if e := h.Find(func(e *Entry) bool { return e.State.Open() }); e != nil {
		return e
	}
	return h.Find(func(e *Entry) bool {
		refused := e.State == transfer.StateRejected || e.State == transfer.StateDeferred
		return !e.Lifted && (e.State == transfer.StateExcluded || refused && !move.follows(e) && !h.skippedAfter(e))
	})
}

// skippedAfter reports whether the row has moved since e's call, but did not ask for a call in that move's turn, as while it lacks an approval.
func (h History) skippedAfter(e *Entry) bool {
	return h.Find(func(later *Entry) bool {
		return later.Seq > e.Seq && later.State == transfer.StateSkipped && later.Move.follows(e)
	}) != nil
}

// Superseded reports whether the transfer has succeeded, or has or may have moved or started again since e.
// A suspect's mark may still be taken back: that is a move, which is held. So may the mark of a row that
// has moved since its check, since the mark may have come after that move.
func (h History) Superseded(e *Entry) bool {
	rejected := e.State == transfer.StateRejected
	return h.succeeded() || h.Former(e) || h.Suspect() && rejected || !rejected && h.markInUse() || h.Find(func(later *Entry) bool {
		// A later entry in another user's lane may have had its turn first.
		started := later.Approved || later.Marked && !later.State.Ended() || later.Attempt > e.Attempt
		return later.Seq > e.Seq && (started || rejected && later.Move.follows(e))
	}) != nil
}

// markInUse reports whether the row's mark may be that of an entry which was sent or is about to be, in whichever lane.
// Two writebacks must not each leave the row to the other, so a rejection counts only if it will be written.
func (h History) markInUse() bool {
	return h.Find(func(e *Entry) bool {
		return e.Marked && (!e.State.Ended() || e.State == transfer.StateRejected && !e.Finished() && !h.Superseded(e))
	}) != nil
}

// movedAgain reports whether a later move has put the transfer further back in e's lane.
// A revision may be a mere edit, so it does not take the place of an entry that is too old.
func (h History) movedAgain(e *Entry, tooOld bool) bool {
	return e.Move.placed() && h.Find(func(later *Entry) bool {
		return later.Seq > e.Seq && later.User == e.User && later.State == transfer.StateWaiting &&
			later.Move.placed() && (!tooOld || !later.Move.Revised) &&
			later.Move.Start != e.Move.Start && e.Move.Start.Precedes(later.Move.Start, "")
	}) != nil
}

// follows goes by the log. Only where that has no order does the time decide: another
// server took over without GTIDs, or the files' numbers and dates contradict each
// other, because the log was reset or a long statement rotated it and gave the new
// file its own start as the date. A sweep follows nothing: it saw the row in the
// trigger status, but not when it got there.
func (m Move) follows(e *Entry) bool {
	if !m.logged() {
		return false
	}
	ordered := m.Start.Reached(e.Checked) || e.Checked.Reached(m.Start)
	if m.Start.Server != e.Checked.Server {
		ordered = m.GTID != "" && e.Checked.GTIDs != ""
	}
	if !ordered {
		return m.At.After(e.SentAt)
	}
	return e.Checked.Precedes(m.Start, m.GTID)
}

func (m Move) logged() bool {
	return (m.Kind == transfer.KindBinlog || m.Kind == transfer.KindReplay) && !m.Respelled
}

// placed reports whether the move decides its transfer's place in the lane.
func (m Move) placed() bool { return m.logged() || m.Revised }

// highest returns the highest attempt number and call number so far.
func (h History) highest() (attempt, call int) {
	for _, e := range h {
		attempt, call = max(attempt, e.Attempt), max(call, e.Call)
	}
	return attempt, call
}
