package column

import (
	"bytes"
	"strconv"
)

// A packed DECIMAL is a run of big-endian groups of nine digits, with a shorter group at each end.
// Its first bit is inverted, and a negative number then has every bit inverted.
const groupDigits = 9

// groupSizes gives a group's size in bytes by its number of digits.
var groupSizes = [groupDigits + 1]int{0, 1, 1, 2, 2, 3, 3, 4, 4, 4}

func validDecimal(precision, scale int) bool { return precision > 0 && scale <= precision }

func decimalSize(precision, scale int) int {
	whole := precision - scale
	return (whole/groupDigits+scale/groupDigits)*groupSizes[groupDigits] + groupSizes[whole%groupDigits] + groupSizes[scale%groupDigits]
}

// decimalGroups reads the groups of a packed DECIMAL in turn.
type decimalGroups struct {
	rest     []byte
	negative bool
	started  bool
	nonzero  bool // a group so far was not zero
	overflow bool // a group so far had too many digits
}

func (g *decimalGroups) next(digits int) uint64 {
	size := groupSizes[digits]
	n := bigEndian(g.rest[:size])
	if !g.started {
		n ^= 1 << (8*size - 1)
	}
	if g.negative {
		n ^= 1<<(8*size) - 1
	}
	g.rest, g.started = g.rest[size:], true
	g.nonzero = g.nonzero || n != 0
	g.overflow = g.overflow || n >= powersOfTen[digits]
	return n
}

// appendPackedDecimal appends src, which must be decimalSize(precision, scale) bytes long.
func appendPackedDecimal(dst, src []byte, precision, scale int) ([]byte, error) {
	groups := decimalGroups{rest: src, negative: src[0]&0x80 == 0}
	start := len(dst)
	if groups.negative {
		dst = append(dst, '-')
	}
	for left := precision - scale; left > 0; {
		digits := (left-1)%groupDigits + 1
		left -= digits
		if groups.nonzero {
			dst = appendDigits(dst, groups.next(digits), digits)
		} else if n := groups.next(digits); n != 0 {
			dst = strconv.AppendUint(dst, n, 10)
		}
	}
	if !groups.nonzero {
		dst = append(dst, '0')
	}
	if scale > 0 {
		dst = append(dst, '.')
	}
	for left := scale; left > 0; left -= groupDigits {
		digits := min(left, groupDigits)
		dst = appendDigits(dst, groups.next(digits), digits)
	}
	if groups.overflow {
		return dst, errMalformed
	}
	if groups.negative && !groups.nonzero {
		dst = append(dst[:start], dst[start+1:]...)
	}
	return dst, nil
}

// numeral is an exact number in digits.
type numeral struct {
	negative bool   // never of zero
	whole    []byte // without leading zeros, so it may be empty
	fraction []byte
}

// parseNumeral accepts a minus sign, digits, and a point with more digits, of which only the first
// digits are required.
func parseNumeral(text []byte) (numeral, bool) {
	text, negative := bytes.CutPrefix(text, []byte("-"))
	whole, fraction, point := bytes.Cut(text, []byte("."))
	if len(whole) == 0 || point && len(fraction) == 0 || !allDigits(whole) || !allDigits(fraction) {
		return numeral{}, false
	}
	whole = bytes.TrimLeft(whole, "0")
	zero := len(whole) == 0 && len(bytes.TrimLeft(fraction, "0")) == 0
	return numeral{negative: negative && !zero, whole: whole, fraction: fraction}, true
}

func (n numeral) append(dst []byte) []byte {
	if n.negative {
		dst = append(dst, '-')
	}
	if len(n.whole) == 0 {
		dst = append(dst, '0')
	}
	dst = append(dst, n.whole...)
	if len(n.fraction) > 0 {
		dst = append(append(dst, '.'), n.fraction...)
	}
	return dst
}
