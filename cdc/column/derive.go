package column

import (
	"slices"
	"unicode/utf8"
)

// LayoutOf returns the layout that a table map describes in full, as it does under
// binlog_row_metadata=FULL. collation gives the name and the character set of a collation's number on
// the server that wrote the map.
//
// It fails if the map does not tell how to read each column. MariaDB's never does for a table with a
// BINARY(4) or BINARY(16), which it logs like INET4, INET6 and UUID; with a time in the storage of before
// 10.1; or with what may be the two TIMESTAMP(6) columns of system versioning.
//
// The layout equals what [Load] gave at that time, except that a table without a primary key has the
// NOT NULL unique key that stands in for one as its Key, and labels are exact where Load's may not be.
func LayoutOf(m TableMap, collation func(id int) (name, charset string, ok bool)) (*Layout, bool) {
	t, err := m.decode()
	if err != nil || t.mariaDB && t.mayBeVersioned() {
		return nil, false
	}
	l := &Layout{Key: t.key}
	columns := t.columns
	for t.mariaDB && len(columns) > 0 && t.mayBeHash(&columns[len(columns)-1]) {
		columns = columns[:len(columns)-1]
		l.HashedKeys++
	}
	for i := range columns {
		c, ok := t.derive(&columns[i], collation)
		if !ok {
			return nil, false
		}
		l.Columns = append(l.Columns, c)
	}
	// A damaged map can contradict itself.
	if t.verify(l) != nil || slices.ContainsFunc(l.Key, func(i int) bool { return i >= len(columns) }) {
		return nil, false
	}
	return l, true
}

// mayBeVersioned looks for the start and the end of a row's life. They can have any name and place, but
// MariaDB adds the end to every unique key.
func (t *loggedTable) mayBeVersioned() bool {
	bounds, keyed := 0, len(t.key) == 0
	for i, c := range t.columns {
		if c.log == logTimestamp && c.scale == maxScale && !c.nullable {
			bounds, keyed = bounds+1, keyed || slices.Contains(t.key, i)
		}
	}
	return bounds >= 2 && keyed
}

func (t *loggedTable) derive(logged *loggedColumn, collation func(int) (string, string, bool)) (Column, bool) {
	c := Column{
		Name: logged.name, Type: logged.typeName(), Nullable: logged.nullable, Unsigned: logged.unsigned,
		Length: logged.length, Scale: logged.scale,
	}
	kind := c.Kind()
	switch {
	case c.Name == "", !utf8.ValidString(c.Name), kind == KindUnknown, kind.hasSign() && !t.hasSigns:
		return c, false
	case t.mariaDB && (logged.isOld() || c.Type == "binary" && (logged.limit == 4 || logged.limit == 16)):
		return c, false
	}
	width := 1
	if kind.hasCharset() {
		var known bool
		c.CollationID = logged.collation
		c.Collation, c.Charset, known = collation(c.CollationID)
		if c.CollationID == 0 || !known || charsets[c.Charset] == nil {
			return c, false
		}
		width = charsets[c.Charset].widest()
	}
	if logged.log == logString || logged.log == logVarchar {
		c.Bytes, c.Length = int(logged.limit), int(logged.limit)/width
	}
	for _, label := range logged.labels {
		text, ok := AppendUTF8(nil, label, c.Charset)
		c.Labels, c.LabelsInexact = append(c.Labels, string(text)), c.LabelsInexact || !ok
	}
	return c, kind != KindEnum && kind != KindSet || len(c.Labels) > 0
}

// typeName returns the column's DATA_TYPE, or "" if the map does not tell it.
func (logged *loggedColumn) typeName() string {
	if logged.log == logGeometry {
		return logged.shape
	}
	for name, t := range dataTypes {
		if t.log != logged.log.successor() || t.log == logBlob && t.width != logged.prefix {
			continue
		}
		// Text is logged like bytes, but for its collation.
		if t.log != logString && t.log != logVarchar && t.log != logBlob ||
			t.kind == KindText && logged.collation != binaryCollationID || t.kind == KindBinary && logged.collation == binaryCollationID {
			return name
		}
	}
	return ""
}
