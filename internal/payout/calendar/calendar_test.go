package calendar_test

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/google/go-cmp/cmp"

	"github.com/binlane/binlane/internal/payout/calendar"
)

const day = 24 * time.Hour

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func at(text string) time.Time { return must(time.Parse(time.RFC3339, text)) }

func window(zone, from, until string, days ...time.Weekday) calendar.Window {
	return calendar.Window{From: must(time.ParseDuration(from)), Until: must(time.ParseDuration(until)), Days: days, Zone: must(time.LoadLocation(zone))}
}

func of(destination string, w calendar.Window) calendar.Window {
	w.Destination = destination
	return w
}

func TestTheNextClosure(t *testing.T) {
	const seoul, york = "Asia/Seoul", "America/New_York"
	for name, c := range map[string]struct {
		windows          calendar.Calendar
		now, from, until string
	}{
		"across midnight": {
			calendar.Calendar{window(seoul, "23h50m", "30m")},
			"2027-01-02T12:00:00+09:00", "2027-01-02T23:50:00+09:00", "2027-01-03T00:30:00+09:00"},
		"on the day after its own": {
			calendar.Calendar{window(seoul, "23h50m", "30m", time.Sunday)},
			"2027-01-04T00:29:59+09:00", "2027-01-04T00:29:59+09:00", "2027-01-04T00:30:00+09:00"},
		"at its end": {
			calendar.Calendar{window(seoul, "23h50m", "30m", time.Sunday)},
			"2027-01-04T00:30:00+09:00", "2027-01-10T23:50:00+09:00", "2027-01-11T00:30:00+09:00"},
		"seconds": {
			calendar.Calendar{window("UTC", "1h2m3s", "1h2m4s")},
			"2027-01-02T00:00:00Z", "2027-01-02T01:02:03Z", "2027-01-02T01:02:04Z"},
		"a weekend of adjoining and overlapping ones": {
			calendar.Calendar{window(seoul, "18h", "24h", time.Friday), window(seoul, "0s", "24h", time.Saturday, time.Sunday), window(seoul, "23h", "9h", time.Sunday)},
			"2027-01-01T00:00:00+09:00", "2027-01-01T18:00:00+09:00", "2027-01-04T09:00:00+09:00"},
		"wholly in the skipped hour": {
			calendar.Calendar{window(york, "2h10m", "2h40m", time.Sunday)},
			"2027-03-08T00:00:00-05:00", "2027-03-21T02:10:00-04:00", "2027-03-21T02:40:00-04:00"},
		"begins in the skipped hour": {
			calendar.Calendar{window(york, "2h30m", "4h")},
			"2027-03-14T00:00:00-05:00", "2027-03-14T03:00:00-04:00", "2027-03-14T04:00:00-04:00"},
		"ends in the skipped hour": {
			calendar.Calendar{window(york, "1h", "2h30m")},
			"2027-03-14T00:00:00-05:00", "2027-03-14T01:00:00-05:00", "2027-03-14T03:00:00-04:00"},
		"the repeated hour, for the second time": {
			calendar.Calendar{window(york, "1h10m", "1h20m")},
			"2027-11-07T01:20:00-04:00", "2027-11-07T01:10:00-05:00", "2027-11-07T01:20:00-05:00"},
		"over the repeated hour": {
			calendar.Calendar{window(york, "30m", "2h")},
			"2027-11-07T00:00:00-04:00", "2027-11-07T00:30:00-04:00", "2027-11-07T02:00:00-05:00"},
		"the last day of a leap year": {
			calendar.Calendar{window(york, "23h", "1h")},
			"2040-12-31T12:00:00-05:00", "2040-12-31T23:00:00-05:00", "2041-01-01T01:00:00-05:00"},
	} {
		if got := c.windows.Next(at(c.now)); !got.From.Equal(at(c.from)) || !got.Until.Equal(at(c.until)) {
			t.Errorf("%s: from %s until %s, want from %s until %s", name, got.From, got.Until, c.from, c.until)
		}
	}
}

// closedByTheClocks is the model. It reads the wall clock as if that were UTC, and lays each window out on its day and the day before.
func closedByTheClocks(windows calendar.Calendar, now time.Time) bool {
	return slices.ContainsFunc(windows, func(w calendar.Window) bool {
		_, offset := now.In(w.Zone).Zone()
		wall := now.UTC().Add(time.Duration(offset) * time.Second)
		for _, midnight := range []time.Time{wall.Truncate(day), wall.Truncate(day).Add(-day)} {
			from, until := midnight.Add(w.From), midnight.Add(w.Until)
			if !until.After(from) {
				until = until.Add(day)
			}
			if !wall.Before(from) && wall.Before(until) && (w.Days == nil || slices.Contains(w.Days, midnight.Weekday())) {
				return true
			}
		}
		return false
	})
}

func TestRandomWindowsAgreeWithTheClocksAtEachQuarterOfAnHour(t *testing.T) {
	const quarter, quarters = 15 * time.Minute, 96
	// Havana and Santiago change at midnight, Lord Howe by half an hour, and Apia skipped a whole day.
	changes := []struct{ zone, day string }{
		{"America/New_York", "2027-03-14"}, {"America/New_York", "2027-11-07"}, {"Europe/Berlin", "2040-10-28"}, {"Europe/Berlin", "2040-12-31"},
		{"America/Havana", "2027-03-14"}, {"America/Havana", "2027-11-07"}, {"America/Santiago", "2026-04-05"}, {"America/Santiago", "2026-09-06"},
		{"Australia/Lord_Howe", "2027-04-04"}, {"Australia/Lord_Howe", "2027-10-03"}, {"Pacific/Apia", "2011-12-30"}, {"Asia/Kathmandu", "2027-01-01"},
	}
	zones := make([]*time.Location, len(changes))
	for i, change := range changes {
		zones[i] = must(time.LoadLocation(change.zone))
	}
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		nearChange := func() time.Duration { return time.Duration((quarters-6+random.IntN(22))%quarters) * quarter }
		anyTime := func() time.Duration { return time.Duration(random.IntN(quarters)) * quarter }
		change := random.IntN(len(changes))
		var windows calendar.Calendar
		for i := range 1 + random.IntN(4) {
			w := calendar.Window{From: nearChange(), Until: nearChange(), Zone: zones[change]}
			switch random.IntN(5) {
			case 0:
				w.From, w.Until, w.Zone = anyTime(), anyTime(), zones[random.IntN(len(zones))]
			case 1:
				w.Until = day
			case 2:
				if i > 0 {
					w.From = windows[i-1].Until % day
				}
			}
			for range random.IntN(2) * random.IntN(5) {
				w.Days = append(w.Days, time.Weekday(random.IntN(7)))
			}
			windows = append(windows, w)
		}

		start := must(time.Parse(time.DateOnly, changes[change].day)).Add(-2 * day)
		timeOf := func(i int) time.Time { return start.Add(time.Duration(i) * quarter) }
		closed := make([]bool, 18*quarters)
		for i := range closed {
			closed[i] = closedByTheClocks(windows, timeOf(i))
		}
		var open time.Duration
		for i := range 4 * quarters {
			from := i + slices.Index(closed[i:], true)
			until := from + slices.Index(closed[max(from, 0):], false)
			if from < i || until < from {
				break // it does not change for weeks
			}
			within := time.Duration(random.IntN(2)) * (quarter - 1)
			now := timeOf(i).Add(within)
			want := calendar.Closure{From: slices.MaxFunc([]time.Time{now, timeOf(from)}, time.Time.Compare), Until: timeOf(until)}
			if diff := cmp.Diff(want, windows.Next(now)); diff != "" {
				t.Fatalf("seed %d, at %s, with %+v (-want +got):\n%s", seed, now, windows, diff)
			}
			if got, is := windows.ClosedUntil(now); is != closed[i] || is && !got.Equal(want.Until) {
				t.Fatalf("seed %d, at %s, with %+v: closed is %t, until %s", seed, now, windows, is, got)
			}
			if got := windows.OpenTime(start, timeOf(i)); got != open {
				t.Fatalf("seed %d, at %s, with %+v: open for %s, want %s", seed, now, windows, got, open)
			}
			if !closed[i] {
				open += quarter
			}
		}
	}
}

func TestADestinationIsClosedByItsOwnWindowsAndThoseOfAll(t *testing.T) {
	windows := calendar.Calendar{window("UTC", "1h", "2h"), of("A", window("UTC", "2h", "3h")), of("B", window("UTC", "30m", "90m"))}
	for now, want := range map[string][]calendar.Closed{
		"00:00": {},
		"00:45": {{Destination: "B", Until: at("2027-01-02T02:00:00Z")}},
		"01:15": {{Until: at("2027-01-02T02:00:00Z")}, {Destination: "A", Until: at("2027-01-02T03:00:00Z")}},
		"02:00": {{Destination: "A", Until: at("2027-01-02T03:00:00Z")}},
	} {
		if diff := cmp.Diff(want, windows.InForce(at("2027-01-02T"+now+":00Z"))); diff != "" {
			t.Errorf("at %s (-want +got):\n%s", now, diff)
		}
	}
}

func TestACalendarThatNeverOpensIsFound(t *testing.T) {
	for want, windows := range map[string]calendar.Calendar{
		"open":              {window("UTC", "0s", "23h59m59s")},
		"open, once a week": {window("America/New_York", "2h30m", "2h"), window("America/New_York", "2h", "3h", 1, 2, 3, 4, 5, 6)},
		"open, by turns":    {of("A", window("UTC", "0s", "12h")), of("B", window("UTC", "12h", "24h"))},
		"closed:":           {window("UTC", "0s", "24h")},
		"closed:B":          {window("UTC", "6h", "18h"), of("A", window("UTC", "1h", "2h")), of("B", window("UTC", "18h", "6h"))},
		"closed:in summer":  {of("in summer", window("UTC", "0s", "12h")), of("in summer", window("Europe/London", "13h", "1h", 0, 1, 2, 3, 4, 5, 6))},
	} {
		destination, never := windows.NeverOpen(at("2027-01-02T00:00:00Z"))
		if closed, is := strings.CutPrefix(want, "closed:"); never != is || is && destination != closed {
			t.Errorf("%s: never open is %t, for %q", want, never, destination)
		}
	}
}

func TestSpellingChangesACopyOrNamesTheWindow(t *testing.T) {
	typed := calendar.Calendar{{}, {Destination: "kb"}}
	spelled := must(typed.Spelled(func(text string) (string, error) { return "<" + text + ">", nil }))
	if got := slices.Concat(typed.Destinations(), spelled.Destinations()); !slices.Equal(got, []string{"", "kb", "", "<kb>"}) {
		t.Errorf("the destinations are %q", got)
	}
	_, err := typed.Spelled(func(string) (string, error) { return "", errors.New("no") })
	if err == nil || err.Error() != "executor.closed[1].destination: no" {
		t.Errorf("the error is %v", err)
	}
}
