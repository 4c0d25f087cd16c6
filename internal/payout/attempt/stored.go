package attempt

import (
	"bytes"
	"time"

	"github.com/binlane/binlane/transfer"
)

// Ref names an entry.
type Ref struct {
	Seq      uint64
	Transfer string
}

// Ref returns e's.
func (e *Entry) Ref() Ref { return Ref{e.Seq, e.Transfer} }

// Stored is what the ledger notes about an entry. No rule decides by it.
type Stored struct {
	// Ordinal is the entry's place in its history, and Revision counts the steps that have written it.
	Ordinal, Revision int
	// StateAt is when it came to its state. Unlike ChangedAt, a writeback leaves it.
	EnteredAt, StateAt, ChangedAt time.Time
	// Overturned is the outcome that it had until a late success came, and OverturnedAt that outcome's StateAt.
	Overturned   transfer.State
	OverturnedAt time.Time
	// PayloadStep is the step that has its Body and Fields, or 0. PayloadBytes is their size.
	PayloadStep  uint64
	PayloadBytes int
	// AnswerSteps are the latest steps that have its answers, oldest first.
	AnswerSteps []uint64
	// Omitted are the columns of writeback.set that its writeback left as they were.
	Omitted []Omission
}

// Omission is a column that was not written. Why holds no row value.
type Omission struct{ Column, Why string }

// PrunedFields is what retention leaves of an entry's Fields, which are otherwise a JSON object.
const PrunedFields = "null"

// Pruned reports whether retention has removed e's body, fields and answers. It needs e's Fields.
func (e *Entry) Pruned() bool { return string(e.Fields) == PrunedFields }

// carry gives e a call's body and fields. Those that a step has already are not stored again.
func (e *Entry) carry(body, fields []byte) {
	if fields != nil && bytes.Equal(body, e.Body) && bytes.Equal(fields, e.Fields) {
		return
	}
	e.Body, e.Fields = body, fields
	e.PayloadStep, e.PayloadBytes = 0, len(body)+len(fields)
}
