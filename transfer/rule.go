package transfer

import (
	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/cdc/column"
)

// Rule makes records from the changes to one table. Set its fields, then call
// Fold, from one goroutine.
type Rule struct {
	Table cdc.Table
	// ID, User, Status and Fields name columns.
	ID, User, Status string
	Fields           []string
	// IDColumns, unless empty, takes the place of ID for a key of several columns. See [JoinID].
	IDColumns []string
	// Watched names the columns that also decide whether a row in the trigger status is to be
	// executed, such as an approval. A change to one of them makes a record too.
	Watched []string
	// Removed, if set, is told of each id that a row gave up, before the transaction's records. It must not keep id.
	Removed func(tx *cdc.Transaction, id []byte) error
	// IsTrigger reports whether a status, in its text form, is the one in which a
	// transfer is to be executed. It must not keep status.
	IsTrigger func(column *column.Column, status []byte) (bool, error)
	// WhichTrigger, if set, takes the place of IsTrigger where there are several such statuses. It returns a
	// number of its own for each, and 0 for any other. A change from one to another makes a record.
	WhichTrigger func(column *column.Column, status []byte) (int, error)

	images    imageReader
	census    census
	draft     draft
	histories histories
	maker     recordMaker
	// lastLayout stands for the table between the two steps of a swap.
	lastLayout *column.Layout
}

func (r *Rule) idColumns() []string {
	if len(r.IDColumns) > 0 {
		return r.IDColumns
	}
	return []string{r.ID}
}

func (r *Rule) whichTrigger(c *column.Column, status []byte) (int, error) {
	if r.WhichTrigger != nil {
		return r.WhichTrigger(c, status)
	}
	if triggers, err := r.IsTrigger(c, status); !triggers || err != nil {
		return 0, err
	}
	return 1, nil
}

// Fold compares each row's first image in tx with its last. It emits a record if
// the row ends in a trigger status and did not begin there, or began there with
// another user or other watched values, or in another trigger status. The record is valid only during the call.
// A change that does not tell enough is a *cdc.Gap. Many rows that change twice are sorted in a temporary file.
func (r *Rule) Fold(tx *cdc.Transaction, kind Kind, emit func(*Record) error) error {
	r.images.rule, r.images.tx = r, tx
	defer r.census.reset()
	if err := r.survey(tx); len(r.draft.moves) == 0 || err != nil {
		return err
	}
	r.maker.begin(tx, r.Table, kind)
	if r.census.finish() {
		return r.foldRepeats(tx, emit)
	}
	drafted, more := r.draft.end, r.draft.full()
	if err := r.draft.drain(&r.maker, emit); err != nil || !more {
		return err
	}
	return r.emitFrom(tx, drafted, emit)
}

// survey counts the ids of tx, and drafts the first moves. It meets every gap
// that a single step holds, so that no record of the transaction comes before one.
func (r *Rule) survey(tx *cdc.Transaction) error {
	r.draft.reset()
	return r.eachStep(tx, func(s step) (bool, error) {
		switch r.census.add(s.id); {
		case s.after == nil && r.Removed != nil:
			return true, r.Removed(tx, s.id)
		case !s.isMove():
			return true, nil
		case r.draft.full():
			return true, s.after.needFields()
		}
		return true, r.draft.add(s)
	})
}

// foldRepeats is for a transaction in which a row may have several steps.
func (r *Rule) foldRepeats(tx *cdc.Transaction, emit func(*Record) error) error {
	h := &r.histories
	h.begin()
	defer h.release()
	err := r.eachStep(tx, func(s step) (bool, error) {
		if !r.census.mayRepeat(s.id) {
			return true, nil
		}
		return true, h.add(s)
	})
	if err != nil {
		return err
	}
	if err := h.fold(); err != nil {
		return err
	}
	if h.flawed { // the step itself can tell which value it lacks
		return r.eachStep(tx, func(s step) (bool, error) {
			if uint64(s.index) < h.flaw {
				return true, nil
			}
			return false, s.after.needFields()
		})
	}
	r.draft.reset()
	return r.emitFrom(tx, 0, emit)
}

// emitFrom emits the moves that stand, from a step on. A row's only step has both
// its first image and its last, and histories knows of the other rows.
func (r *Rule) emitFrom(tx *cdc.Transaction, start int, emit func(*Record) error) error {
	return r.eachStep(tx, func(s step) (bool, error) {
		if s.index < start || !s.isMove() {
			return true, nil
		}
		if r.census.mayRepeat(s.id) {
			move, err := r.histories.moveAt(s.index)
			if move == nil {
				return true, err
			}
			return true, emit(r.maker.next(s.id, move.afterUser, move.from, move.to, move.fields))
		}
		if err := r.draft.add(s); err != nil {
			return false, err
		}
		return true, r.draft.drain(&r.maker, emit)
	})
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
		(s.before == nil || !s.before.triggered || string(s.before.user) != string(s.after.user) || s.before.watched != s.after.watched)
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
		if before != nil && (after == nil || string(before.id) != string(after.id)) {
			if goOn, err := visit(step{index: index, id: before.id, before: before}); err != nil || !goOn {
				return err
			}
			before = nil
			index++
		}
		if after != nil {
			if goOn, err := visit(step{index: index, id: after.id, before: before, after: after}); err != nil || !goOn {
				return err
			}
			index++
		}
	}
	return nil
}
