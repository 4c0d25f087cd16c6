// Package timespec reads a time as people type it: a date, a date with a time of day and perhaps a zone, or a duration from now.
//
// Invariants:
//   - A date or a time without a zone is in UTC, whatever the machine's zone, so a command means the same everywhere.
//   - A time that a zone's clocks skip, or show twice, is refused.
package timespec

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Direction is the way in which a duration counts from now.
type Direction int

// The directions.
const (
	Back Direction = iota
	Ahead
)

// Instant is a time that was read.
type Instant struct {
	// At is in UTC.
	At time.Time
	// Relative means that it counts from now.
	Relative bool
	// Zoneless means that it was written out without a zone.
	Zoneless bool
}

// ErrNoTime is in the error for a text that has none of the forms.
var ErrNoTime = errors.New("give a date in UTC like 2026-03-01, a time like 2026-03-01T15:30:00+09:00 or \"2026-03-01 15:30 Asia/Seoul\"")

const (
	day = 24 * time.Hour
	// longest is about the longest time.Duration, halved so that days and hours can be added.
	longest = 50_000 * day
)

var (
	dateForm = regexp.MustCompile(`^(\d{4}-\d\d-\d\d)(?:(?:[Tt]| +)(\d\d?:\d\d)(:\d\d(?:[.,]\d+)?)?)? *([A-Za-z+-].{0,63})?$`)
	daysForm = regexp.MustCompile(`^(\d+)d(\d.*)?$`)
)

// Parse reads text. A duration counts from now, in the given direction.
func Parse(text string, now time.Time, direction Direction) (Instant, error) {
	read, err := parse(strings.TrimSpace(text), now, direction)
	if err != nil {
		return Instant{}, err
	}
	read.At = read.At.UTC()
	if read.At.Unix() < 0 || read.At.Year() > 9999 {
		return Instant{}, errors.New("give a time in the years 1970 to 9999")
	}
	return read, nil
}

func parse(text string, now time.Time, direction Direction) (Instant, error) {
	if parts := dateForm.FindStringSubmatch(text); parts != nil {
		return parseDate(parts[1], cmp.Or(parts[2], "00:00")+cmp.Or(parts[3], ":00"), parts[4])
	}
	length, ok := parseDuration(text)
	switch {
	case ok && direction == Ahead:
		return Instant{At: now.Add(length), Relative: true}, nil
	case ok:
		return Instant{At: now.Add(-length), Relative: true}, nil
	case direction == Ahead:
		return Instant{}, fmt.Errorf("%w, or how long from now like 90m, 24h or 7d", ErrNoTime)
	}
	return Instant{}, fmt.Errorf("%w, or how long ago like 90m, 24h or 7d", ErrNoTime)
}

// parseDuration is time.ParseDuration with whole days in front, and with "now" for none.
func parseDuration(text string) (time.Duration, bool) {
	if strings.EqualFold(text, "now") {
		return 0, true
	}
	var days uint64
	if parts := daysForm.FindStringSubmatch(text); parts != nil {
		days, _ = strconv.ParseUint(parts[1], 10, 64) // too many digits give the largest number
		text = cmp.Or(parts[2], "0")
	}
	rest, err := time.ParseDuration(text)
	if err != nil || rest < 0 || rest > longest || days > uint64(longest/day) {
		return 0, false
	}
	return time.Duration(days)*day + rest, true
}

func parseDate(date, clock, zoneName string) (Instant, error) {
	wall, err := time.Parse(time.DateTime, date+" "+clock)
	if err != nil {
		return Instant{}, fmt.Errorf("there is no %s %.20s: write the year, the month and the day, and an hour from 0 to 23", date, clock)
	}
	if zoneName == "" {
		return Instant{At: wall, Zoneless: true}, nil
	}
	zone, err := parseZone(zoneName)
	if err != nil {
		return Instant{}, err
	}
	at, err := inZone(wall, zone)
	return Instant{At: at}, err
}
