package feed

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/table"
)

// mostRowMegabytes bounds a route's memory. A record has a row twice, and binary values in hex.
const mostRowMegabytes = 4

// shape has the feed's columns in one layout.
type shape struct {
	*feed
	layout *column.Layout
	// identified means that id is the table's row key. Otherwise it has none, and id is the feed's key.
	identified      bool
	fields, key, id object
	watched         []int
	// needed has all of those.
	needed []int
}

// object is some columns as a JSON object.
type object struct {
	columns []int
	names   []string
	// members has what comes before each value.
	members [][]byte
	// asDebezium is the layout, if the values are to have Debezium's forms.
	asDebezium *column.Layout
	// identifies means that text which is not valid is followed by its bytes, since its JSON may be another's too.
	identifies bool
}

func (f *feed) fitPresent(tx *table.Tx) (*shape, error) {
	return f.fit(tx.Layout, uniqueNames(tx.Layout, tx.RowKey), nil)
}

// fit takes the columns that stand in for a primary key, and the transaction that the layout belongs to, or nil for the present one.
func (f *feed) fit(layout *column.Layout, unique []string, logged *cdc.Transaction) (*shape, error) {
	finder := table.Finder{Table: f.Table, Layout: layout, Logged: logged}
	// A configured column keeps that name, in the key as in the value, whatever DDL does to it.
	renamed := map[int]string{}
	for _, name := range f.Key {
		renamed[finder.Find("key", name)] = name
	}
	for _, name := range f.Columns {
		renamed[finder.Find("columns", name)] = name
	}
	for _, name := range slices.Sorted(maps.Keys(f.Rename)) {
		renamed[finder.Find("rename", name)] = f.Rename[name]
	}
	choose := func(key string, names []string, fallback []int) (o object) {
		for _, name := range names {
			i := finder.Find(key, name)
			o.add(i, cmp.Or(renamed[i], name))
		}
		for n := 0; n < len(fallback) && names == nil; n++ {
			o.add(finder.Readable(fallback[n]), cmp.Or(renamed[fallback[n]], layout.Columns[fallback[n]].Name))
		}
		if distinct := slices.Compact(slices.Sorted(slices.Values(o.names))); len(distinct) < len(o.names) {
			finder.Failf("two columns of %s would have one name in a record: correct rename", f.Table)
		}
		return o
	}
	rowKey := layout.Key
	for n := 0; n < len(unique) && len(layout.Key) == 0; n++ {
		rowKey = append(slices.Clip(rowKey), finder.Find("key", unique[n]))
	}
	if finder.Err != nil {
		return nil, finder.Err
	}
	s := &shape{feed: f, layout: layout, identified: len(rowKey) > 0, fields: choose("columns", f.Columns, allColumns(layout)), key: choose("key", f.Key, rowKey)}
	s.id = s.key
	if s.identified {
		s.id = choose("key", nil, rowKey)
	} else if f.Key == nil {
		finder.Failf("%s has no primary key, nor a unique key that is NOT NULL: add one, or name the columns that tell its rows apart in key", f.Table)
	}
	s.id.identifies = true
	if f.DebeziumValues {
		s.fields.asDebezium, s.key.asDebezium = layout, layout
	}
	s.watched = choose("when_changed", f.WhenChanged, nil).columns
	s.needed = slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.fields.columns, s.key.columns, s.id.columns, s.watched))))
	return s, finder.Err
}

func allColumns(layout *column.Layout) []int {
	all := make([]int, len(layout.Columns))
	for i := range all {
		all[i] = i
	}
	return all
}

func (s *shape) scannable() error {
	if !s.identified {
		return fmt.Errorf("%s has no primary key, nor a unique key that is NOT NULL, which a snapshot needs: add one", s.Table)
	}
	for _, i := range s.id.columns {
		if c := &s.layout.Columns[i]; c.Kind() == column.KindSet {
			return fmt.Errorf("a snapshot cannot go through %s by column %s, which is a SET: give the table another primary key", s.Table, c.Name)
		}
	}
	return nil
}

func (o *object) add(i int, name string) {
	member := []byte{'{'}
	if len(o.columns) > 0 {
		member[0] = ','
	}
	o.columns, o.names = append(o.columns, i), append(o.names, name)
	o.members = append(o.members, append(column.AppendString(member, []byte(name)), ':'))
}

func (o *object) append(dst []byte, row table.Row) ([]byte, error) {
	dst, _, err := o.appendExactly(dst, nil, row)
	return dst, err
}

// appendExactly also appends the row's members of a record's "exact".
func (o *object) appendExactly(dst, members []byte, row table.Row) (_, _ []byte, err error) {
	for n, i := range o.columns {
		var exact *column.Exact
		var unreadable error
		dst = append(dst, o.members[n]...)
		if o.asDebezium == nil {
			dst, exact, unreadable = row.AppendExactJSON(dst, i)
		} else {
			dst, unreadable = appendAsDebezium(dst, &o.asDebezium.Columns[i], row, i)
		}
		if exact != nil {
			members = appendExact(members, o.names[n], exact)
		}
		if exact != nil && o.identifies {
			dst = append(dst, exact.Hex...)
		}
		err = cmp.Or(err, unreadable)
	}
	return append(dst, '}'), members, err
}

// image is one side of a change, or a snapshot's row, in JSON.
type image struct {
	id, key, fields []byte
	// exact has what the JSON of fields leaves out.
	exact []byte
	// watched has the values of the columns in WhenChanged.
	watched []byte
	// flaw, if set, says which value cannot be read.
	flaw error
}

// read uses the image's buffers again.
func (m *image) read(s *shape, row table.Row) *image {
	var errs [3]error
	m.id, errs[0] = s.id.append(m.id[:0], row)
	m.key, errs[1] = s.key.append(m.key[:0], row)
	m.fields, m.exact, errs[2] = m.fields[:0], m.exact[:0], table.Within(mostRowMegabytes, row, s.fields.columns)
	if errs[2] == nil {
		m.fields, m.exact, errs[2] = s.fields.appendExactly(m.fields, m.exact, row)
	}
	m.flaw, m.watched = cmp.Or(errs[:]...), m.watched[:0]
	for _, i := range s.watched {
		var exact *column.Exact
		var unreadable error
		m.watched, exact, unreadable = row.AppendExactJSON(append(m.watched, ','), i)
		if exact != nil {
			m.watched = appendExact(m.watched, "", exact)
		}
		m.flaw = cmp.Or(m.flaw, unreadable)
	}
	return m
}

func (m *image) clone() *image {
	all := make([]byte, 0, m.size())
	keep := func(part []byte) []byte {
		start := len(all)
		all = append(all, part...)
		return slices.Clip(all[start:])
	}
	return &image{id: keep(m.id), key: keep(m.key), fields: keep(m.fields), exact: keep(m.exact), flaw: m.flaw}
}

func (m *image) size() int { return len(m.id) + len(m.key) + len(m.fields) + len(m.exact) }
