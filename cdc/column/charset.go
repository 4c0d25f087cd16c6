package column

import (
	"encoding/binary"
	"unicode/utf16"
	"unicode/utf8"
)

// charset converts between one of MySQL's character sets and UTF-8. After a failure, what a
// method appended is meaningless.
type charset interface {
	// decode appends src as UTF-8. It fails on bytes that stand for no Unicode character.
	decode(dst, src []byte) ([]byte, bool)
	// encode appends the bytes that decode to r. It fails unless there is exactly one such sequence.
	encode(dst []byte, r rune) ([]byte, bool)
	// widest returns the most bytes in a character.
	widest() int
}

// AppendUTF8 appends text that is in one of the server's character sets, such as "euckr", as UTF-8.
// It fails if the character set is unknown, or the text has bytes that stand for no Unicode character
// in it. Text in "binary" must be UTF-8 already.
func AppendUTF8(dst, text []byte, charset string) ([]byte, bool) {
	if from := charsets[charset]; from != nil {
		if out, ok := from.decode(dst, text); ok {
			return out, true
		}
	}
	return dst, false
}

const lastOfBasicPlane = 0xFFFF

// utf8Charset is UTF-8 up to some character.
type utf8Charset struct{ last rune }

func (c *utf8Charset) decode(dst, src []byte) ([]byte, bool) {
	if c.last < utf8.MaxRune {
		for _, r := range string(src) {
			if r > c.last {
				return dst, false
			}
		}
	}
	return append(dst, src...), utf8.Valid(src)
}

func (c *utf8Charset) encode(dst []byte, r rune) ([]byte, bool) {
	return utf8.AppendRune(dst, r), r <= c.last
}

func (c *utf8Charset) widest() int { return utf8.RuneLen(c.last) }

// utf16Charset is UTF-16, or UCS-2 if it has no surrogate pairs.
type utf16Charset struct {
	order interface {
		binary.ByteOrder
		binary.AppendByteOrder
	}
	pairs bool
}

func (c *utf16Charset) decode(dst, src []byte) ([]byte, bool) {
	for ; len(src) >= 2; src = src[2:] {
		r := rune(c.order.Uint16(src))
		if utf16.IsSurrogate(r) {
			src = src[2:]
			if !c.pairs || len(src) < 2 {
				return dst, false
			}
			r = utf16.DecodeRune(r, rune(c.order.Uint16(src)))
			if r == utf8.RuneError {
				return dst, false
			}
		}
		dst = utf8.AppendRune(dst, r)
	}
	return dst, len(src) == 0
}

func (c *utf16Charset) encode(dst []byte, r rune) ([]byte, bool) {
	for _, unit := range utf16.AppendRune(nil, r) {
		dst = c.order.AppendUint16(dst, unit)
	}
	return dst, c.pairs || r <= lastOfBasicPlane
}

func (c *utf16Charset) widest() int {
	if c.pairs {
		return 4
	}
	return 2
}

// utf32Charset is big-endian UTF-32.
type utf32Charset struct{}

func (utf32Charset) decode(dst, src []byte) ([]byte, bool) {
	for ; len(src) >= 4; src = src[4:] {
		r := rune(binary.BigEndian.Uint32(src))
		if !utf8.ValidRune(r) {
			return dst, false
		}
		dst = utf8.AppendRune(dst, r)
	}
	return dst, len(src) == 0
}

func (utf32Charset) encode(dst []byte, r rune) ([]byte, bool) {
	return binary.BigEndian.AppendUint32(dst, uint32(r)), true
}

func (utf32Charset) widest() int { return 4 }
