package column

import "slices"

// The entries of a table map's optional metadata that bear on a layout. Each is a tag and a
// length-encoded string, and most list one item for each column of some types.
const (
	tagSignedness          = 1
	tagDefaultCharset      = 2
	tagColumnCharset       = 3
	tagNames               = 4
	tagSetLabels           = 5
	tagEnumLabels          = 6
	tagShapes              = 7
	tagKey                 = 8
	tagKeyWithPrefixes     = 9
	tagLabelDefaultCharset = 10
	tagLabelColumnCharset  = 11
)

// readOptional adds what the optional metadata tells.
func (t *loggedTable) readOptional(optional []byte) bool {
	for len(optional) > 0 {
		value, rest, ok := cutPackedBytes(optional[1:])
		if !ok || !t.readEntry(optional[0], value) {
			return false
		}
		optional = rest
	}
	return true
}

func (t *loggedTable) readEntry(tag byte, value []byte) bool {
	switch tag {
	case tagSignedness:
		t.hasSigns = true
		return readSignedness(t.columnsOf(logTiny, logShort, logInt24, logLong, logLongLong, logDecimal, logFloat, logDouble, logYear), value)
	case tagDefaultCharset, tagColumnCharset:
		types := []logType{logString, logVarchar, logBlob, logVector}
		if t.mariaDB {
			types = append(types, logGeometry)
		}
		return readCollations(t.columnsOf(types...), value, tag == tagDefaultCharset)
	case tagLabelDefaultCharset, tagLabelColumnCharset:
		return readCollations(t.columnsOf(logEnum, logSet), value, tag == tagLabelDefaultCharset)
	case tagNames:
		return t.readNames(value)
	case tagSetLabels:
		return readLabels(t.columnsOf(logSet), value)
	case tagEnumLabels:
		return readLabels(t.columnsOf(logEnum), value)
	case tagShapes:
		return readShapes(t.columnsOf(logGeometry), value)
	case tagKey, tagKeyWithPrefixes:
		return t.readKey(value, tag == tagKeyWithPrefixes)
	}
	return true
}

func (t *loggedTable) columnsOf(types ...logType) []*loggedColumn {
	var columns []*loggedColumn
	for i := range t.columns {
		if slices.Contains(types, t.columns[i].log) {
			columns = append(columns, &t.columns[i])
		}
	}
	return columns
}

// readSignedness reads a bitmap that, unlike the binlog's others, starts at each byte's high bit.
func readSignedness(columns []*loggedColumn, bitmap []byte) bool {
	if len(bitmap) != bitmapSize(len(columns)) {
		return false
	}
	for i, c := range columns {
		c.unsigned = c.log != logYear && bitmap[i/8]&(0x80>>(i%8)) != 0
	}
	return true
}

// readCollations reads either a collation for each column, or a default and then pairs of a column
// and its collation.
func readCollations(columns []*loggedColumn, value []byte, withDefault bool) bool {
	ids, ok := packedList(value)
	if ok && withDefault {
		ids, ok = expandDefault(ids, len(columns))
	}
	if !ok || len(ids) != len(columns) {
		return false
	}
	for i, c := range columns {
		c.collation = ids[i]
	}
	return true
}

func expandDefault(list []int, count int) ([]int, bool) {
	if len(list)%2 != 1 {
		return nil, false
	}
	ids := slices.Repeat(list[:1], count)
	for pair := range slices.Chunk(list[1:], 2) {
		if pair[0] >= count {
			return nil, false
		}
		ids[pair[0]] = pair[1]
	}
	return ids, true
}

func (t *loggedTable) readNames(value []byte) bool {
	for i := range t.columns {
		name, rest, ok := cutPackedBytes(value)
		if !ok || len(name) == 0 {
			return false
		}
		t.columns[i].name, value = string(name), rest
	}
	return len(value) == 0
}

// readLabels reads, for each column, a count and that many labels.
func readLabels(columns []*loggedColumn, value []byte) bool {
	for _, c := range columns {
		count, rest, ok := cutPacked(value)
		if !ok || count == 0 || count > uint64(len(rest)) {
			return false
		}
		c.labels = make([][]byte, count)
		for i := range c.labels {
			if c.labels[i], rest, ok = cutPackedBytes(rest); !ok {
				return false
			}
		}
		value = rest
	}
	return len(value) == 0
}

// shapes holds the spatial types in the order of their numbers.
var shapes = [...]string{"geometry", "point", "linestring", "polygon", "multipoint", "multilinestring", "multipolygon", "geomcollection"}

func readShapes(columns []*loggedColumn, value []byte) bool {
	numbers, ok := packedList(value)
	if !ok || len(numbers) != len(columns) {
		return false
	}
	for i, c := range columns {
		if numbers[i] < len(shapes) {
			c.shape = shapes[numbers[i]]
		}
	}
	return true
}

func (t *loggedTable) readKey(value []byte, withPrefixes bool) bool {
	list, ok := packedList(value)
	t.key = nil
	for i, n := range list {
		if !withPrefixes || i%2 == 0 {
			t.key, ok = append(t.key, n), ok && n < len(t.columns)
		}
	}
	return ok
}

// packedList reads numbers of columns, collations and the like, which are all small.
func packedList(value []byte) ([]int, bool) {
	var list []int
	for len(value) > 0 {
		n, rest, ok := cutPacked(value)
		if !ok || n >= 1<<31 {
			return nil, false
		}
		list, value = append(list, int(n)), rest
	}
	return list, true
}
