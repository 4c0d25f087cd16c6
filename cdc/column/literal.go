package column

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

var (
	errTooLong = errors.New("the value is longer than the column")
	errPadded  = errors.New("the value ends in a space, which CHAR does not keep")
)

// Literal returns the SQL constant for a value's text form, in the column's own type, character set
// and collation. Comparing the column with it is exact and can use an index, assigning it stores that
// value, and two such constants compare as the column would compare them. It is safe under every SQL
// mode, whatever text holds.
//
// It takes integer, DECIMAL, BIT, text, ENUM, binary, UUID, INET4, INET6, DATE and DATETIME columns, and
// fails for text that the column could not hold as it is. An ENUM is given by label, never by number;
// under a case-insensitive collation, an ASCII label may be in either case. A character that the column's
// character set can store in two ways, as cp932 can some kanji, is refused: no one constant equals both.
// So is a date outside the calendar, such as 2026-02-30 or 2026-00-00, except the zero date.
func (c *Column) Literal(text string) (string, error) {
	if err := c.Check(); err != nil {
		return "", err
	}
	literal, err := c.literal(text)
	if err != nil {
		return "", c.errorf("%w", err)
	}
	return literal, nil
}

func (c *Column) literal(text string) (string, error) {
	switch t := dataTypes[c.Type]; {
	case t.kind == KindInteger:
		return integerLiteral(text, 8*t.width, c.Unsigned)
	case t.kind == KindBit:
		return integerLiteral(text, c.Length, true)
	case t.kind == KindDecimal:
		return c.decimalLiteral(text)
	case t.kind == KindText:
		return c.textLiteral(text, t)
	case t.kind == KindEnum:
		return c.enumLiteral(text)
	case t.kind == KindBinary && t.log != logGeometry && t.log != logVector:
		return c.binaryLiteral(text, t)
	case t.kind == KindUUID:
		return uuidLiteral(text)
	case t.kind == KindAddress:
		return c.addressLiteral(text, t.width)
	case t.kind == KindDate, t.kind == KindDateTime:
		return c.momentLiteral(text, t.kind)
	}
	return "", fmt.Errorf("a %s value cannot be compared or written; use an integer, decimal, text, enum, binary, date or datetime column", c.Type)
}

func integerLiteral(text string, bits int, unsigned bool) (string, error) {
	if unsigned {
		n, err := strconv.ParseUint(text, 10, bits)
		if err != nil {
			return "", fmt.Errorf("the value is not a whole number from 0 to %d", uint64(1)<<bits-1)
		}
		return strconv.FormatUint(n, 10), nil
	}
	n, err := strconv.ParseInt(text, 10, bits)
	if err != nil {
		least := int64(-1) << (bits - 1)
		return "", fmt.Errorf("the value is not a whole number from %d to %d", least, ^least)
	}
	return strconv.FormatInt(n, 10), nil
}

func (c *Column) decimalLiteral(text string) (string, error) {
	n, ok := parseNumeral([]byte(text))
	n.fraction = bytes.TrimRight(n.fraction, "0")
	if !ok || len(n.whole) > c.Length-c.Scale || len(n.fraction) > c.Scale || n.negative && c.Unsigned {
		return "", fmt.Errorf("the value is not a number that fits DECIMAL(%d,%d)%s", c.Length, c.Scale, choose(c.Unsigned, " UNSIGNED", ""))
	}
	return string(n.append(nil)) + choose(len(n.fraction) == 0 && c.Scale > 0, ".", "") + strings.Repeat("0", c.Scale-len(n.fraction)), nil
}

func (c *Column) textLiteral(text string, t dataType) (string, error) {
	encoded, err := c.encode(text)
	if err != nil {
		return "", err
	}
	if err := c.keeps(t, text, len(encoded)); err != nil {
		return "", err
	}
	return c.stringLiteral(encoded), nil
}

// keeps takes text with its size in the column's character set.
func (c *Column) keeps(t dataType, text string, size int) error {
	if t.log == logString && strings.HasSuffix(text, " ") {
		return errPadded
	}
	if !c.holds(t, utf8.RuneCountInString(text), size) {
		return errTooLong
	}
	return nil
}

// Holds returns an error if a text or binary column would cut or replace any of a value's
// text form, as it does without an error when the SQL mode is not strict.
func (c *Column) Holds(text string) error {
	if err := c.Check(); err != nil {
		return err
	}
	t, size := dataTypes[c.Type], len(text)
	if t.kind == KindBinary {
		if t.log != logGeometry && t.log != logVector && !c.holds(t, size/2, size/2) {
			return c.errorf("%w", errTooLong)
		}
		return nil
	}
	to := charsets[c.Charset]
	if unicode, is := to.(*utf8Charset); !is || unicode.last < utf8.MaxRune && !isASCII(text) {
		size = 0
		room := make([]byte, utf8.UTFMax)
		for _, r := range text {
			encoded, ok := to.encode(room[:0], r)
			if legacy, is := to.(*legacyCharset); !ok && (!is || legacy.codes[r] != ambiguous) {
				return c.errorf("the value has a character for which %s has no code; convert the column to utf8mb4", c.Charset)
			}
			size += min(len(encoded), to.widest())
		}
	}
	if err := c.keeps(t, text, size); err != nil {
		return c.errorf("%w", err)
	}
	return nil
}

// holds reports whether a string of so many characters and bytes fits the column.
func (c *Column) holds(t dataType, characters, size int) bool {
	if t.log == logBlob {
		return uint64(size) < 1<<(8*t.width)
	}
	return characters <= c.Length
}

func (c *Column) enumLiteral(text string) (string, error) {
	i := slices.Index(c.Labels, text)
	if i < 0 && strings.HasSuffix(c.Collation, "_ci") && isASCII(text) {
		i = slices.IndexFunc(c.Labels, func(label string) bool { return isASCII(label) && strings.EqualFold(label, text) })
	}
	if i < 0 {
		return "", fmt.Errorf("the value is none of the labels %q", c.Labels)
	}
	encoded, err := c.encode(c.Labels[i])
	if err != nil {
		return "", err
	}
	return c.stringLiteral(encoded), nil
}

func isASCII(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return r >= utf8.RuneSelf })
}

func (c *Column) encode(text string) ([]byte, error) {
	if !utf8.ValidString(text) {
		return nil, errors.New("the value is not valid UTF-8")
	}
	to := charsets[c.Charset]
	encoded := make([]byte, 0, len(text))
	for _, r := range text {
		var ok bool
		if encoded, ok = to.encode(encoded, r); !ok {
			return nil, fmt.Errorf("the value has a character for which %s has no code, or more than one; convert the column to utf8mb4", c.Charset)
		}
	}
	return encoded, nil
}

// stringLiteral uses hex, which no SQL mode or connection character set reads differently. Check has
// found the character set's name among the known ones.
func (c *Column) stringLiteral(encoded []byte) string {
	return "_" + c.Charset + " X'" + hex.EncodeToString(encoded) + "' COLLATE " + QuoteName(c.Collation)
}

func (c *Column) binaryLiteral(text string, t dataType) (string, error) {
	value, err := hex.DecodeString(text)
	switch {
	case err != nil:
		return "", errors.New("the value is not pairs of hex digits")
	case t.log == logString && len(value) != c.Length:
		return "", fmt.Errorf("the value is not %d hex digits long", 2*c.Length)
	case !c.holds(t, len(value), len(value)):
		return "", errTooLong
	}
	return "_binary X'" + hex.EncodeToString(value) + "'", nil
}

func (c *Column) momentLiteral(text string, kind Kind) (string, error) {
	m, _, ok := parseMoment([]byte(text), kind)
	printed, err := appendMoment(nil, m, kind, c.Scale)
	if !ok || err != nil {
		return "", fmt.Errorf("the value is not a date of the form %s", choose(kind == KindDate, "YYYY-MM-DD",
			fmt.Sprintf("YYYY-MM-DD hh:mm:ss, with at most %d fractional digits", c.Scale)))
	}
	// Under the default SQL mode the zero date can be written only as a number. Other dates outside the
	// calendar have no constant that compares exactly.
	switch {
	case m.isRealDate():
		return choose(kind == KindDate, "DATE '", "TIMESTAMP '") + string(printed) + "'", nil
	case m == moment{}:
		return "0", nil
	}
	return "", errors.New("the value is not a date in the calendar; correct the row")
}

func (m *moment) isRealDate() bool {
	// MySQL does not count year 0 as a leap year.
	_, month, day := time.Date(int(max(m.year, 1)), time.Month(m.month), int(m.day), 0, 0, 0, 0, time.UTC).Date()
	return uint64(month) == m.month && uint64(day) == m.day
}
