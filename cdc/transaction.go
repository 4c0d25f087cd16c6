package cdc

import (
	"fmt"
	"iter"
	"time"

	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/position"
)

// Transaction is a committed transaction that changed a followed table.
type Transaction struct {
	// Start is where it begins in the log, without GTIDs. For an XA transaction
	// that is its XA COMMIT.
	Start position.Position
	// GTID is empty when the server runs without GTIDs.
	GTID string
	// CommittedAt is when the server that first ran it committed it, in UTC.
	CommittedAt time.Time

	rows   *spool
	tables *tableSet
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
// comes twice. It can be ranged over more than once. An error comes last.
func (t *Transaction) Changes() iter.Seq2[Change, error] {
	return func(yield func(Change, error) bool) {
		var before, after column.Row
		for event, err := range t.rows.events() {
			if err != nil {
				yield(Change{}, err)
				return
			}
			shape := t.tables.shapes[event.shape]
			for change, err := range changesIn(event, shape, &before, &after) {
				if err != nil {
					err = &Gap{Cause: CauseUnreadable, Tables: []Table{shape.table}, At: t.Start,
						Detail: fmt.Sprintf("a row of %s cannot be read: %v", shape.table, err)}
				}
				if !yield(change, err) || err != nil {
					return
				}
			}
		}
	}
}

// keepRows spools a rows event of a followed table, from its column count on.
func (f *follower) keepRows(kind replication.EventType, body []byte) error {
	c := cursor{rest: body}
	shape, mapped := f.tables.ids[c.fixed(tableIDWidth)]
	if shape == otherTable {
		return nil
	}
	c.bytes(2) // flags
	if kind >= replication.WRITE_ROWS_EVENTv2 {
		c.bytes(c.fixed(2) - 2) // extra data, whose length counts itself
	}
	if c.short {
		return errDamaged
	}
	if !mapped {
		// A statement that changed no row may end with an event for no table, and no rows.
		if c.bitmap(c.packed()); len(c.rest) == 0 {
			return nil
		}
		return errDamaged
	}
	return f.group.rows.add(rowsEvent{kind: kind, shape: shape, data: c.rest})
}

func changesIn(event rowsEvent, shape shape, before, after *column.Row) iter.Seq2[Change, error] {
	return func(yield func(Change, error) bool) {
		change := Change{Table: shape.table, Before: before, After: after}
		switch event.kind {
		case replication.WRITE_ROWS_EVENTv1, replication.WRITE_ROWS_EVENTv2:
			change.Before = nil
		case replication.DELETE_ROWS_EVENTv1, replication.DELETE_ROWS_EVENTv2:
			change.After = nil
		}
		c := cursor{rest: event.data}
		columns := c.packed()
		var beforeImage, afterImage column.Image
		if change.Before != nil {
			beforeImage.Present = c.bitmap(columns)
		}
		if change.After != nil {
			afterImage = column.Image{Present: c.bitmap(columns), PartialJSON: event.kind == replication.PARTIAL_UPDATE_ROWS_EVENT}
		}
		if c.short || columns != shape.columns {
			yield(Change{}, errDamaged)
			return
		}
		for rest := c.rest; len(rest) > 0; {
			var err error
			if change.Before != nil {
				rest, err = shape.decoder.Read(before, rest, beforeImage)
			}
			if change.After != nil && err == nil {
				rest, err = shape.decoder.Read(after, rest, afterImage)
			}
			if !yield(change, err) || err != nil {
				return
			}
		}
	}
}
