package source

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// DueFormat is how a number or a text stands for a due time. The zero value is for a DATETIME, a TIMESTAMP or a DATE.
//
// All the values of a format have one length and sort as time does, so an index finds those that are due.
// A value of another length is no time. That is also what keeps seconds from passing for milliseconds of 1970.
type DueFormat struct {
	written string
	// unit is that of a Unix time, or 0 for a pattern.
	unit time.Duration
	// pattern has only the specifiers of patternFields, each once and in their order.
	pattern string
	// between are the texts before each of the pattern's fields, and after the last.
	between []string
}

// The Unix times that count have ten digits of seconds: from 2001 to 2286.
const firstUnixSecond, lastUnixSecond = 1_000_000_000, 9_999_999_999

// firstYear is a pattern's. Applications write 1900 or 1970 for no time at all.
const firstYear = 2000

var unixUnits = map[string]time.Duration{"unix_seconds": time.Second, "unix_millis": time.Millisecond}

// patternFields go from the largest to the smallest.
var patternFields = []struct {
	specifier string
	digits    int
}{{"%Y", 4}, {"%m", 2}, {"%d", 2}, {"%H", 2}, {"%i", 2}, {"%s", 2}, {"%f", 6}}

// dateFields is how many of patternFields a pattern must have.
const dateFields = 3

// unsorted says, by the letters of specifiers, why their values do not sort as time does.
var unsorted = map[string]string{
	"y":      "has no century",
	"ceDk":   "has no leading zero",
	"hIlpr":  "goes by a clock of twelve hours",
	"abMW":   "is a name",
	"jUuVvw": "counts days or weeks without the month",
	"Xx":     "is the year of a week",
}

const patternExample = `"%Y%m%d%H%i%s"`

// ParseDueFormat takes unix_seconds, unix_millis, or a pattern of STR_TO_DATE whose values sort as time does.
func ParseDueFormat(written string) (DueFormat, error) {
	f := DueFormat{written: written, unit: unixUnits[strings.ToLower(written)]}
	if f.unit != 0 {
		return f, nil
	}
	if !strings.Contains(written, "%") {
		return DueFormat{}, errors.New("this is no format; write unix_seconds, unix_millis, or a pattern of MySQL's STR_TO_DATE such as " + patternExample)
	}
	f.pattern = strings.NewReplacer("%T", "%H:%i:%s", "%S", "%s").Replace(written)
	pieces := strings.Split(f.pattern, "%")
	f.between = pieces[:1:1]
	for i, piece := range pieces[1:] {
		if err := checkSpecifier(piece, i); err != nil {
			return DueFormat{}, fmt.Errorf("%w, so no index could find the due rows; the pattern must go from the year down, as %s does", err, patternExample)
		}
		f.between = append(f.between, piece[1:])
	}
	if len(pieces)-1 < dateFields {
		return DueFormat{}, errors.New("the pattern does not name a day; it needs at least %Y, %m and %d")
	}
	if strings.ContainsFunc(strings.Join(f.between, ""), unicode.IsDigit) || strings.TrimSpace(written) != written {
		return DueFormat{}, errors.New("the pattern has a digit, or a space at one end; keep only specifiers and the signs between them, as in " + patternExample)
	}
	return f, nil
}

// checkSpecifier takes what follows a pattern's nth percent sign.
func checkSpecifier(piece string, n int) error {
	if piece == "" {
		return errors.New("a % has no letter after it")
	}
	specifier := "%" + string([]rune(piece)[0])
	for letters, why := range unsorted {
		if strings.Contains(letters, specifier[1:]) {
			return fmt.Errorf("%s %s and does not sort as time does", specifier, why)
		}
	}
	switch {
	case n >= len(patternFields):
		return fmt.Errorf("%s comes after the smallest field", specifier)
	case specifier != patternFields[n].specifier:
		return fmt.Errorf("with %s in the place of %s, values do not sort as time does", specifier, patternFields[n].specifier)
	}
	return nil
}

// String returns the format as it was written, or "".
func (f DueFormat) String() string { return f.written }

// Equal reports whether two formats were written alike.
func (f DueFormat) Equal(other DueFormat) bool { return f.written == other.written }

// IsZero reports whether there is no format.
func (f DueFormat) IsZero() bool { return f.written == "" }

// NeedsZone reports whether the values are readings of a clock, and not Unix times.
func (f DueFormat) NeedsZone() bool { return f.unit == 0 }

// Format returns the latest value that is due at a time. A pattern shows the time in its own zone.
func (f DueFormat) Format(at time.Time) string {
	if f.unit != 0 {
		return strconv.FormatInt(at.UnixMilli()/f.unit.Milliseconds(), 10)
	}
	values := []int{at.Year(), int(at.Month()), at.Day(), at.Hour(), at.Minute(), at.Second(), at.Nanosecond() / 1000}
	text := f.between[0]
	for i, after := range f.between[1:] {
		text += fmt.Sprintf("%0*d%s", patternFields[i].digits, values[i], after)
	}
	return text
}

// bounds returns the lowest value and the highest.
func (f DueFormat) bounds() (first, last string) {
	if f.unit != 0 {
		return f.Format(time.Unix(firstUnixSecond, 0)), f.Format(time.Unix(lastUnixSecond+1, -1))
	}
	return f.Format(time.Date(firstYear, 1, 1, 0, 0, 0, 0, time.UTC)), f.Format(time.Date(10000, 1, 1, 0, 0, 0, -1, time.UTC))
}

// Parse returns the time that a value stands for, or zero unless it is exactly of the format. Only a pattern needs the zone.
func (f DueFormat) Parse(value string, zone *time.Location) time.Time {
	first, _ := f.bounds()
	if len(value) != len(first) || value < first {
		return time.Time{}
	}
	if f.unit != 0 {
		count, err := strconv.ParseInt(value, 10, 64)
		if err != nil {
			return time.Time{}
		}
		return time.UnixMilli(count * f.unit.Milliseconds()).UTC()
	}
	values := make([]int, len(patternFields))
	start := 0
	for i, before := range f.between[:len(f.between)-1] {
		start += len(before)
		values[i], _ = strconv.Atoi(value[start : start+patternFields[i].digits]) // what is no number fails the comparison below
		start += patternFields[i].digits
	}
	in := func(zone *time.Location) time.Time {
		return time.Date(values[0], time.Month(values[1]), values[2], values[3], values[4], values[5], 1000*values[6], zone)
	}
	if f.Format(in(time.UTC)) != value {
		return time.Time{}
	}
	return in(zone)
}
