package target

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/binlane/binlane/cdc/column"
)

// misreads reports whether a column would take another's values for something else: bytes for their hex digits, or "007" for 7.
func misreads(from, to *column.Column) bool {
	numbers := []column.Kind{column.KindInteger, column.KindDecimal, column.KindFloat, column.KindBit, column.KindYear}
	return (from.Kind() == column.KindBinary) != (to.Kind() == column.KindBinary) || from.Charset != "" && slices.Contains(numbers, to.Kind())
}

// lacks says why a column cannot hold every value of another, or returns "".
func lacks(from, to *column.Column) string {
	switch kind := to.Kind(); {
	case from.Nullable && !to.Nullable:
		return "is NOT NULL"
	case kind == column.KindText:
		return lacksText(from, to)
	case !holdsKind(from, to):
		return fmt.Sprintf("is a %s, and that a %s", to.Type, from.Type)
	case kind == column.KindEnum, kind == column.KindSet:
		if i := slices.IndexFunc(from.Labels, func(label string) bool { return !slices.Contains(to.Labels, label) }); i >= 0 {
			return fmt.Sprintf("lacks the label %q", from.Labels[i])
		}
	case to.Scale < from.Scale:
		return "has fewer fractional digits"
	case kind == column.KindBinary && to.Type == "binary" && (from.Type != "binary" || from.Length != to.Length):
		return "has another fixed length"
	case kind == column.KindBinary && capacity(to) < capacity(from):
		return "is shorter"
	case greatest(to) < greatest(from), to.Unsigned && !from.Unsigned && from.Kind() != column.KindBit && from.Kind() != column.KindYear:
		return "has a smaller range"
	}
	return ""
}

func holdsKind(from, to *column.Column) bool {
	switch kind := from.Kind(); to.Kind() {
	case column.KindInteger, column.KindDecimal:
		return kind == to.Kind() || kind == column.KindInteger || kind == column.KindBit || kind == column.KindYear
	case column.KindFloat:
		return kind == column.KindFloat && (to.Type == "double" || from.Type == "float")
	case column.KindDateTime:
		return kind == column.KindDateTime || kind == column.KindDate || kind == column.KindTimestamp
	case column.KindJSON: // MariaDB's is a LONGTEXT
		return kind == column.KindJSON || from.Type == "longtext"
	case column.KindBinary:
		return isBytes(to) || isBytes(from) == isBytes(to) && (to.Type == "geometry" || spatial(from) == spatial(to))
	case column.KindAddress:
		return from.Type == to.Type
	default:
		return kind == to.Kind()
	}
}

func isBytes(c *column.Column) bool {
	return strings.HasSuffix(c.Type, "binary") || strings.HasSuffix(c.Type, "blob")
}

// spatial is the same for both names of one type.
func spatial(c *column.Column) string { return strings.Replace(c.Type, "geometry", "geom", 1) }

var integerBits = map[string]int{"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32, "bigint": 64}

// greatest is just past the range of an exact number, and 0 for any other type.
func greatest(c *column.Column) float64 {
	switch c.Kind() {
	case column.KindInteger:
		if c.Unsigned {
			return math.Exp2(float64(integerBits[c.Type]))
		}
		return math.Exp2(float64(integerBits[c.Type] - 1))
	case column.KindDecimal:
		return math.Pow10(c.Length - c.Scale)
	case column.KindBit:
		return math.Exp2(float64(c.Length))
	case column.KindYear:
		return 2156
	default:
		return 0
	}
}

// capacity is the length of a string's longest value, or for other types of its text. No row of a feed fills a MEDIUMTEXT.
func capacity(c *column.Column) int {
	const longestMoment, longestNumber = len("2026-03-01T15:30:00.123456Z"), len("-0.0000012345678901234567")
	switch kind := c.Kind(); {
	case kind == column.KindEnum:
		return utf8.RuneCountInString(slices.MaxFunc(c.Labels, func(x, y string) int { return utf8.RuneCountInString(x) - utf8.RuneCountInString(y) }))
	case kind == column.KindSet:
		return utf8.RuneCountInString(strings.Join(c.Labels, ","))
	case kind == column.KindUUID:
		return len("123e4567-e89b-12d3-a456-426614174000")
	case kind == column.KindAddress:
		return len("ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff")
	case greatest(c) > 0:
		return len("-") + int(math.Ceil(math.Log10(greatest(c)))) + min(c.Scale, 1) + c.Scale
	case kind == column.KindFloat:
		return longestNumber
	case kind != column.KindText && kind != column.KindBinary && kind != column.KindJSON:
		return longestMoment
	case strings.HasSuffix(c.Type, "char"), strings.HasSuffix(c.Type, "binary"):
		return c.Length
	case strings.HasPrefix(c.Type, "tiny"):
		return 1<<8 - 1
	case c.Type == "text", c.Type == "blob":
		return 1<<16 - 1
	}
	return 1<<24 - 1
}

func lacksText(from, to *column.Column) string {
	needed := repertoire(from.Charset)
	if from.Kind() == column.KindJSON {
		needed = allPlanes
	}
	switch {
	case capacity(to) < capacity(from):
		return "is shorter"
	case to.Type == "char" && from.Kind() == column.KindText && from.Type != "char":
		return "is a CHAR, which keeps no spaces at the end"
	case from.Charset != to.Charset && needed > onlyASCII && repertoire(to.Charset) < max(needed, basicPlane):
		return "has the character set " + to.Charset
	}
	return ""
}

// The characters that a character set has, by how many they are.
const (
	onlyASCII = iota
	someScripts
	basicPlane
	allPlanes
)

func repertoire(charset string) int {
	switch charset {
	case "", "ascii":
		return onlyASCII
	case "utf8", "utf8mb3", "ucs2":
		return basicPlane
	case "utf8mb4", "utf16", "utf16le", "utf32", "gb18030":
		return allPlanes
	}
	return someScripts
}
