package column

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"strconv"
	"unicode/utf8"
)

// The ways in which one value can be unreadable.
var (
	errNull      = errors.New("the value is NULL")
	errAbsent    = errors.New("the row image lacks its value; the writer must use binlog_row_image=FULL and an empty binlog_row_value_options")
	errMalformed = errors.New("the value does not fit the column's type; the table may have changed since its layout was read")
	errCharacter = errors.New("the value holds bytes that stand for no Unicode character in the column's character set; correct the row")
	errOversized = errors.New("the value is too large for the server to send; raise max_allowed_packet")
)

// jsonStyle is how a value's text becomes its JSON.
type jsonStyle uint8

const (
	bare    jsonStyle = iota // as it is
	quoted                   // in quotes, and nothing in it can need an escape
	escaped                  // as any string
)

func (c *Column) jsonStyle() jsonStyle {
	switch t := dataTypes[c.Type]; {
	case t.kind.hasCharset():
		return escaped
	case t.kind == KindFloat, t.kind == KindYear, t.kind == KindJSON,
		t.kind == KindInteger && t.log != logLongLong, t.kind == KindBit && c.Length <= 32:
		return bare
	}
	return quoted
}

// quote appends what comes before the text, and after it.
func (s jsonStyle) quote(dst []byte) []byte {
	if s == bare {
		return dst
	}
	return append(dst, '"')
}

// close completes the JSON whose text is dst[start:].
func (s jsonStyle) close(dst []byte, start int) []byte {
	if s == escaped {
		dst = escapeFrom(dst, start)
	}
	return s.quote(dst)
}

// AppendString appends UTF-8 text as a JSON string, escaping only what JSON requires. This package's
// text is always valid; in other text, each invalid run of bytes becomes U+FFFD.
func AppendString(dst, text []byte) []byte {
	if isPlain(text) {
		return append(append(append(dst, '"'), text...), '"')
	}
	if !utf8.Valid(text) {
		text = bytes.ToValidUTF8(text, []byte(string(utf8.RuneError)))
	}
	start := len(dst) + 1
	return escaped.close(append(escaped.quote(dst), text...), start)
}

// isPlain reports whether text is ASCII that needs no escape in JSON. It tests eight bytes at a time.
func isPlain(text []byte) bool {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	if len(text) < 8 {
		for _, b := range text {
			if b < ' ' || b >= utf8.RuneSelf || b == '"' || b == '\\' {
				return false
			}
		}
		return true
	}
	var found uint64
	for at := 0; at < len(text) && found&highs == 0; at += 8 {
		// In ASCII, only a byte that is less than what is taken from it gets its high bit set.
		word := binary.LittleEndian.Uint64(text[min(at, len(text)-8):])
		found = word | (word - ones*' ') | ((word ^ ones*'"') - ones) | ((word ^ ones*'\\') - ones)
	}
	return found&highs == 0
}

// escapes holds the JSON escape of each byte that needs one, spelled as MySQL spells it.
var escapes = func() (table [256]string) {
	const hex = "0123456789abcdef"
	for b := range 0x20 {
		table[b] = `\u00` + string(hex[b>>4]) + string(hex[b&15])
	}
	table['"'], table['\\'] = `\"`, `\\`
	table['\b'], table['\f'], table['\n'], table['\r'], table['\t'] = `\b`, `\f`, `\n`, `\r`, `\t`
	return table
}()

// escapeFrom escapes dst[start:] for a JSON string. It works in place, from the end.
func escapeFrom(dst []byte, start int) []byte {
	if isPlain(dst[start:]) {
		return dst
	}
	growth := 0
	for _, b := range dst[start:] {
		if n := len(escapes[b]); n > 0 {
			growth += n - 1
		}
	}
	read, write := len(dst), len(dst)+growth
	dst = slices.Grow(dst, growth)[:write]
	for read < write {
		read--
		if escape := escapes[dst[read]]; escape != "" {
			write -= len(escape)
			copy(dst[write:], escape)
		} else {
			write--
			dst[write] = dst[read]
		}
	}
	return dst
}

// appendDecoded appends text that is in the character set from. CHAR loses its padding, which the
// binlog drops and PAD_CHAR_TO_FULL_LENGTH restores.
func appendDecoded(dst, src []byte, from charset, padded bool) ([]byte, error) {
	start := len(dst)
	dst, ok := from.decode(dst, src)
	if !ok {
		return dst, errCharacter
	}
	for padded && len(dst) > start && dst[len(dst)-1] == ' ' {
		dst = dst[:len(dst)-1]
	}
	return dst, nil
}

// appendFloat appends a float of the given size in bits, in the notation that JavaScript would choose.
func appendFloat(dst []byte, f float64, size int) ([]byte, error) {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return dst, errMalformed
	}
	if f == 0 {
		return append(dst, '0'), nil // MariaDB can store a negative zero, but not show it
	}
	least := 1e-6
	if size == 32 {
		least = float64(float32(least))
	}
	if magnitude := math.Abs(f); least <= magnitude && magnitude < 1e21 {
		return strconv.AppendFloat(dst, f, 'f', -1, size), nil
	}
	dst = strconv.AppendFloat(dst, f, 'e', -1, size)
	if n := len(dst); string(dst[n-4:n-1]) == "e-0" {
		dst = append(dst[:n-2], dst[n-1])
	}
	return dst, nil
}

// appendDigits appends the last width digits of n, with leading zeros.
func appendDigits(dst []byte, n uint64, width int) []byte {
	start := len(dst)
	dst = slices.Grow(dst, width)[:start+width]
	for i := len(dst) - 1; i >= start; i-- {
		dst[i] = byte('0' + n%10)
		n /= 10
	}
	return dst
}

var powersOfTen = [...]uint64{1, 10, 100, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

func allDigits(s []byte) bool {
	return !slices.ContainsFunc(s, func(b byte) bool { return !isDigit(b) })
}
