package timespec

import (
	"fmt"
	"strings"
	"time"
)

func parseZone(name string) (*time.Location, error) {
	for _, layout := range []string{"Z07:00", "Z0700", "Z07"} {
		if offset, err := time.Parse(layout, strings.ToUpper(name)); err == nil {
			_, seconds := offset.Zone()
			return time.FixedZone(name, seconds), nil // Parse gives the machine's zone if that has this offset
		}
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		return nil, fmt.Errorf("%q is not a time zone: write an offset like +09:00, or a name like Asia/Seoul or UTC", name)
	}
	return zone, nil
}

// inZone returns the one time at which the zone's clocks show what wall shows in UTC.
func inZone(wall time.Time, zone *time.Location) (time.Time, error) {
	// No zone changes its offset twice in two days, so only these two can be in force.
	_, before := wall.Add(-day).In(zone).Zone()
	_, after := wall.Add(day).In(zone).Zone()
	var found []time.Time
	for _, offset := range []int{before, after} {
		at := wall.Add(-time.Duration(offset) * time.Second).In(zone)
		if _, inForce := at.Zone(); inForce == offset {
			found = append(found, at)
		}
	}
	switch {
	case len(found) == 0:
		return time.Time{}, fmt.Errorf("the clocks of %s skip %s: give a time before or after the change, or one with an offset", zone, wall.Format(time.DateTime))
	case len(found) == 2 && before != after:
		return time.Time{}, fmt.Errorf("the clocks of %s show %s twice: write %s for the first, or %s for the second",
			zone, wall.Format(time.DateTime), found[0].Format(time.RFC3339), found[1].Format(time.RFC3339))
	}
	return found[0], nil
}
