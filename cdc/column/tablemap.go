package column

import (
	"errors"
	"fmt"
)

// TableMap is what a table map event tells of a table's columns.
type TableMap struct {
	// Types is go-mysql's TableMapEvent.ColumnType.
	Types []byte
	// Meta is go-mysql's TableMapEvent.ColumnMeta. MariaDB's compressed types, 140 and 141, which go-mysql
	// misreads, have the metadata of a BLOB and of a VARCHAR.
	Meta []uint16
	// Nullable is go-mysql's TableMapEvent.NullBitmap.
	Nullable []byte
	// Optional is the rest of the event, undecoded and without its checksum. It may be empty.
	Optional []byte
	// MariaDB is true if MariaDB wrote the event. The same bytes can mean something else from MySQL.
	MariaDB bool
}

var errTableMap = errors.New("the table map is damaged")

// loggedTable is a decoded TableMap.
type loggedTable struct {
	columns []loggedColumn
	// key is the primary key, or else a unique key that stands in for one.
	key      []int
	hasSigns bool
	mariaDB  bool
}

// loggedColumn is one column of a table map. What the map does not tell is zero.
type loggedColumn struct {
	storage
	nullable, unsigned bool
	name, shape        string
	collation          int
	labels             [][]byte // in the column's character set
}

func (m TableMap) decode() (*loggedTable, error) {
	if len(m.Meta) != len(m.Types) || len(m.Nullable) < bitmapSize(len(m.Types)) {
		return nil, errTableMap
	}
	t := &loggedTable{columns: make([]loggedColumn, len(m.Types)), mariaDB: m.MariaDB}
	for i := range t.columns {
		s, ok := newStorage(logType(m.Types[i]), m.Meta[i])
		if !ok {
			return nil, fmt.Errorf("the binlog stores column %d as type %d with metadata %d, whose size is unknown; "+
				"rebuild the table with ALTER TABLE ... FORCE", i+1, m.Types[i], m.Meta[i])
		}
		t.columns[i] = loggedColumn{storage: s, nullable: bitIsSet(m.Nullable, i)}
	}
	if !t.readOptional(m.Optional) {
		return nil, errTableMap
	}
	return t, nil
}
