package export

import (
	"fmt"
	"testing"
	"time"
)

func scheduleIn(t *testing.T, zone string, unit Unit, at time.Duration) Schedule {
	t.Helper()
	loaded, err := time.LoadLocation(zone)
	must(t, err)
	return Schedule{Unit: unit, At: at, Zone: loaded}
}

func describe(p Period) string {
	const layout = "01-02 15:04"
	return fmt.Sprintf("%s: %s to %s, due %s", p.Name, p.Since.Format(layout), p.Until.Format(layout), p.Due.Format(layout))
}

func TestPeriodsFollowTheZonesClocks(t *testing.T) {
	for _, c := range []struct {
		zone       string
		unit       Unit
		at         time.Duration
		name, want string
	}{
		{"Asia/Seoul", Day, 7 * time.Hour, "2027-01-02", "01-01 15:00 to 01-02 15:00, due 01-02 22:00"},
		{"Asia/Seoul", Month, 0, "2028-02", "01-31 15:00 to 02-29 15:00, due 02-29 15:00"},
		{"Asia/Kathmandu", Hour, 5 * time.Minute, "2027-01-02T07", "01-02 01:15 to 01-02 02:15, due 01-02 02:20"},
		// A time that the clocks skip is due when they jump, and one that they repeat the first time.
		{"America/New_York", Day, 150 * time.Minute, "2027-03-13", "03-13 05:00 to 03-14 05:00, due 03-14 07:00"},
		{"America/New_York", Day, 90 * time.Minute, "2027-11-06", "11-06 04:00 to 11-07 04:00, due 11-07 05:30"},
		{"America/New_York", Day, 0, "2027-03-14", "03-14 05:00 to 03-15 04:00, due 03-15 04:00"},
		{"America/New_York", Day, 0, "2027-11-07", "11-07 04:00 to 11-08 05:00, due 11-08 05:00"},
		{"America/New_York", Hour, 0, "2027-11-07T01", "11-07 05:00 to 11-07 07:00, due 11-07 07:00"},
		{"America/Sao_Paulo", Day, 0, "2018-11-04", "11-04 03:00 to 11-05 02:00, due 11-05 02:00"}, // it had no midnight
		{"Australia/Lord_Howe", Hour, 0, "2026-10-04T02", "10-03 15:30 to 10-03 16:00, due 10-03 16:00"},
	} {
		p, err := scheduleIn(t, c.zone, c.unit, c.at).Named(c.name)
		must(t, err)
		if got := describe(p); got != c.name+": "+c.want {
			t.Errorf("in %s, %s; want %s", c.zone, got, c.want)
		}
	}
	_, err := scheduleIn(t, "America/New_York", Hour, 0).Named("2027-03-14 02:00")
	wantError(t, err, "skip 2027-03-14T02")
	_, err = scheduleIn(t, "UTC", Month, 0).Named("2027-03-14")
	wantError(t, err, "is no month: write one like 2027-01")
}

func TestPeriodsAdjoinAndHaveNamesOfTheirOwn(t *testing.T) {
	for zone, year := range map[string]int{
		"America/New_York": 2040, "America/Havana": 2027, "America/Santiago": 2027, "America/St_Johns": 2010,
		"Australia/Lord_Howe": 2027, "Pacific/Apia": 2011, "Antarctica/Troll": 2027,
	} {
		for _, unit := range []Unit{Hour, Day, Month} {
			s, names := scheduleIn(t, zone, unit, 30*time.Minute), map[string]bool{}
			for p := s.containing(time.Date(year, 2, 1, 0, 0, 0, 0, time.UTC)); p.Since.Year() <= year; p = s.following(p.Name, p.Until) {
				if unit == Hour && p.Since.Month()%7 != 3 && p.Since.Month()%7 != 4 && p.Since.Month() != time.December {
					continue // the changes are in March, April, October, November and December
				}
				named, err := s.Named(p.Name)
				if err != nil || named != p || names[p.Name] || p.Due.Before(p.Until) || s.containing(p.Until.Add(-time.Microsecond)) != p {
					t.Fatalf("in %s, %s; its name gives %s (%v)", zone, describe(p), describe(named), err)
				}
				names[p.Name] = true
			}
		}
	}
}

func TestANewJobBeginsWithTheFirstFileThatIsNotDue(t *testing.T) {
	s := scheduleIn(t, "UTC", Day, 7*time.Hour)
	for hour, want := range map[int]string{0: "2027-01-01", 6: "2027-01-01", 7: "2027-01-02", 23: "2027-01-02"} {
		if got := s.first(time.Date(2027, 1, 2, hour, 0, 0, 0, time.UTC)).Name; got != want {
			t.Errorf("at %d o'clock it begins with %s, want %s", hour, got, want)
		}
	}
}

func TestAChangedScheduleLeavesNoGapAndRepeatsNoName(t *testing.T) {
	last, err := scheduleIn(t, "Asia/Seoul", Day, 0).Named("2027-01-02")
	must(t, err)
	for want, s := range map[string]Schedule{
		"2027-01-03: 01-02 15:00 to 01-04 00:00, due 01-04 00:00":    scheduleIn(t, "UTC", Day, 0),
		"2027-01-03: 01-02 15:00 to 01-03 11:00, due 01-03 11:00":    scheduleIn(t, "Pacific/Auckland", Day, 0),
		"2027-01: 01-02 15:00 to 01-31 15:00, due 01-31 15:00":       scheduleIn(t, "Asia/Seoul", Month, 0),
		"2027-01-03T00: 01-02 15:00 to 01-02 16:00, due 01-02 16:00": scheduleIn(t, "Asia/Seoul", Hour, 0),
	} {
		if got := describe(s.following(last.Name, last.Until)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	last, err = scheduleIn(t, "Asia/Seoul", Hour, 0).Named("2027-01-02T12")
	must(t, err)
	const want = "2027-01-02T13: 01-02 04:00 to 01-02 14:00, due 01-02 14:00"
	if got := describe(scheduleIn(t, "UTC", Hour, 0).following(last.Name, last.Until)); got != want {
		t.Errorf("further west, got %s, want %s", got, want)
	}
}
