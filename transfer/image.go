package transfer

import (
	"fmt"
	"hash/maphash"
	"slices"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/cdc/column"
)

// imageReader finds a rule's columns in row images, and decodes no others.
type imageReader struct {
	rule *Rule
	tx   *cdc.Transaction // that is being read

	layout              *column.Layout // that the indexes below belong to
	user, status        int
	id, fields, watched []int
	always              []int    // the id, the user and the status
	members             [][]byte // what comes before each field's value in JSON

	before, after image
	scratch       []byte
}

// image is one side of a change. It is valid until the next change is read.
type image struct {
	reader    *imageReader
	row       *column.Row
	id        []byte
	user      []byte // empty unless the row is triggered, and has a usable user
	triggered bool
	// watched is a hash of which trigger status the row has, and of the watched columns' values, if the row is triggered.
	watched uint64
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
	if err := r.need(row, r.always...); err != nil {
		return err
	}
	m.reader, m.row, m.user, m.triggered, m.watched = r, row, m.user[:0], false, 0
	if m.id, err = AppendID(m.id[:0], row, r.id); err != nil {
		return r.gap(cdc.CauseUnreadable, "the id of a row of %s cannot be read: %v", r.rule.Table, err)
	}
	if len(m.id) > MaxIDBytes {
		return r.gap(cdc.CauseUnreadable, "the id of a row of %s is longer than %d bytes", r.rule.Table, MaxIDBytes)
	}
	// The trigger is readable text, so a status that is NULL or unreadable is another.
	if status, readable := appendValue(r.scratch[:0], row, r.status); readable {
		r.scratch = status
		var which int
		which, err = r.rule.whichTrigger(&r.layout.Columns[r.status], status)
		m.triggered, m.watched = which != 0, uint64(which)
	}
	if m.triggered {
		// A user that is NULL, unreadable or too long stops only its own transfer.
		if user, _ := appendValue(m.user, row, r.user); len(user) <= MaxIDBytes {
			m.user = user
		}
	}
	if m.triggered && len(r.watched) > 0 && err == nil {
		var hash uint64
		hash, err = r.hashWatched(row)
		m.watched ^= hash
	}
	return err
}

var watchedSeed = maphash.MakeSeed()

func (r *imageReader) hashWatched(row *column.Row) (uint64, error) {
	values := r.scratch[:0]
	for _, i := range r.watched {
		values, _ = row.AppendJSON(values, i) // one that cannot be read adds nothing, unlike any other
		values = append(values, ',')
	}
	r.scratch = values
	return maphash.Bytes(watchedSeed, values), r.need(row, r.watched...)
}

// primaryKey returns a hash of the row's primary key, or 0 if it has none that can be read.
func (m *image) primaryKey() uint64 {
	r, key := m.reader, m.row.Layout().Key
	if len(key) == 0 || slices.ContainsFunc(key, func(i int) bool { return !m.row.Has(i) }) {
		return 0
	}
	values, err := AppendID(r.scratch[:0], m.row, key)
	if err != nil {
		return 0
	}
	r.scratch = values
	return maphash.Bytes(watchedSeed, values)
}

// appendValue appends a column's text, if it has one. NULL is common, so it costs no error.
func appendValue(dst []byte, row *column.Row, i int) (_ []byte, readable bool) {
	if row.IsNull(i) {
		return dst, false
	}
	dst, err := row.AppendText(dst, i)
	return dst, err == nil
}

func (r *imageReader) bind(layout *column.Layout) error {
	if layout == r.layout {
		return nil
	}
	r.layout = nil
	var indexes []int
	for _, name := range slices.Concat(r.rule.idColumns(), []string{r.rule.User, r.rule.Status}, r.rule.Fields) {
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
	r.watched = r.watched[:0]
	for _, name := range r.rule.Watched {
		// Before such a column was added, nothing can have changed it.
		i, found, err := r.tx.Find(r.rule.Table, layout, name)
		if err != nil {
			return err
		}
		if found {
			r.watched = append(r.watched, i)
		}
	}
	ids := len(r.rule.idColumns())
	r.layout, r.id, r.user, r.status, r.fields = layout, indexes[:ids], indexes[ids], indexes[ids+1], indexes[ids+2:]
	r.always, r.members = indexes[:ids+2], nil
	for n, name := range r.rule.Fields {
		var member []byte
		if n > 0 {
			member = append(member, ',')
		}
		r.members = append(r.members, append(column.AppendString(member, []byte(name)), ':'))
	}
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

// appendStatus appends the status in JSON, or nothing if it cannot be read or is too long to be one.
func (m *image) appendStatus(dst []byte) []byte {
	status, _ := m.row.AppendJSON(dst, m.reader.status)
	if len(status)-len(dst) > MaxIDBytes {
		return dst
	}
	return status
}

func (m *image) needFields() error { return m.reader.need(m.row, m.reader.fields...) }

// appendFields appends a JSON object, or nothing if a value cannot be read or all are too
// long. The row check meets the same value, and holds that one lane.
func (m *image) appendFields(dst []byte) ([]byte, error) {
	if err := m.needFields(); err != nil {
		return dst, err
	}
	object, readable := append(dst, '{'), true
	for n, i := range m.reader.fields {
		var err error
		object, err = m.row.AppendJSON(append(object, m.reader.members[n]...), i)
		readable = readable && err == nil
	}
	object = append(object, '}')
	if !readable || len(object)-len(dst) > MaxFieldsBytes {
		return dst, nil
	}
	return object, nil
}
