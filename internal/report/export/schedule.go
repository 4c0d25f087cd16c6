package export

import (
	"fmt"
	"strings"
	"time"
)

// Unit is the length of a job's periods.
type Unit string

// The units.
const (
	Hour  Unit = "hour"
	Day   Unit = "day"
	Month Unit = "month"
)

var periodNames = map[Unit]string{Hour: "2006-01-02T15", Day: time.DateOnly, Month: "2006-01"}

// Schedule cuts time into periods, by the clocks of a zone. A period lasts from when those first reach its start
// until they first reach the next one's. So an hour that they repeat is one period, and one that they skip is none.
type Schedule struct {
	Unit Unit
	// At is how far the clocks are past a period's end when its file is due.
	At   time.Duration
	Zone *time.Location
}

// Period is the time that one file covers. Its times are in UTC.
type Period struct {
	Name  string    `json:"period"`
	Since time.Time `json:"since"`
	Until time.Time `json:"until"`
	Due   time.Time `json:"due_at"`
}

// A wall is a reading of the zone's clocks, kept as that time in UTC.

// reached returns when the clocks first show wall, or jump past it.
func (s Schedule) reached(wall time.Time) time.Time {
	at := wall.Add(-24 * time.Hour).In(s.Zone) // no zone is that far ahead
	for {
		_, offset := at.Zone()
		_, change := at.ZoneBounds()
		// Go gives a change that is past for a zone without one, and for any on the last day of a future leap year.
		if shown := wall.Add(-time.Duration(offset) * time.Second); !change.After(at) || shown.Before(change) {
			return later(shown, at).UTC()
		}
		at = change
	}
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func (s Schedule) step(wall time.Time) time.Time {
	switch s.Unit {
	case Hour:
		return wall.Add(time.Hour)
	case Day:
		return wall.AddDate(0, 0, 1)
	}
	return wall.AddDate(0, 1, 0)
}

func (s Schedule) from(wall time.Time) Period {
	end := s.step(wall)
	return Period{Name: wall.Format(periodNames[s.Unit]), Since: s.reached(wall), Until: s.reached(end), Due: s.reached(end.Add(s.At))}
}

// containing returns the period that has the moment.
func (s Schedule) containing(at time.Time) Period {
	layout := periodNames[s.Unit]
	wall, _ := time.Parse(layout, at.In(s.Zone).Format(layout))
	for !s.from(wall).Until.After(at) {
		wall = s.step(wall)
	}
	return s.from(wall)
}

// first returns a new job's first period, which is the earliest whose file is not due yet.
func (s Schedule) first(now time.Time) Period {
	present := s.containing(now)
	if last := s.containing(present.Since.Add(-time.Second)); last.Due.After(now) {
		return last
	}
	return present
}

// following returns the period that begins where another has ended. That is in the middle of one if the
// schedule has changed, and the rest of it joins the next for as long as it would have the name of an earlier one.
func (s Schedule) following(last string, end time.Time) Period {
	p := s.containing(end)
	for len(p.Name) == len(last) && p.Name <= last {
		p = s.containing(p.Until)
	}
	p.Since = end
	return p
}

// Named reads a period's name, as in 2027-01-02T07, 2027-01-02 or 2027-01.
func (s Schedule) Named(name string) (Period, error) {
	layout := periodNames[s.Unit]
	wall, err := time.Parse(layout, strings.NewReplacer(" ", "T", "t", "T").Replace(strings.TrimSuffix(strings.TrimSpace(name), ":00")))
	if err != nil {
		return Period{}, fmt.Errorf("%.40q is no %s: write one like %s", name, s.Unit, time.Date(2027, 1, 2, 7, 0, 0, 0, time.UTC).Format(layout))
	}
	p := s.from(wall)
	if !p.Until.After(p.Since) {
		return p, fmt.Errorf("the clocks of %s skip %s, so it has no file", s.Zone, p.Name)
	}
	return p, nil
}
