package cdc

import (
	"fmt"
	"iter"
	"time"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/cdc/internal/statement"
	"github.com/binlane/binlane/position"
)

// Transaction is a committed transaction that changed a followed table.
type Transaction struct {
	// Start is where it begins in the log, without GTIDs. For an XA transaction
	// that is its XA COMMIT.
	Start position.Position
	// GTID is empty when the server runs without GTIDs.
	GTID string
	// CommittedAt is when the server that first ran it committed it, in UTC. MySQL 5.7
	// and MariaDB log whole seconds, and their replicas the time of its last statement.
	CommittedAt time.Time
	// Stamp is a time in its course that is the same in every server's log.
	Stamp time.Time

	rows     *rowsBuffer
	follower *follower
}

// Change is one change to one row. Its rows are valid until the next change.
type Change struct {
	Table Table
	// Before is nil for an insert.
	Before *column.Row
	// After is nil for a delete.
	After *column.Row
}

// Changes yields the changes in log order, unfolded: a row that changed twice
// comes twice. It can be ranged over more than once, by one loop at a time. An error comes last.
func (t *Transaction) Changes() iter.Seq2[Change, error] {
	return func(yield func(Change, error) bool) { t.eachChange(yield) }
}

func (t *Transaction) eachChange(yield func(Change, error) bool) {
	f := t.follower
	err := t.rows.each(func(event rowsEvent) bool {
		shape := &f.tables.shapes[event.shape]
		goOn, err := shape.eachChange(event, &f.before, &f.after, yield)
		if err != nil {
			yield(Change{}, &Gap{Cause: CauseUnreadable, Tables: []Table{shape.table}, At: t.Start,
				Detail: fmt.Sprintf("a row of %s cannot be read: %v", shape.table, err)})
		}
		return goOn
	})
	if err != nil {
		yield(Change{}, err)
	}
}

// Find returns the index of a table's column in layout, which must be that of the
// transaction's rows. A column that does not have the name then is found if it had
// it earlier, or is given it later. That may take a look at the rest of the log.
func (t *Transaction) Find(table Table, layout *column.Layout, name string) (index int, found bool, err error) {
	index, found = layout.Find(name)
	if found {
		return index, true, nil
	}
	if name, err = t.follower.nameHere(statement.Name(table), name); err != nil {
		return 0, false, err
	}
	index, found = layout.Find(name)
	return index, found, nil
}
