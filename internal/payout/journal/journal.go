// Package journal is the stored format of the ledger's steps. A step has two columns: the entries as it left them,
// and the details, which are the payloads and answers that it added.
//
// Invariants:
//   - Ledgers keep their steps for good, so whatever a release wrote stays readable.
//   - A record of a transfer that is not wanted is passed over, and not decoded.
//   - Nothing that is read shares memory with its column.
//   - It does no I/O.
package journal

import (
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/machine"
)

// Detail is an answer, or else a call's payload, which has only the Ref of Kept.
type Detail struct {
	machine.Kept
	IsPayload        bool
	CallBody, Fields []byte
}

// Writer makes the columns of one step.
type Writer struct{ entries, details *coder }

// usualRecord is a little more than the bytes of an entry with short ids.
const usualRecord = 160

// NewWriter takes the step's time, or machine.Undated, and about how many entries it will have.
func NewWriter(at time.Time, entries int) Writer {
	w := Writer{entries: newEncoder(at), details: newEncoder(at)}
	w.entries.records = make([]byte, 0, usualRecord*entries)
	return w
}

// Entry adds one, without its Body and Fields.
func (w Writer) Entry(e attempt.Entry) {
	w.entries.text(&e.Transfer)
	w.entries.entry(&e)
	w.entries.end()
}

// Detail adds one.
func (w Writer) Detail(d Detail) {
	w.details.text(&d.Transfer)
	w.details.detail(&d)
	w.details.end()
}

// Columns ends the step. A column without records is empty.
func (w Writer) Columns() (entries, details []byte) { return w.entries.column(), w.details.column() }

// Entries returns those of the wanted transfers, or all if wanted is nil. at is the step's time.
func Entries(column []byte, at time.Time, wanted map[string]bool) ([]*attempt.Entry, error) {
	return read(column, at, wanted, func(c *coder, transfer string) *attempt.Entry {
		e := &attempt.Entry{Transfer: transfer}
		c.entry(e)
		return e
	})
}

// Details is Entries for the other column.
func Details(column []byte, at time.Time, wanted map[string]bool) ([]Detail, error) {
	return read(column, at, wanted, func(c *coder, transfer string) (d Detail) {
		d.Transfer = transfer
		c.detail(&d)
		return d
	})
}

func read[T any](column []byte, at time.Time, wanted map[string]bool, decode func(c *coder, transfer string) T) (records []T, err error) {
	c := newDecoder(column, at)
	for c.next() {
		transfer := c.take()
		if wanted == nil || wanted[string(transfer)] {
			records = append(records, decode(c, string(transfer)))
		}
	}
	if c.err != nil {
		return nil, c.err
	}
	return records, nil
}
