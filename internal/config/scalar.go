package config

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// scalar returns text that is not empty, or false. want describes it.
func (v value) scalar(want string) (string, bool) {
	text, ok := v.expand(want, asIs)
	if !ok {
		return "", false
	}
	v.refuseOddSpace(v.node.Value)
	switch {
	case strings.TrimSpace(text) == "":
		v.failf("%s is empty; write %s", v.shownEmpty(), want)
	case strings.ContainsFunc(text, unicode.IsControl):
		v.failf("the value holds a line break or another control character; %s", v.removal())
	case strings.TrimSpace(text) != text:
		v.failf("the value starts or ends with a space; %s", v.removal())
	default:
		return text, true
	}
	return "", false
}

func (v value) shownEmpty() string {
	if v.fromEnvironment() {
		return v.shown()
	}
	return "the value"
}

func (v value) text(fallback, want string) string {
	if text, ok := v.scalar(want); ok {
		return text
	}
	return fallback
}

func (v value) matching(fallback string, pattern *regexp.Regexp, fix string) string {
	text, ok := v.scalar("a name")
	if !ok {
		return fallback
	}
	if !pattern.MatchString(text) {
		v.failf("%s is not a valid name; %s", v.shown(), fix)
	}
	return text
}

func (v value) choice(fallback string, choices ...string) string {
	last := len(choices) - 1
	want := strings.Join(choices[:last], ", ") + " or " + choices[last]
	text, ok := v.scalar(want)
	if !ok {
		return fallback
	}
	index := slices.IndexFunc(choices, func(choice string) bool { return strings.EqualFold(choice, text) })
	if index < 0 {
		v.failf("%s is not allowed; write %s", v.shown(), want)
		return fallback
	}
	return choices[index]
}

func (v value) boolean() bool {
	return v.choice("false", "true", "false") == "true"
}

func (v value) integer(fallback, least, most int) int {
	want := "a whole number from " + strconv.Itoa(least) + " to " + strconv.Itoa(most)
	text, ok := v.scalar(want)
	if !ok {
		return fallback
	}
	number, err := strconv.Atoi(text)
	if err != nil || number < least || number > most {
		v.failf("%s is not allowed; write %s", v.shown(), want)
	}
	return number
}

// A span is the range of a duration, as users write it.
type span struct {
	least, most time.Duration
	text        string
}

func (v value) duration(fallback time.Duration, allowed span) time.Duration {
	const want = "a duration such as 500ms, 20s, 5m or 24h"
	text, ok := v.scalar(want)
	if !ok {
		return fallback
	}
	duration, err := time.ParseDuration(text)
	switch {
	case err != nil && strings.Trim(text, "0123456789.") == "":
		v.failf("%s has no unit; write %s", v.shown(), want)
	case err != nil:
		v.failf("%s is not a duration; write %s (the largest unit is h)", v.shown(), want)
	case duration < allowed.least || duration > allowed.most:
		v.failf("%s is out of range; write %s", v.shown(), allowed.text)
	}
	return duration
}
