package column

import (
	"bytes"
	"time"
)

const (
	maxScale = 6
	// maxHours bounds a TIME on both sides of zero.
	maxHours = 838
)

// moment holds the fields of a DATE, DATETIME or TIME, which need not make a real date.
type moment struct {
	negative                    bool
	year, month, day            uint64
	hour, minute, second, micro uint64
}

func (m *moment) validDate() bool {
	return !m.negative && m.year <= 9999 && m.month <= 12 && m.day <= 31
}

func (m *moment) validClock(lastHour uint64, scale int) bool {
	return m.hour <= lastHour && m.minute < 60 && m.second < 60 && m.micro < 1e6 && m.micro%powersOfTen[maxScale-scale] == 0
}

// appendPair appends the last two digits of n.
func appendPair(dst []byte, n uint64) []byte { return append(dst, byte('0'+n/10%10), byte('0'+n%10)) }

func (m *moment) appendDate(dst []byte) ([]byte, error) {
	if !m.validDate() {
		return dst, errMalformed
	}
	dst = append(appendPair(appendPair(dst, m.year/100), m.year), '-')
	dst = append(appendPair(dst, m.month), '-')
	return appendPair(dst, m.day), nil
}

func (m *moment) appendTime(dst []byte, scale int) ([]byte, error) {
	if !m.validClock(maxHours, scale) {
		return dst, errMalformed
	}
	if m.negative {
		dst = append(dst, '-')
	}
	if m.hour >= 100 {
		dst = appendDigits(dst, m.hour/100, 1)
	}
	dst = append(appendPair(dst, m.hour), ':')
	dst = append(appendPair(dst, m.minute), ':')
	dst = appendPair(dst, m.second)
	if scale > 0 {
		dst = appendDigits(append(dst, '.'), m.micro/powersOfTen[maxScale-scale], scale)
	}
	return dst, nil
}

func (m *moment) appendDateTime(dst []byte, separator byte, scale int) ([]byte, error) {
	dst, err := m.appendDate(dst)
	if err != nil || m.hour > 23 {
		return dst, errMalformed
	}
	return m.appendTime(append(dst, separator), scale)
}

// appendTimestamp appends a time since the Unix epoch. MySQL stores the zero TIMESTAMP as the epoch.
func appendTimestamp(dst []byte, seconds uint32, micro uint64, scale int) ([]byte, error) {
	if seconds == 0 && micro == 0 {
		return (&moment{}).appendDateTime(dst, ' ', scale)
	}
	t := time.Unix(int64(seconds), 0).UTC()
	year, month, day := t.Date()
	clock := uint64(seconds) % (24 * 3600)
	m := moment{
		year: uint64(year), month: uint64(month), day: uint64(day),
		hour: clock / 3600, minute: clock / 60 % 60, second: clock % 60, micro: micro,
	}
	dst, err := m.appendDateTime(dst, 'T', scale)
	return append(dst, 'Z'), err
}

// fractionSize is the number of bytes that a row spends on fractional seconds, at two digits a byte.
func fractionSize(scale int) int { return (scale + 1) / 2 }

// toMicro converts a fraction that was stored in size bytes.
func toMicro(fraction uint64, size int) uint64 { return fraction * powersOfTen[maxScale-2*size] }

// unpackTime reads the bit fields of a TIME's whole seconds.
func unpackTime(negative bool, whole, micro uint64) moment {
	return moment{negative: negative, hour: whole >> 12, minute: whole >> 6 & 63, second: whole & 63, micro: micro}
}

// unpackDateTime reads the bit fields of a DATETIME's whole seconds.
func unpackDateTime(negative bool, whole, micro uint64) moment {
	m := unpackTime(negative, whole&(1<<17-1), micro)
	months := whole >> 22
	m.year, m.month, m.day = months/13, months%13, whole>>17&31
	return m
}

// cutFraction splits a stored TIME or DATETIME. With its fraction, such a value is one big-endian
// number, offset by half its range so that it sorts as bytes.
func cutFraction(src []byte, scale int) (negative bool, whole, micro uint64) {
	n := int64(bigEndian(src) - 1<<(8*len(src)-1))
	size := fractionSize(scale)
	magnitude := uint64(max(n, -n))
	return n < 0, magnitude >> (8 * size), toMicro(magnitude&(1<<(8*size)-1), size)
}

// appendTemporal appends a row image's temporal value, whose length the Decoder has checked.
func appendTemporal(dst, src []byte, stored logType, scale int) ([]byte, error) {
	switch stored {
	case logTimestamp:
		return appendTimestamp(dst, uint32(bigEndian(src[:4])), toMicro(bigEndian(src[4:]), len(src)-4), scale)
	case logDateTime:
		m := unpackDateTime(cutFraction(src, scale))
		return m.appendDateTime(dst, ' ', scale)
	case logTime:
		m := unpackTime(cutFraction(src, scale))
		return m.appendTime(dst, scale)
	case logDate:
		n := littleEndian(src)
		m := moment{year: n >> 9, month: n >> 5 & 15, day: n & 31}
		return m.appendDate(dst)
	case logOldTimestamp, logOldDateTime, logOldTime:
		return appendOldTemporal(dst, src, stored, scale)
	default:
		return dst, errMalformed
	}
}

// parseMoment reads a DATE, DATETIME or TIME as MySQL prints it, and counts its fractional digits.
func parseMoment(text []byte, kind Kind) (m moment, scale int, ok bool) {
	text, fraction, point := bytes.Cut(text, []byte("."))
	if point && (kind == KindDate || len(fraction) == 0) {
		return m, 0, false
	}
	if m.micro, ok = parseMicro(fraction); !ok {
		return m, 0, false
	}
	var fields [6]uint64
	switch kind {
	case KindDate:
		ok = scanDigits(text, "####-##-##", fields[:])
	case KindDateTime:
		ok = scanDigits(text, "####-##-## ##:##:##", fields[:])
	default:
		text, m.negative = bytes.CutPrefix(text, []byte("-"))
		ok = scanDigits(text, "##:##:##", fields[3:]) || scanDigits(text, "###:##:##", fields[3:])
	}
	m.year, m.month, m.day, m.hour, m.minute, m.second = fields[0], fields[1], fields[2], fields[3], fields[4], fields[5]
	return m, len(fraction), ok
}

// parseMicro reads the digits after a second's point.
func parseMicro(fraction []byte) (uint64, bool) {
	var micro [1]uint64
	if len(fraction) > maxScale || !scanDigits(fraction, "######"[:len(fraction)], micro[:]) {
		return 0, false
	}
	return micro[0] * powersOfTen[maxScale-len(fraction)], true
}

// scanDigits matches text against a pattern in which '#' is a digit, and adds each run of digits to
// the next of fields, which must be zero.
func scanDigits(text []byte, pattern string, fields []uint64) bool {
	if len(text) != len(pattern) {
		return false
	}
	for i, b := range text {
		switch {
		case pattern[i] == '#' && isDigit(b):
			fields[0] = fields[0]*10 + uint64(b-'0')
		case pattern[i] != '#' && pattern[i] == b:
			fields = fields[1:]
		default:
			return false
		}
	}
	return true
}

// appendMoment appends m as a value of the given kind, which is DATE, DATETIME or TIME.
func appendMoment(dst []byte, m moment, kind Kind, scale int) ([]byte, error) {
	switch kind {
	case KindDate:
		return m.appendDate(dst)
	case KindDateTime:
		return m.appendDateTime(dst, ' ', scale)
	default:
		return m.appendTime(dst, scale)
	}
}
