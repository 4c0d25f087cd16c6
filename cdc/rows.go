package cdc

import (
	"errors"
	"fmt"
	"io"

	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/cdc/internal/wire"
)

// rowsKind returns the type that a rows event has without compression, or 0 for another event.
func rowsKind(t replication.EventType) (kind replication.EventType, compressed bool) {
	switch t {
	case replication.WRITE_ROWS_EVENTv2, replication.UPDATE_ROWS_EVENTv2, replication.DELETE_ROWS_EVENTv2,
		replication.WRITE_ROWS_EVENTv1, replication.UPDATE_ROWS_EVENTv1, replication.DELETE_ROWS_EVENTv1,
		replication.PARTIAL_UPDATE_ROWS_EVENT:
		return t, false
	case replication.MARIADB_WRITE_ROWS_COMPRESSED_EVENT_V1:
		return replication.WRITE_ROWS_EVENTv1, true
	case replication.MARIADB_UPDATE_ROWS_COMPRESSED_EVENT_V1:
		return replication.UPDATE_ROWS_EVENTv1, true
	case replication.MARIADB_DELETE_ROWS_COMPRESSED_EVENT_V1:
		return replication.DELETE_ROWS_EVENTv1, true
	}
	return 0, false
}

// keepRows spools a rows event of a followed table, from its column count on.
func (f *follower) keepRows(kind replication.EventType, compressed bool, written uint32, body *wire.Body) error {
	c := cursor{rest: body.Head}
	shape, mapped := f.tables.ids[c.fixed(tableIDWidth)]
	if shape == otherTable {
		return nil
	}
	c.bytes(2) // flags
	c.skipExtra(kind)
	start := len(body.Head) - len(c.rest)
	columns := c.packed()
	c.bitmap(columns)
	if kind == replication.UPDATE_ROWS_EVENTv1 {
		c.bitmap(columns)
	}
	switch {
	case c.short:
		return errDamaged
	case !mapped && len(c.rest) == 0:
		return nil // a statement that changed no row may end with an event for no table
	case !mapped:
		return errDamaged
	}
	rows := f.work.rows
	if rows.size() == 0 {
		rows.written = written
	}
	if data := body.Head[start:]; !compressed && body.Size() == int64(len(body.Head)) {
		rows.begin(kind, shape, int64(len(data)))
		_, err := rows.Write(data)
		return err
	}
	var err error
	data, size := body.From(start), body.Size()-int64(start)
	if compressed {
		data, size, err = inflate(body, start, c.rest)
	}
	if errors.Is(err, errTooLarge) || size > maxEventBytes {
		table := f.tables.shapes[shape].table
		return &Gap{Cause: CauseUnreadable, Tables: []Table{table}, At: f.place(), Detail: fmt.Sprintf(
			"a change to one row of %s takes more than %d MB in the log; keep values of that size in another table", table, maxEventBytes>>20)}
	}
	if err == nil {
		rows.begin(kind, shape, size)
		_, err = io.CopyN(rows, data, size)
	}
	if err != nil && !errors.Is(err, wire.ErrDisk) {
		return errDamaged
	}
	return err
}

// skipExtra steps over what follows a rows event's flags. Its length counts itself.
func (c *cursor) skipExtra(kind replication.EventType) {
	if kind >= replication.WRITE_ROWS_EVENTv2 {
		c.bytes(c.fixed(2) - 2)
	}
}

// eachChange reads an event's changes into before and after. It reports whether visit always returned true.
func (s *shape) eachChange(event rowsEvent, before, after *column.Row, visit func(Change, error) bool) (goOn bool, err error) {
	change := Change{Table: s.table, Before: before, After: after}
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
	if c.short || columns != uint64(s.columns) {
		return false, errDamaged
	}
	for rest := c.rest; len(rest) > 0; {
		if change.Before != nil {
			rest, err = s.decoder.Read(before, rest, beforeImage)
		}
		if change.After != nil && err == nil {
			rest, err = s.decoder.Read(after, rest, afterImage)
		}
		if err != nil || !visit(change, nil) {
			return false, err
		}
	}
	return true, nil
}
