package main

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
)

// moment is a flag that takes an RFC 3339 time, a date, or a duration ago.
type moment struct {
	oneValue
	at time.Time
}

func (m *moment) Type() string { return "time" }

func (m *moment) Set(text string) (err error) {
	if err = m.oneValue.Set(text); err == nil {
		m.at, err = parseMoment(text, time.Now())
	}
	return err
}

// relative reports whether it was given as how long ago.
func (m *moment) relative() bool {
	_, err := parseAge(string(m.oneValue))
	return err == nil
}

// parseMoment takes a date as its midnight in UTC, the zone of every time that binlane prints.
func parseMoment(text string, now time.Time) (time.Time, error) {
	at, err := time.Parse(time.RFC3339, text)
	if err != nil {
		at, err = time.Parse(time.DateOnly, text)
	}
	if err != nil {
		var ago time.Duration
		if ago, err = parseAge(text); err != nil || ago < 0 {
			return time.Time{}, errors.New("give a time like 2026-03-01T15:30:00+09:00, a date in UTC like 2026-03-01, or how long ago like 90m, 24h or 7d")
		}
		at = now.Add(-ago)
	}
	if at = at.UTC(); at.Unix() < 0 || at.Year() > 9999 {
		return time.Time{}, errors.New("give a time in the years 1970 to 9999")
	}
	return at, nil
}

// parseAge is time.ParseDuration, which knows no days, with them.
func parseAge(text string) (time.Duration, error) {
	if count, isDays := strings.CutSuffix(text, "d"); isDays {
		days, err := strconv.ParseUint(count, 10, 16)
		return time.Duration(days) * 24 * time.Hour, err
	}
	return time.ParseDuration(text)
}

// periodFlags are --since and --until.
type periodFlags struct{ since, until moment }

// newPeriodFlags takes what the period chooses, as in "only the entries made".
func newPeriodFlags(cmd *cobra.Command, what string) *periodFlags {
	f := &periodFlags{}
	cmd.Flags().Var(&f.since, "since", what+" at or after this `time`: RFC 3339, a date in UTC, or how long ago, like 24h or 7d")
	cmd.Flags().Var(&f.until, "until", what+" before this `time`")
	return f
}

// period includes since and excludes until. Both are in UTC, or zero if not given.
func (f *periodFlags) period() (since, until time.Time, err error) {
	since, until = f.since.at, f.until.at
	if !until.IsZero() && !since.Before(until) {
		return since, until, usagef("--since %s is not before --until %s: the period holds no time", since.Format(time.RFC3339), until.Format(time.RFC3339))
	}
	return since, until, nil
}
