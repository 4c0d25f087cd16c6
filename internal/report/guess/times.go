package guess

import (
	"regexp"
	"slices"
	"strings"

	"github.com/binlane/binlane/cdc/column"
)

const (
	unixSeconds, unixMillis = "unix_seconds", "unix_millis"
	compactTime, spacedTime = "%Y%m%d%H%i%s", "%Y-%m-%d %H:%i:%s"
)

var (
	secondWords = of("sec secs second seconds 초")
	milliWords  = of("ms msec millis milli millisecond milliseconds 밀리초")
	unitWords   = slices.Concat(secondWords, milliWords, of("epoch unix"))
)

// timeForms are the ways in which a number or a text holds a time. spelled is how a comment writes one.
var timeForms = []struct {
	format, spelled string
	value           *regexp.Regexp
}{
	{spacedTime, "yyyy-mm-dd hh:mm:ss", regexp.MustCompile(`^2\d{3}-\d\d-\d\d \d\d:\d\d:\d\d$`)},
	{"%Y-%m-%d", "yyyy-mm-dd", regexp.MustCompile(`^2\d{3}-\d\d-\d\d$`)},
	{compactTime, "yyyymmddhhmmss", regexp.MustCompile(`^2\d{13}$`)},
	{"%Y%m%d%H%i", "yyyymmddhhmm", regexp.MustCompile(`^2\d{11}$`)},
	{"%Y%m%d", "yyyymmdd", regexp.MustCompile(`^2\d{7}$`)},
	// Ten digits that begin with 2 could be a date with its hour.
	{unixSeconds, "", regexp.MustCompile(`^1\d{9}(\.\d*)?$`)},
	{unixMillis, "", regexp.MustCompile(`^1\d{12}$`)},
}

func isTime(c *column.Column) bool { return slices.Contains(timeKinds, c.Kind()) }

// holdsTime reports whether a column is a time, or a number or a text that is named like one and could hold it.
func holdsTime(c *column.Column) bool {
	fits := c.Type == "int" || c.Type == "bigint" || c.Kind() == column.KindDecimal && c.Length-c.Scale >= 8 ||
		c.Kind() == column.KindText && c.Length >= 8 && c.Length <= 26
	return isTime(c) || fits && nameOf(c.Name).has(timeWords, unitWords)
}

// timeFormat guesses a due_format for a column that is no time, from a value of it if there is one.
func (t table) timeFormat(c *column.Column, value string) Guess {
	comment := t.Declared[c.Name].Comment
	spelled := strings.NewReplacer("hh24", "hh", "mi", "mm").Replace(strings.ToLower(comment))
	for _, form := range timeForms {
		if form.value.MatchString(value) {
			return Guess{Value: form.format, Sureness: Sure, Why: "as the values are"}
		}
	}
	const open = `unix_seconds, unix_millis, or a pattern such as "` + compactTime + `", as the application writes it`
	if strings.Trim(value, "0. ") != "" {
		return Guess{Sureness: Unknown, Why: "its values have no usual form; " + open}
	}
	likely := func(format, why string) Guess { return Guess{Value: format, Sureness: Likely, Why: why} }
	for _, form := range timeForms {
		if form.spelled != "" && strings.Contains(spelled, form.spelled) {
			return likely(form.format, "by the column's comment")
		}
	}
	switch words := append(nameOf(c.Name), plainWords(comment)...); {
	case words.has(milliWords):
		return likely(unixMillis, "by the column's name or comment")
	case words.has(secondWords):
		return likely(unixSeconds, "by the column's name or comment")
	case c.Type == "int" && !words.has(of("date dt ymd 일자")):
		return likely(unixSeconds, "an INT is too small for another time")
	}
	for _, form := range timeForms {
		if c.Kind() == column.KindText && c.Length == len(form.spelled) && c.Length != len("1700000000") {
			return likely(form.format, "by the column's length")
		}
	}
	return Guess{Sureness: Unknown, Why: open}
}
