package column

import (
	"bytes"
	"encoding/base64"
	"math"
	"strconv"
	"unicode/utf8"
)

// The types of value in MySQL's binary JSON.
const (
	jsonSmallObject = 0x00
	jsonLargeObject = 0x01
	jsonSmallArray  = 0x02
	jsonLargeArray  = 0x03
	jsonLiteral     = 0x04
	jsonInt16       = 0x05
	jsonUint16      = 0x06
	jsonInt32       = 0x07
	jsonUint32      = 0x08
	jsonInt64       = 0x09
	jsonUint64      = 0x0A
	jsonDouble      = 0x0B
	jsonString      = 0x0C
	jsonOpaque      = 0x0F
)

// maxDepth is how deeply MySQL lets containers nest.
const maxDepth = 100

// scalarSizes gives the size of each type that has a fixed one.
var scalarSizes = [256]int{
	jsonLiteral: 1, jsonInt16: 2, jsonUint16: 2, jsonInt32: 4, jsonUint32: 4, jsonInt64: 8, jsonUint64: 8, jsonDouble: 8,
}

var jsonLiterals = [...]string{"null", "true", "false"}

// documentPrinter prints binary JSON as the server does, so that a query's text needs little rewriting.
type documentPrinter struct {
	// unread is the number of bytes not yet accounted for. Offsets in a damaged document can share
	// their targets, and its text could otherwise grow exponentially.
	unread int
	// exact keeps the ".0" of a whole number and the bytes of a string that is not UTF-8, and fills types.
	exact bool
	types []byte
}

func (p *documentPrinter) print(dst, src []byte) ([]byte, error) {
	if len(src) == 0 {
		// A NOT NULL column that was given no value holds nothing, which the server reads as null.
		src = []byte{jsonLiteral, 0}
	}
	p.unread = len(src)
	dst, ok := p.value(dst, src[0], src[1:], 0)
	if !ok {
		return dst, errMalformed
	}
	return dst, nil
}

func (p *documentPrinter) spend(n int) bool {
	p.unread -= n
	return p.unread >= 0
}

// value appends the value at the start of src.
func (p *documentPrinter) value(dst []byte, valueType byte, src []byte, depth int) ([]byte, bool) {
	switch valueType {
	case jsonSmallObject, jsonSmallArray:
		return p.container(dst, src, valueType == jsonSmallObject, 2, depth+1)
	case jsonLargeObject, jsonLargeArray:
		return p.container(dst, src, valueType == jsonLargeObject, 4, depth+1)
	}
	start := len(dst)
	dst, ok := p.scalar(dst, valueType, src)
	if !ok {
		return dst, false
	}
	if !p.exact {
		return trimZeroFraction(dst, start), true
	}
	is := storedType(valueType, src)
	p.types = append(p.types, byte(is))
	return is.complete(dst, start), true
}

// storedType takes a scalar that is known to be sound.
func storedType(valueType byte, src []byte) ScalarType {
	switch valueType {
	case jsonLiteral:
		return ImpliedType(jsonLiterals[src[0]])
	case jsonInt16, jsonInt32, jsonInt64:
		return ScalarInteger
	case jsonUint16, jsonUint32, jsonUint64:
		return ScalarUnsigned
	case jsonDouble:
		return ScalarDouble
	case jsonString:
		return ScalarString
	}
	switch logType(src[0]) {
	case logDecimal:
		return ScalarDecimal
	case logDate:
		return ScalarDate
	case logOldTime:
		return ScalarTime
	case logOldDateTime:
		return ScalarDateTime
	case logOldTimestamp:
		return ScalarTimestamp
	default:
		return ScalarOpaque
	}
}

func (p *documentPrinter) scalar(dst []byte, valueType byte, src []byte) ([]byte, bool) {
	switch valueType {
	case jsonString:
		text, ok := p.counted(src)
		if !ok {
			return dst, false
		}
		return p.string(dst, text)
	case jsonOpaque:
		if len(src) == 0 {
			return dst, false
		}
		data, ok := p.counted(src[1:])
		if !ok {
			return dst, false
		}
		return appendOpaque(dst, logType(src[0]), data)
	}
	size := scalarSizes[valueType]
	if size == 0 || len(src) < size {
		return dst, false
	}
	return appendScalar(dst, valueType, src[:size])
}

// counted returns the bytes after a length that is written seven bits at a time.
func (p *documentPrinter) counted(src []byte) ([]byte, bool) {
	var length uint64
	for i, b := range src[:min(len(src), 5)] {
		length |= uint64(b&0x7F) << (7 * i)
		if rest := src[i+1:]; b < 0x80 {
			if length > uint64(len(rest)) {
				break
			}
			return rest[:length], p.spend(int(length))
		}
	}
	return nil, false
}

// container appends an object or an array: a count, a size, an entry for each key, an entry for each
// value, and then what the entries point to. Counts and offsets are width bytes long.
func (p *documentPrinter) container(dst, src []byte, object bool, width, depth int) ([]byte, bool) {
	if depth > maxDepth || len(src) < 2*width {
		return dst, false
	}
	brackets, keyEntry, valueEntry := "[]", 0, 1+width
	if object {
		brackets, keyEntry = "{}", width+2
	}
	count, size := littleEndian(src[:width]), littleEndian(src[width:2*width])
	header := uint64(2*width) + count*uint64(keyEntry+valueEntry)
	if size > uint64(len(src)) || header > size || !p.spend(int(header)) {
		return dst, false
	}
	src = src[:size]
	keys := src[2*width:]
	values := keys[int(count)*keyEntry:]

	dst = append(dst, brackets[0])
	for i := range int(count) {
		if i > 0 {
			dst = append(dst, ", "...)
		}
		var ok bool
		if object {
			entry := keys[i*keyEntry:]
			offset, length := littleEndian(entry[:width]), littleEndian(entry[width:keyEntry])
			if offset < header || offset+length > size || !p.spend(int(length)) {
				return dst, false
			}
			if dst, ok = p.string(dst, src[offset:offset+length]); !ok {
				return dst, false
			}
			dst = append(dst, ": "...)
		}
		entry := values[i*valueEntry:]
		valueType, value := entry[0], entry[1:valueEntry]
		if inlined := scalarSizes[valueType]; inlined == 0 || inlined > width {
			offset := littleEndian(value)
			if offset < header || offset > size {
				return dst, false
			}
			value = src[offset:]
		}
		if dst, ok = p.value(dst, valueType, value, depth); !ok {
			return dst, false
		}
	}
	return append(dst, brackets[1]), true
}

func (p *documentPrinter) string(dst, text []byte) ([]byte, bool) {
	return escaped.close(append(escaped.quote(dst), text...), len(dst)+1), p.exact || utf8.Valid(text)
}

func appendScalar(dst []byte, valueType byte, src []byte) ([]byte, bool) {
	switch valueType {
	case jsonLiteral:
		if int(src[0]) >= len(jsonLiterals) {
			return dst, false
		}
		return append(dst, jsonLiterals[src[0]]...), true
	case jsonInt16, jsonInt32, jsonInt64:
		return strconv.AppendInt(dst, signed(src), 10), true
	case jsonDouble:
		return appendDouble(dst, math.Float64frombits(littleEndian(src)))
	default:
		return strconv.AppendUint(dst, littleEndian(src), 10), true
	}
}

// appendDouble uses the server's notation: 1, 0.000000000000001, 1e-16, 1e15.
func appendDouble(dst []byte, f float64) ([]byte, bool) {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return dst, false
	}
	start := len(dst)
	magnitude, whole := math.Abs(f), f == math.Trunc(f)
	if f == 0 || 1e-15 <= magnitude && magnitude < 1e15 || magnitude > 1 && !whole {
		return strconv.AppendFloat(dst, f, 'f', -1, 64), true
	}
	dst = strconv.AppendFloat(dst, f, 'e', -1, 64)
	if plus := bytes.IndexByte(dst[start:], '+'); plus >= 0 {
		dst = append(dst[:start+plus], dst[start+plus+1:]...)
	}
	return dst, true
}

// trimZeroFraction drops ".0" from the end of dst[start:]. Servers differ in whether a whole double
// has it, and a query's text does not tell that from a decimal.
func trimZeroFraction(dst []byte, start int) []byte {
	return dst[:start+len(bytes.TrimSuffix(dst[start:], []byte(".0")))]
}

// appendOpaque appends an SQL value that JSON has no type for.
func appendOpaque(dst []byte, sqlType logType, data []byte) ([]byte, bool) {
	switch sqlType {
	case logDecimal:
		if len(data) < 2 {
			return dst, false
		}
		precision, scale, packed := int(data[0]), int(data[1]), data[2:]
		if !validDecimal(precision, scale) || len(packed) != decimalSize(precision, scale) {
			return dst, false
		}
		out, err := appendPackedDecimal(dst, packed, precision, scale)
		return out, err == nil
	case logDate:
		return appendOpaqueMoment(dst, data, KindDate)
	case logOldDateTime, logOldTimestamp:
		return appendOpaqueMoment(dst, data, KindDateTime)
	case logOldTime:
		return appendOpaqueMoment(dst, data, KindTime)
	default:
	}
	const bytesPerLine = 57
	dst = append(strconv.AppendUint(append(dst, `"base64:type`...), uint64(sqlType), 10), ':')
	for ; len(data) > bytesPerLine; data = data[bytesPerLine:] {
		dst = append(base64.StdEncoding.AppendEncode(dst, data[:bytesPerLine]), `\n`...)
	}
	return append(base64.StdEncoding.AppendEncode(dst, data), '"'), true
}

// appendOpaqueMoment reads a signed little-endian number whose low 24 bits are microseconds.
func appendOpaqueMoment(dst, data []byte, kind Kind) ([]byte, bool) {
	if len(data) != 8 {
		return dst, false
	}
	n := signed(data)
	magnitude := uint64(max(n, -n))
	unpack := unpackDateTime
	if kind == KindTime {
		unpack = unpackTime
	}
	dst, err := appendMoment(append(dst, '"'), unpack(n < 0, magnitude>>24, magnitude&(1<<24-1)), kind, maxScale)
	return append(dst, '"'), err == nil
}
