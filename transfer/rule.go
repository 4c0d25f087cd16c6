package transfer

import (
	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/cdc/column"
)

// windowBytes bounds the moves that a fold holds at once. A transaction with more
// is read again for each further window.
const windowBytes = 24 << 20

// Rule makes records from the changes to one table. Set its fields, then call
// Fold, from one goroutine.
type Rule struct {
	Table cdc.Table
	// ID, User, Status and Fields name columns.
	ID, User, Status string
	Fields           []string
	// IsTrigger reports whether a status, in its text form, is the one in which a
	// transfer is to be executed. It must not keep status.
	IsTrigger func(column *column.Column, status []byte) (bool, error)

	images imageReader
	window window
	origin []byte
	// lastLayout stands for the table between the two steps of a swap.
	lastLayout *column.Layout
}

// Fold compares each row's first image in tx with its last. It emits a record if
// the row ends in the trigger status and did not begin there, or began there with
// another user. The record is valid only during the call. A change that does not
// tell enough is a *cdc.Gap.
func (r *Rule) Fold(tx *cdc.Transaction, kind Kind, emit func(*Record) error) error {
	r.images.rule, r.images.tx = r, tx
	r.origin = appendOrigin(r.origin[:0], tx)
	record := Record{CommittedAt: tx.CommittedAt, Source: Source{
		Kind: kind, Table: r.Table.String(), File: tx.Start.File, Offset: tx.Start.Offset, GTID: tx.GTID,
		Server: tx.Start.Server, FileCreated: tx.Start.FileCreated,
	}}
	defer r.window.release()
	for start, more := 0, true; more; start = r.window.end {
		r.window.reset(start)
		if err := r.eachStep(tx, r.window.follow); err != nil {
			return err
		}
		if r.window.needsHistory {
			if err := r.eachStep(tx, r.window.recall); err != nil {
				return err
			}
		}
		for i := range r.window.moves {
			m := &r.window.moves[i]
			if !m.stands() {
				continue
			}
			record.EventID, record.TransferID, record.UserID = eventID(r.origin, m.id), m.id, m.user
			record.From, record.To, record.Fields = m.from, m.to, m.fields
			if err := emit(&record); err != nil {
				return err
			}
		}
		more = r.window.full
	}
	return nil
}

// step is one change to the row with one id. An update that changes the id is
// two steps, a delete and an insert.
type step struct {
	index         int
	id            []byte
	before, after *image // nil where the row does not exist
}

// isMove reports whether the step alone would make a record.
func (s step) isMove() bool {
	return s.after != nil && s.after.triggered &&
		(s.before == nil || !s.before.triggered || string(s.before.user) != string(s.after.user))
}

// eachStep calls visit until it returns false or an error.
func (r *Rule) eachStep(tx *cdc.Transaction, visit func(step) (bool, error)) error {
	index := 0
	for change, err := range tx.Changes() {
		if err != nil {
			return err
		}
		if change.Table != r.Table {
			continue
		}
		before, after, err := r.images.read(change)
		if err != nil {
			return err
		}
		var room [2]step
		steps := room[:0]
		if before != nil && after != nil && string(before.id) == string(after.id) {
			steps = append(steps, step{id: after.id, before: before, after: after})
		} else {
			if before != nil {
				steps = append(steps, step{id: before.id, before: before})
			}
			if after != nil {
				steps = append(steps, step{id: after.id, after: after})
			}
		}
		for _, s := range steps {
			s.index = index
			index++
			if goOn, err := visit(s); err != nil || !goOn {
				return err
			}
		}
	}
	return nil
}
