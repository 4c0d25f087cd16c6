package column

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"sync"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
)

// A code is a character's bytes in a legacy character set, read as a big-endian number.
type code uint32

func (c code) append(dst []byte) []byte {
	for shift := max(bits.Len32(uint32(c))-1, 0) / 8 * 8; shift >= 0; shift -= 8 {
		dst = append(dst, byte(c>>shift))
	}
	return dst
}

const (
	// unmapped stands for the character of a code that has none.
	unmapped rune = -1
	// ambiguous stands for the code of a character that has several.
	ambiguous code = 1<<32 - 1
	// tripleLead begins each three-byte code of EUC-JP.
	tripleLead = 0x8F
	// firstDouble is the lowest code of two bytes.
	firstDouble = 0x8000
)

// correction gives the codes from first to last consecutive characters, starting at to, or unmaps them
// all. It passes over numbers whose last byte cannot end a character.
type correction struct {
	first, last code
	to          rune
}

// spelled returns a character set of one byte that x/text does not know. It is Latin-1 below the code
// first, and has the given characters from there on, with U+FFFD for none.
func spelled(first code, characters string) *legacyCharset {
	c := &legacyCharset{base: charmap.ISO8859_1, width: 1}
	for _, r := range characters {
		if r == utf8.RuneError {
			r = unmapped
		}
		c.corrections = append(c.corrections, correction{first, first, r})
		first++
	}
	return c
}

// legacyCharset is a character set that x/text knows under the WHATWG's mapping, with corrections
// where MySQL's differs. Its tables are built at first use.
type legacyCharset struct {
	base encoding.Encoding
	// width is the most bytes in a character. Those of three are EUC-JP's, those of four GB 18030's.
	width int
	// trail is the lowest and the highest byte that can end a character of two or three bytes.
	trail       [2]byte
	corrections []correction

	decodeOnce     sync.Once
	single         [256]rune
	double, triple []rune // by the last two bytes, less firstDouble
	decoder        *encoding.Decoder

	encodeOnce sync.Once
	codes      map[rune]code
}

func (c *legacyCharset) widest() int { return c.width }

// eachCode calls visit for every well-formed code of up to three bytes, in order, with its table entry.
func (c *legacyCharset) eachCode(visit func(code, *rune)) {
	for i := range c.single {
		visit(code(i), &c.single[i])
	}
	for plane, table := range [][]rune{c.double, c.triple} {
		for i := range table {
			if last := byte(i); c.trail[0] <= last && last <= c.trail[1] && last != 0x7F {
				visit(code(plane*tripleLead<<16+firstDouble+i), &table[i])
			}
		}
	}
}

func (c *legacyCharset) buildTables() {
	c.decoder = c.base.NewDecoder()
	if c.width >= 2 {
		c.double = slices.Repeat([]rune{unmapped}, 1<<16-firstDouble)
	}
	if c.width == 3 {
		c.triple = slices.Clone(c.double)
	}
	corrections := slices.Clone(c.corrections)
	src, scratch := make([]byte, 0, 3), make([]byte, utf8.UTFMax)
	c.eachCode(func(at code, entry *rune) {
		for len(corrections) > 0 && corrections[0].last < at {
			corrections = corrections[1:]
		}
		if len(corrections) == 0 || at < corrections[0].first {
			*entry = c.baseRune(scratch, at.append(src))
			return
		}
		*entry = corrections[0].to
		if *entry != unmapped {
			corrections[0].to++
		}
	})
}

// baseRune returns the one character that x/text reads in src. The decoders in use keep no state, so
// it may be called concurrently.
func (c *legacyCharset) baseRune(scratch, src []byte) rune {
	n, _, err := c.decoder.Transform(scratch, src, true)
	r, size := utf8.DecodeRune(scratch[:n])
	if err != nil || size != n || r == utf8.RuneError {
		return unmapped
	}
	return r
}

func (c *legacyCharset) decode(dst, src []byte) ([]byte, bool) {
	c.decodeOnce.Do(c.buildTables)
	for len(src) > 0 {
		r, size := c.single[src[0]], 1
		switch {
		case r != unmapped:
		case c.width == 4 && len(src) >= 4 && isDigit(src[1]):
			dst = slices.Grow(dst, utf8.UTFMax)
			r, size = c.quadrupleRune(dst[len(dst):len(dst)+utf8.UTFMax], src[:4]), 4
		case c.width == 3 && len(src) >= 3 && src[0] == tripleLead && src[1] >= 0x80:
			r, size = c.triple[binary.BigEndian.Uint16(src[1:])-firstDouble], 3
		case c.width >= 2 && len(src) >= 2 && src[0] >= 0x80:
			r, size = c.double[binary.BigEndian.Uint16(src)-firstDouble], 2
		}
		if r == unmapped {
			return dst, false
		}
		dst, src = utf8.AppendRune(dst, r), src[size:]
	}
	return dst, true
}

// quadrupleRune reads a four-byte code. There are too many for a table, so their corrections each
// cover one code.
func (c *legacyCharset) quadrupleRune(scratch, src []byte) rune {
	at := code(binary.BigEndian.Uint32(src))
	for _, fix := range slices.Backward(c.corrections) {
		if fix.first == at {
			return fix.to
		}
		if fix.first < at {
			break
		}
	}
	return c.baseRune(scratch, src)
}

func (c *legacyCharset) buildCodes() {
	c.decodeOnce.Do(c.buildTables)
	c.codes = map[rune]code{}
	c.eachCode(func(at code, entry *rune) {
		if _, taken := c.codes[*entry]; taken {
			at = ambiguous
		}
		c.codes[*entry] = at
	})
	for _, fix := range c.corrections {
		if fix.first >= 1<<24 {
			c.codes[fix.to] = fix.first
		}
	}
}

func (c *legacyCharset) encode(dst []byte, r rune) ([]byte, bool) {
	c.encodeOnce.Do(c.buildCodes)
	if at, ok := c.codes[r]; ok || c.width < 4 {
		return at.append(dst), ok && at != ambiguous
	}
	encoded, err := c.base.NewEncoder().Bytes(utf8.AppendRune(nil, r))
	if err != nil {
		return dst, false
	}
	back, ok := c.decode(nil, encoded)
	return append(dst, encoded...), ok && string(back) == string(r)
}
