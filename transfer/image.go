package transfer

import (
	"bytes"
	"fmt"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/cdc/column"
)

// imageReader finds a rule's columns in row images, and decodes no others.
type imageReader struct {
	rule *Rule
	tx   *cdc.Transaction // that is being read

	layout           *column.Layout // that the indexes below belong to
	id, user, status int
	fields           []int

	before, after image
	scratch       []byte
}

// image is one side of a change. It is valid until the next change is read.
type image struct {
	reader    *imageReader
	row       *column.Row
	id        []byte
	user      []byte // empty if the row has no usable user
	triggered bool
}

func (r *imageReader) read(change cdc.Change) (before, after *image, err error) {
	if change.Before != nil {
		before = &r.before
		err = r.fill(before, change.Before)
	}
	if change.After != nil && err == nil {
		after = &r.after
		err = r.fill(after, change.After)
	}
	return before, after, err
}

func (r *imageReader) fill(m *image, row *column.Row) (err error) {
	if err := r.bind(row.Layout()); err != nil {
		return err
	}
	if err := r.need(row, r.id, r.user, r.status); err != nil {
		return err
	}
	m.reader, m.row, m.triggered = r, row, false
	if m.id, err = row.AppendText(m.id[:0], r.id); err != nil {
		return r.gap(cdc.CauseUnreadable, "the id of a row of %s cannot be read: %v", r.rule.Table, err)
	}
	if len(m.id) > MaxIDBytes {
		return r.gap(cdc.CauseUnreadable, "the id of a row of %s is longer than %d bytes", r.rule.Table, MaxIDBytes)
	}
	// A user that is NULL, unreadable or too long stops only its own transfer.
	if m.user, err = row.AppendText(m.user[:0], r.user); err != nil || len(m.user) > MaxIDBytes {
		m.user = m.user[:0]
	}
	// The trigger is readable text, so a status that is NULL or unreadable is another.
	var unreadable error
	if r.scratch, unreadable = row.AppendText(r.scratch[:0], r.status); unreadable == nil {
		m.triggered, err = r.rule.IsTrigger(&r.layout.Columns[r.status], r.scratch)
		return err
	}
	return nil
}

func (r *imageReader) bind(layout *column.Layout) error {
	if layout == r.layout {
		return nil
	}
	r.layout = nil
	var indexes []int
	for _, name := range append([]string{r.rule.ID, r.rule.User, r.rule.Status}, r.rule.Fields...) {
		i, found, err := r.tx.Find(r.rule.Table, layout, name)
		if err != nil {
			return err
		}
		if !found {
			return r.gap(cdc.CauseLayout, "%s had no column %s at this position", r.rule.Table, name)
		}
		if err := layout.Columns[i].Check(); err != nil {
			return r.gap(cdc.CauseLayout, "%s cannot be read at this position: %v", r.rule.Table, err)
		}
		indexes = append(indexes, i)
	}
	r.layout, r.id, r.user, r.status, r.fields = layout, indexes[0], indexes[1], indexes[2], indexes[3:]
	return nil
}

func (r *imageReader) need(row *column.Row, columns ...int) error {
	for _, i := range columns {
		if !row.Has(i) {
			return r.gap(cdc.CausePartialImage, "a change to %s was logged without the value of %s; "+
				"find the client that sets binlog_row_image or binlog_row_value_options", r.rule.Table, r.layout.Columns[i].Name)
		}
	}
	return nil
}

func (r *imageReader) gap(cause cdc.Cause, format string, args ...any) error {
	return &cdc.Gap{Cause: cause, Tables: []cdc.Table{r.rule.Table}, At: r.tx.Start, Detail: fmt.Sprintf(format, args...)}
}

// statusJSON returns nil for a status that cannot be read, or is too long to be one.
func (m *image) statusJSON() []byte {
	r := m.reader
	r.scratch, _ = m.row.AppendJSON(r.scratch[:0], r.status)
	if len(r.scratch) == 0 || len(r.scratch) > MaxIDBytes {
		return nil
	}
	return bytes.Clone(r.scratch)
}

// fieldsJSON returns nil if a value cannot be read or all are too long. The row
// check meets the same value, and holds that one lane.
func (m *image) fieldsJSON() ([]byte, error) {
	r := m.reader
	if err := r.need(m.row, r.fields...); err != nil {
		return nil, err
	}
	object, readable := append(r.scratch[:0], '{'), true
	for n, i := range r.fields {
		if n > 0 {
			object = append(object, ',')
		}
		object = append(column.AppendString(object, []byte(r.rule.Fields[n])), ':')
		var err error
		object, err = m.row.AppendJSON(object, i)
		readable = readable && err == nil
	}
	if object = append(object, '}'); !readable || len(object) > MaxFieldsBytes {
		return nil, nil
	}
	r.scratch = object
	return bytes.Clone(object), nil
}
