// Package trace says what became of one transfer, and what it waits for, and lists the transfers of one user.
//
// Invariants:
//   - It writes nothing, takes no lock on a row, and reads a bounded number of rows and records.
//   - What could not be read is named, and nothing is concluded from it.
//   - A command that it gives is one line, which a shell splits into the intended words whatever an id holds.
//   - It shows no call's body, URL or header, which may hold secrets.
package trace

import (
	"encoding/json"
	"time"

	"github.com/binlane/binlane/internal/payout/diagnosis"
	"github.com/binlane/binlane/transfer"
)

// The states of a transfer that has no entry. One that has is in an entry's state.
const (
	StateNoRow       transfer.State = "no_row"
	StateBooked      transfer.State = "booked"
	StateOtherStatus transfer.State = "other_status"
	// StateUnseen is that of a row in the trigger status.
	StateUnseen transfer.State = "unseen"
	// StateUnknown means that the ledger or the row could not be read.
	StateUnknown transfer.State = "unknown"
)

// Trace is one transfer's. Its JSON form is documented.
type Trace struct {
	TransferID string         `json:"transfer_id"`
	UserID     string         `json:"user_id,omitempty"`
	At         time.Time      `json:"at"`
	State      transfer.State `json:"state"`
	Payment    Payment        `json:"payment"`
	// Answer is the rest in a plain sentence, and Detail in an operator's.
	Answer string `json:"answer"`
	Detail string `json:"detail"`
	// Waits has first what most stands in the way.
	Waits []Wait `json:"waits"`
	// Row is nil if there is none, or it could not be read.
	Row    *Row    `json:"row"`
	Events []Event `json:"events"`
	// Unread says what could not be read, and why.
	Unread []string `json:"unread"`
}

// Row has the configured columns as they are now.
type Row struct {
	Status      json.RawMessage `json:"status"`
	UserID      string          `json:"user_id"`
	Due         time.Time       `json:"due,omitzero"`
	Destination string          `json:"destination,omitempty"`
	Fields      []Field         `json:"fields"`
}

// Field is one of source.fields. Its value is text, so that no reader rounds a number.
type Field struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Cause names a kind of Wait.
type Cause string

// The causes.
const (
	CauseInDoubt    Cause = "in_doubt"
	CauseHeld       Cause = "held"
	CauseSending    Cause = "sending"
	CauseAccepted   Cause = "accepted"
	CauseBackoff    Cause = "backoff"
	CauseLane       Cause = "lane"
	CauseEnded      Cause = "ended"
	CauseRow        Cause = "row"
	CauseWriteback  Cause = "writeback"
	CauseStopped    Cause = "stopped"
	CausePaused     Cause = "paused"
	CauseClosed     Cause = "closed"
	CauseBreaker    Cause = "breaker"
	CauseQueue      Cause = "queue"
	CauseSlots      Cause = "slots"
	CauseRate       Cause = "rate"
	CauseTurn       Cause = "turn"
	CauseNoConsumer Cause = "no_consumer"
	CauseFault      Cause = "fault"

	CauseNotDue      Cause = "not_due"
	CauseScheduler   Cause = "scheduler"
	CauseNoScheduler Cause = "no_scheduler"
	CauseGap         Cause = "gap"
	CauseNoRelay     Cause = "no_relay"
	CauseRelay       Cause = "relay"
	CauseKafka       Cause = "kafka"
	CauseUnlogged    Cause = "unlogged"
)

// Wait is one thing that keeps the transfer back.
type Wait struct {
	Cause Cause `json:"cause"`
	// Detail is a clause about the traced transfer.
	Detail string `json:"detail"`
	// Behind is the id of the lane's head, if that is what it waits for.
	Behind *string `json:"behind,omitempty"`
	// Destination is set if a pause, a window or a breaker keeps back only that one's calls.
	Destination string `json:"destination,omitempty"`
	// Until is when a window or a pause ends by itself.
	Until time.Time          `json:"until,omitzero"`
	Fixes []diagnosis.Choice `json:"fixes,omitempty"`
}

// Kind names a kind of Event.
type Kind string

// The kinds.
const (
	KindMove      Kind = "move"
	KindEntry     Kind = "entry"
	KindCall      Kind = "call"
	KindAnswer    Kind = "answer"
	KindLookup    Kind = "lookup"
	KindDecision  Kind = "decision"
	KindState     Kind = "state"
	KindWriteback Kind = "writeback"
)

// Event is one thing that happened. Text says all that the members after it hold, but for Body.
type Event struct {
	At   time.Time `json:"at"`
	Kind Kind      `json:"kind"`
	Text string    `json:"text"`
	// Again has the times of the same answer's repeats, with nothing between them.
	Again []time.Time `json:"again,omitempty"`

	Entry    uint64           `json:"entry,omitempty"`
	Position string           `json:"position,omitempty"`
	GTID     string           `json:"gtid,omitempty"`
	Record   *Record          `json:"record,omitempty"`
	Key      string           `json:"key,omitempty"`
	Outcome  transfer.Outcome `json:"outcome,omitempty"`
	Status   int              `json:"status,omitempty"`
	State    transfer.State   `json:"state,omitempty"`
	By       string           `json:"by,omitempty"`
	Note     string           `json:"note,omitempty"`
	// Body is a call's source.fields, or the start of an answer. Pruned means that a call's fields and answers are no longer kept.
	Body   string `json:"body,omitempty"`
	Pruned bool   `json:"pruned,omitempty"`
}

// Record is a record's place on the topic.
type Record struct {
	Partition int   `json:"partition"`
	Offset    int64 `json:"offset"`
}
