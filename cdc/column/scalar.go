package column

import (
	"bytes"
	"iter"
	"math"
	"strconv"
	"strings"
)

// ScalarType is what JSON_TYPE says of a value in a document that is neither an object nor an array. Each is a letter.
type ScalarType byte

// The types of scalar.
const (
	ScalarNull      ScalarType = 'n'
	ScalarBoolean   ScalarType = 'b'
	ScalarInteger   ScalarType = 'i'
	ScalarUnsigned  ScalarType = 'u'
	ScalarDouble    ScalarType = 'f'
	ScalarDecimal   ScalarType = 'd'
	ScalarString    ScalarType = 's'
	ScalarDate      ScalarType = 'D'
	ScalarTime      ScalarType = 'T'
	ScalarDateTime  ScalarType = 'M'
	ScalarTimestamp ScalarType = 'S'
	// ScalarOpaque is a BLOB, a BIT or any other SQL value, whose text names its type: "base64:type15:yv4=".
	ScalarOpaque ScalarType = 'o'
)

var scalarTypes = map[string]ScalarType{
	"NULL": ScalarNull, "BOOLEAN": ScalarBoolean, "INTEGER": ScalarInteger, "UNSIGNED INTEGER": ScalarUnsigned,
	"DOUBLE": ScalarDouble, "DECIMAL": ScalarDecimal, "STRING": ScalarString,
	"DATE": ScalarDate, "TIME": ScalarTime, "DATETIME": ScalarDateTime, "TIMESTAMP": ScalarTimestamp,
	"BLOB": ScalarOpaque, "BIT": ScalarOpaque, "OPAQUE": ScalarOpaque,
}

// ScalarTypeNamed reads a result of JSON_TYPE. It returns false unless that is a scalar's.
func ScalarTypeNamed(name string) (ScalarType, bool) {
	is, found := scalarTypes[name]
	return is, found
}

// ImpliedType returns the type that a scalar's JSON stands for if nothing else is said. That is the one
// that MySQL's parser gives it, except that a number is a DECIMAL if no other type would keep its digits.
func ImpliedType(scalar string) ScalarType {
	switch {
	case strings.HasPrefix(scalar, `"`):
		return ScalarString
	case scalar == "null":
		return ScalarNull
	case scalar == "true", scalar == "false":
		return ScalarBoolean
	case strings.ContainsAny(scalar, "eE"):
		return ScalarDouble
	case strings.Contains(scalar, "."):
		var room [32]byte
		f, _ := strconv.ParseFloat(scalar, 64)
		if printed, _ := appendDouble(room[:0], f); string(ScalarDouble.complete(printed, 0)) == scalar {
			return ScalarDouble
		}
		return ScalarDecimal
	}
	if n, err := strconv.ParseInt(scalar, 10, 64); err == nil && n <= math.MaxUint32 {
		return ScalarInteger
	}
	if _, err := strconv.ParseUint(scalar, 10, 64); err == nil {
		return ScalarUnsigned
	}
	return ScalarDecimal
}

// complete gives a whole double, which is dst[start:], the ".0" that MySQL 8 prints.
func (t ScalarType) complete(dst []byte, start int) []byte {
	if t == ScalarDouble && !bytes.ContainsAny(dst[start:], ".e") {
		return append(dst, ".0"...)
	}
	return dst
}

// tokens yields all of a printed document in parts, and whether each is a scalar. A member's name is none.
func tokens(text []byte) iter.Seq2[[]byte, bool] {
	const punctuation = "{}[],: "
	return func(yield func([]byte, bool) bool) {
		for len(text) > 0 {
			end, isScalar := 1, true
			switch {
			case text[0] == '"':
				for end < len(text) && text[end] != '"' {
					if text[end] == '\\' {
						end++
					}
					end++
				}
				end = min(end+1, len(text))
				isScalar = end == len(text) || text[end] != ':'
			case strings.IndexByte(punctuation, text[0]) >= 0:
				isScalar = false
			default:
				for end < len(text) && strings.IndexByte(punctuation, text[end]) < 0 {
					end++
				}
			}
			if !yield(text[:end], isScalar) {
				return
			}
			text = text[end:]
		}
	}
}
