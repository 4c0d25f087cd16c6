package column

import (
	"fmt"
	"math"
	"strings"
)

// storage is how a table map says that a column is stored. It is enough to step over a value.
type storage struct {
	log logType
	// A value is either size bytes, or a length of prefix bytes and then up to limit bytes.
	size, prefix int
	limit        uint32
	// length and scale are those of a DECIMAL, a BIT or a temporal type.
	length, scale int
	// compressed is true if a header comes before each value, which limit does not count.
	compressed bool
}

var fixedSizes = map[logType]int{
	logTiny: 1, logShort: 2, logInt24: 3, logLong: 4, logLongLong: 8, logFloat: 4, logDouble: 8,
	logYear: 1, logDate: 3, logOldTimestamp: 4, logOldDateTime: 8, logOldTime: 3,
	logTimestamp: 4, logDateTime: 5, logTime: 3,
}

// newStorage interprets a column's type and metadata. It fails if they give no size.
func newStorage(t logType, meta uint16) (storage, bool) {
	high, low := int(meta>>8), int(meta&0xFF)
	switch t {
	case logTimestamp, logDateTime, logTime:
		return storage{log: t, size: fixedSizes[t] + fractionSize(low), scale: low}, meta <= maxScale
	case logDecimal:
		if !validDecimal(high, low) {
			return storage{}, false
		}
		return storage{log: t, size: decimalSize(high, low), length: high, scale: low}, true
	case logBit:
		bits := 8*high + low
		return storage{log: t, size: bitmapSize(bits), length: bits}, 1 <= bits && bits <= 64
	case logBlob, logGeometry, logJSON, logVector:
		return storage{log: t, prefix: low, limit: math.MaxUint32}, 1 <= meta && meta <= 4
	case logVarchar:
		return stringStorage(t, uint32(meta)), true
	case logCompressedBlob:
		s, ok := newStorage(logBlob, meta)
		s.compressed = true
		return s, ok
	case logCompressedVarchar:
		s := stringStorage(logVarchar, uint32(meta))
		s.compressed, s.limit = true, s.limit-1
		return s, meta > 0
	case logString:
		// The high byte is the real type, with bits 8 and 9 of a CHAR's size folded into it.
		if actual := logType(high); actual == logEnum || actual == logSet {
			return storage{log: actual, size: low}, 1 <= low && low <= 8
		}
		return stringStorage(t, uint32(low|(^high&0x30)<<4)), logType(high|0x30) == logString
	default:
		return storage{log: t, size: fixedSizes[t]}, fixedSizes[t] > 0
	}
}

func stringStorage(t logType, limit uint32) storage {
	if limit > math.MaxUint8 {
		return storage{log: t, prefix: 2, limit: limit}
	}
	return storage{log: t, prefix: 1, limit: limit}
}

func (s *storage) storedLimit() uint64 {
	if s.compressed {
		return uint64(s.limit) + 1
	}
	return uint64(s.limit)
}

// storage returns what a table map should say of the column, as far as describe shows it.
func (c *Column) storage() storage {
	t := dataTypes[c.Type]
	s := storage{log: t.log, prefix: t.width, limit: uint32(c.Bytes), length: c.Length, scale: c.Scale}
	switch {
	case t.kind == KindUUID, t.kind == KindAddress:
		s.limit = uint32(t.width)
	case t.kind == KindEnum && len(c.Labels) <= math.MaxUint8:
		s.size = 1
	case t.kind == KindEnum:
		s.size = 2
	case t.kind == KindSet && len(c.Labels) <= 32:
		s.size = bitmapSize(len(c.Labels))
	case t.kind == KindSet:
		s.size = 8
	}
	return s
}

var logTypeNames = map[logType]string{
	logTiny: "TINYINT", logShort: "SMALLINT", logInt24: "MEDIUMINT", logLong: "INT", logLongLong: "BIGINT",
	logFloat: "FLOAT", logDouble: "DOUBLE", logYear: "YEAR", logDate: "DATE",
	logTimestamp: "TIMESTAMP", logDateTime: "DATETIME", logTime: "TIME",
	logString: "CHAR or BINARY", logVarchar: "VARCHAR or VARBINARY", logEnum: "ENUM", logSet: "SET",
	logJSON: "JSON", logGeometry: "a spatial type", logVector: "VECTOR",
}

// describe names the type with every parameter that a table map gives for it. A layout fits both an old
// temporal type and its successor, and a column whether it is compressed or not.
func (s storage) describe() string {
	name := logTypeNames[s.log.successor()]
	switch s.log.successor() {
	case logDecimal:
		return fmt.Sprintf("DECIMAL(%d,%d)", s.length, s.scale)
	case logBit:
		return fmt.Sprintf("BIT(%d)", s.length)
	case logTimestamp, logDateTime, logTime:
		return fmt.Sprintf("%s(%d)", name, s.scale)
	case logString, logVarchar:
		return fmt.Sprintf("%s of %d bytes", name, s.limit)
	case logEnum, logSet:
		return fmt.Sprintf("a %d-byte %s", s.size, name)
	case logBlob:
		return strings.ReplaceAll("*TEXT or *BLOB", "*", [...]string{1: "TINY", 3: "MEDIUM", 4: "LONG"}[s.prefix])
	default:
		return name
	}
}

func choose(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}
