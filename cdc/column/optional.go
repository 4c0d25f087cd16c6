package column

import (
	"fmt"
	"slices"
	"strconv"
)

// The entries of a table map's optional metadata that bear on a layout. Each is a tag and a
// length-encoded string, and most list one item for each column of some types.
const (
	tagSignedness          = 1
	tagDefaultCharset      = 2
	tagColumnCharset       = 3
	tagNames               = 4
	tagSetLabels           = 5
	tagEnumLabels          = 6
	tagKey                 = 8
	tagKeyWithPrefixes     = 9
	tagLabelDefaultCharset = 10
	tagLabelColumnCharset  = 11
)

const binaryCollationID = 63

func (d *Decoder) verifyOptional(optional []byte) error {
	for len(optional) > 0 {
		value, rest, ok := cutPackedBytes(optional[1:])
		if !ok {
			return errTableMap
		}
		if err := d.verifyEntry(optional[0], value); err != nil {
			return err
		}
		optional = rest
	}
	return nil
}

func (d *Decoder) verifyEntry(tag byte, value []byte) error {
	switch tag {
	case tagSignedness:
		return verifySignedness(d.columnsOf(logTiny, logShort, logInt24, logLong, logLongLong, logDecimal, logFloat, logDouble, logYear), value)
	case tagDefaultCharset, tagColumnCharset:
		types := []logType{logString, logVarchar, logBlob, logVector}
		if d.mariaDB {
			types = append(types, logGeometry)
		}
		return verifyCollations(d.columnsOf(types...), value, tag == tagDefaultCharset)
	case tagLabelDefaultCharset, tagLabelColumnCharset:
		return verifyCollations(d.columnsOf(logEnum, logSet), value, tag == tagLabelDefaultCharset)
	case tagNames:
		return d.verifyNames(value)
	case tagSetLabels:
		return verifyLabels(d.columnsOf(logSet), value)
	case tagEnumLabels:
		return verifyLabels(d.columnsOf(logEnum), value)
	case tagKey, tagKeyWithPrefixes:
		return d.verifyKey(value, tag == tagKeyWithPrefixes)
	}
	return nil
}

func (d *Decoder) columnsOf(types ...logType) []*Column {
	var columns []*Column
	for i := range d.fields {
		if slices.Contains(types, d.fields[i].log) {
			columns = append(columns, d.fields[i].column)
		}
	}
	return columns
}

// verifySignedness reads a bitmap that, unlike the binlog's others, starts at each byte's high bit.
func verifySignedness(columns []*Column, bitmap []byte) error {
	if len(bitmap) != bitmapSize(len(columns)) {
		return errTableMap
	}
	for i, c := range columns {
		unsigned := bitmap[i/8]&(0x80>>(i%8)) != 0
		if kind := c.Kind(); kind != KindYear && kind != KindUnknown && unsigned != c.Unsigned {
			return c.differs(choose(unsigned, "UNSIGNED", "SIGNED"), choose(c.Unsigned, "UNSIGNED", "SIGNED"))
		}
	}
	return nil
}

// verifyCollations reads either a collation for each column, or a default and then pairs of a column
// and its collation.
func verifyCollations(columns []*Column, value []byte, withDefault bool) error {
	ids, ok := packedList(value)
	if ok && withDefault {
		ids, ok = expandDefault(ids, len(columns))
	}
	if !ok || len(ids) != len(columns) {
		return errTableMap
	}
	for i, c := range columns {
		id, name := c.CollationID, c.Collation
		if c.Kind() == KindBinary {
			id, name = binaryCollationID, "binary"
		}
		if id != 0 && ids[i] != uint64(id) {
			return c.differs(fmt.Sprintf("collation %d", ids[i]), fmt.Sprintf("collation %d (%s)", id, name))
		}
	}
	return nil
}

func expandDefault(list []uint64, count int) ([]uint64, bool) {
	if len(list)%2 != 1 {
		return nil, false
	}
	ids := slices.Repeat(list[:1], count)
	for pair := range slices.Chunk(list[1:], 2) {
		if pair[0] >= uint64(count) {
			return nil, false
		}
		ids[pair[0]] = pair[1]
	}
	return ids, true
}

func (d *Decoder) verifyNames(value []byte) error {
	for i := range d.fields {
		name, rest, ok := cutPackedBytes(value)
		if !ok {
			return errTableMap
		}
		if found, ok := d.layout.Find(string(name)); !ok || found != i {
			c := d.fields[i].column
			return c.differs("the name "+QuoteName(string(name)), QuoteName(c.Name))
		}
		value = rest
	}
	return nil
}

// verifyLabels reads, for each column, a count and that many labels in the column's character set.
func verifyLabels(columns []*Column, value []byte) error {
	for _, c := range columns {
		count, rest, ok := cutPacked(value)
		if !ok {
			return errTableMap
		}
		if count != uint64(len(c.Labels)) {
			return c.differs(fmt.Sprintf("%d labels", count), strconv.Itoa(len(c.Labels)))
		}
		readable := c.Check() == nil
		for i, want := range c.Labels {
			var label []byte
			if label, rest, ok = cutPackedBytes(rest); !ok {
				return errTableMap
			}
			if !readable {
				continue
			}
			if got, ok := charsets[c.Charset].decode(nil, label); !ok || string(got) != want {
				return c.differs(fmt.Sprintf("%q as label %d", got, i+1), strconv.Quote(want))
			}
		}
		value = rest
	}
	return nil
}

func (d *Decoder) verifyKey(value []byte, withPrefixes bool) error {
	// For a table without a primary key, the binlog names a unique key that stands in for one.
	if len(d.layout.Key) == 0 {
		return nil
	}
	list, ok := packedList(value)
	if !ok {
		return errTableMap
	}
	var key []int
	for i, n := range list {
		if !withPrefixes || i%2 == 0 {
			key = append(key, int(n))
		}
	}
	if !slices.Equal(key, d.layout.Key) {
		return fmt.Errorf("the binlog has the primary key %s, but the layout has %s", d.names(key), d.names(d.layout.Key))
	}
	return nil
}

func (d *Decoder) names(indexes []int) []string {
	names := make([]string, len(indexes))
	for n, i := range indexes {
		names[n] = "?"
		if 0 <= i && i < len(d.fields) {
			names[n] = QuoteName(d.fields[i].column.Name)
		}
	}
	return names
}

func packedList(value []byte) ([]uint64, bool) {
	var list []uint64
	for len(value) > 0 {
		n, rest, ok := cutPacked(value)
		if !ok {
			return nil, false
		}
		list, value = append(list, n), rest
	}
	return list, true
}
