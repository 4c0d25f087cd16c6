package timespec_test

import (
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/binlane/binlane/internal/platform/timespec"
)

var now = time.Date(2026, 3, 8, 12, 0, 0, 0, time.UTC)

var times = map[string]string{
	"2026-03-01":                        "2026-03-01T00:00:00Z",
	" 2026-03-01 09:30\r\n":             "2026-03-01T09:30:00Z",
	"2026-03-01  9:30:15":               "2026-03-01T09:30:15Z",
	"2026-03-01T09:30":                  "2026-03-01T09:30:00Z",
	"2026-03-01T09:30:00+09:00":         "2026-03-01T00:30:00Z",
	"2026-03-01t09:30:00.25z":           "2026-03-01T09:30:00.25Z",
	"2026-03-01 09:30:00 -0330":         "2026-03-01T13:00:00Z",
	"2026-03-01 09:30:00+09":            "2026-03-01T00:30:00Z",
	"2026-03-01 09:30 UTC":              "2026-03-01T09:30:00Z",
	"2026-03-01 Asia/Seoul":             "2026-02-28T15:00:00Z",
	"2026-03-08 01:59 America/New_York": "2026-03-08T06:59:00Z",
	"2026-03-08 03:00 America/New_York": "2026-03-08T07:00:00Z",
	"2026-11-01 02:00 America/New_York": "2026-11-01T07:00:00Z",
	"now":                               "2026-03-08T12:00:00Z",
	"90m":                               "2026-03-08T10:30:00Z",
	"7d":                                "2026-03-01T12:00:00Z",
	"1d12h":                             "2026-03-07T00:00:00Z",
}

var mistakes = map[string]string{
	"":                                  "how long ago",
	"yesterday":                         "how long ago",
	"-1h":                               "how long ago",
	"24":                                "how long ago",
	"1.5d":                              "how long ago",
	"1d-1h":                             "how long ago",
	"99999999999999999999999d":          "how long ago",
	"01/03/2026":                        "2026-03-01",
	"2026-02-30":                        "there is no 2026-02-30",
	"2026-03-01 24:00":                  "from 0 to 23",
	"2026-03-01 09:30 KST":              "not a time zone",
	"2026-03-01 09:30 PM":               "not a time zone",
	"0001-01-01":                        "1970 to 9999",
	"9999-12-31T23:00:00-09:00":         "1970 to 9999",
	"2026-03-08 02:30 America/New_York": "skip 2026-03-08 02:30:00",
	"2026-09-06 America/Santiago":       "skip 2026-09-06 00:00:00",
	"2026-11-01 01:30 America/New_York": "2026-11-01T01:30:00-04:00 for the first, or 2026-11-01T01:30:00-05:00",
	"2026-10-25 02:30 Europe/Berlin":    "2026-10-25T02:30:00+02:00 for the first, or 2026-10-25T02:30:00+01:00",
}

func TestEachFormOfATimeIsRead(t *testing.T) {
	for text, want := range times {
		got, err := timespec.Parse(text, now, timespec.Back)
		if err != nil || got.At.Format(time.RFC3339Nano) != want || got.Relative == strings.Contains(text, "2026") {
			t.Errorf("%q is %+v, %v; want %s", text, got, err, want)
		}
	}
}

func TestAMistakeInATimeHasItsFix(t *testing.T) {
	for text, want := range mistakes {
		if got, err := timespec.Parse(text, now, timespec.Back); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q is %+v, %v; want an error with %q", text, got, err, want)
		}
	}
}

func TestOnlyADurationHasADirection(t *testing.T) {
	for text, want := range map[string]string{"1d12h": "2026-03-10T00:00:00Z", "2026-03-01": "2026-03-01T00:00:00Z"} {
		if got, err := timespec.Parse(text, now, timespec.Ahead); err != nil || got.At.Format(time.RFC3339) != want {
			t.Errorf("%q is %+v, %v; want %s", text, got, err, want)
		}
	}
}

func TestOnlyATimeThatIsWrittenOutCanLackAZone(t *testing.T) {
	for text, want := range map[string]bool{"2026-03-01 15:00": true, "2026-03-01 15:00Z": false, "1h": false} {
		if got, err := timespec.Parse(text, now, timespec.Back); err != nil || got.Zoneless != want {
			t.Errorf("%q is %+v, %v", text, got, err)
		}
	}
}

// What is accepted must mean the same when it is printed and read again.
func FuzzParse(f *testing.F) {
	for text := range times {
		f.Add(text)
	}
	for text := range mistakes {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		read, err := timespec.Parse(text, now, timespec.Back)
		if err != nil {
			return
		}
		if again, err := timespec.Parse(read.At.Format(time.RFC3339Nano), now, timespec.Ahead); err != nil || !again.At.Equal(read.At) {
			t.Errorf("%q is %s, and then %s, %v", text, read.At, again.At, err)
		}
	})
}
