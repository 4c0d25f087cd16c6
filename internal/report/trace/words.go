package trace

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/binlane/binlane/internal/payout/diagnosis"
	"github.com/binlane/binlane/internal/payout/ledger"
)

// name writes a row's text so that a sentence shows where it ends.
func name(text string) string { return diagnosis.Word(text) }

// Text returns a column's JSON form for a person: a string without its quotes.
func Text(value json.RawMessage) string {
	if parsed := gjson.ParseBytes(value); parsed.Type == gjson.String {
		return parsed.Str
	}
	return string(value)
}

func fieldsOf(object []byte) []Field {
	fields := []Field{}
	for name, value := range gjson.ParseBytes(object).ForEach {
		fields = append(fields, Field{name.Str, Text(json.RawMessage(value.Raw))})
	}
	return fields
}

// when gives a time, and how far it is from now.
func when(at, now time.Time) string {
	text := at.UTC().Format(time.RFC3339)
	if at.After(now) {
		return text + " (in " + span(at.Sub(now)) + ")"
	}
	return text + " (" + span(now.Sub(at)) + " ago)"
}

func span(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d >= 2*day:
		return fmt.Sprintf("%d days", d.Round(day)/day)
	case d >= time.Hour:
		return strings.TrimSuffix(d.Truncate(time.Minute).String(), "0s")
	}
	return max(d.Round(time.Second), time.Second).String()
}

func count(n int64, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.FormatInt(n, 10) + " " + noun + "s"
}

// aside returns text in brackets after a space, or nothing.
func aside(text string) string {
	if text == "" {
		return ""
	}
	return " (" + text + ")"
}

func signed(s ledger.Signature) string {
	if s.Note == "" {
		return "by " + name(s.By)
	}
	return "by " + name(s.By) + ": " + strconv.Quote(s.Note)
}
