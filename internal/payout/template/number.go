package template

import (
	"regexp"
	"strconv"
	"strings"
)

// numberPattern captures a JSON number's sign, integer part, fraction and exponent.
var numberPattern = regexp.MustCompile(`^(-?)(0|[1-9][0-9]*)(?:\.([0-9]+))?(?:[eE]([+-]?[0-9]+))?$`)

// IsNumber reports whether text is a number as JSON writes it. "007", "+7" and "7." are not.
func IsNumber(text string) bool {
	return numberPattern.MatchString(text)
}

// A decimal is digits × 10^exponent, with no zero at either end of digits, so that equal numbers
// are equal structs. Unlike big.Rat it costs nothing for an answer of 1e999999999.
type decimal struct {
	negative bool
	digits   string
	exponent int64
}

func parseDecimal(text string) (decimal, bool) {
	parts := numberPattern.FindStringSubmatch(text)
	if parts == nil {
		return decimal{}, false
	}
	sign, integer, fraction, power := parts[1], parts[2], parts[3], parts[4]
	var exponent int64
	if power != "" {
		var err error
		if exponent, err = strconv.ParseInt(power, 10, 32); err != nil {
			return decimal{}, false
		}
	}
	padded := strings.TrimLeft(integer+fraction, "0")
	digits := strings.TrimRight(padded, "0")
	if digits == "" {
		return decimal{}, true
	}
	return decimal{sign == "-", digits, exponent + int64(len(padded)-len(digits)-len(fraction))}, true
}

// SameNumber reports whether two texts are JSON numbers of exactly one value.
func SameNumber(a, b string) bool {
	x, xOK := parseDecimal(a)
	y, yOK := parseDecimal(b)
	return xOK && yOK && x == y
}
