package config

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/binlane/binlane/internal/payout/calendar"
)

const (
	mostWindows = 256
	midnight    = 24 * time.Hour
)

var timeOfDayPattern = regexp.MustCompile(`^(\d\d?):([0-5]\d)(?::([0-5]\d))?$`)

// readClosed leaves the destinations as they were typed, since only the table knows how it spells them.
func readClosed(v value, source Source) (windows calendar.Calendar) {
	items := v.items(`a list of windows such as [{from: "23:50", until: "00:30", time_zone: Asia/Seoul}]`)
	if len(items) > mostWindows {
		v.failf("there are over %d windows; remove some", mostWindows)
	}
	for _, item := range items {
		windows = append(windows, readWindow(item.section(windowKeys), source))
	}
	if v.file.err != nil {
		return nil
	}
	if destination, never := windows.NeverOpen(time.Now()); never {
		at := items[slices.IndexFunc(windows, func(w calendar.Window) bool { return w.Destination == destination })]
		at.failf("with the other windows, this one leaves no time in which a call could begin; shorten one, and use binlane pause to stop calls for good")
	}
	return windows
}

func readWindow(s section, source Source) calendar.Window {
	destination := s.get("destination")
	if !destination.absent() && source.Columns.Destination == "" {
		destination.failf("transfers have no destination; name its column in source.columns.destination, or remove the key to close all")
	}
	destination.refuseDecomposed()
	from, until := s.required("from", `a time of day such as "23:50"`), s.required("until", `a time of day such as "00:30"`)
	w := calendar.Window{
		Destination: destination.text("", "a value of source.columns.destination"),
		From:        from.timeOfDay(),
		Until:       until.timeOfDay(),
		Days:        readDays(s.get("days")),
		Zone:        readTimeZone(s.required("time_zone", "the zone of its times, such as Asia/Seoul or UTC")),
	}
	switch w.From {
	case midnight:
		from.failf(`a window cannot begin at the end of a day; write "00:00", with the next day in days`)
	case w.Until:
		until.failf(`it is the same as from; for a whole day, write from "00:00" until "24:00"`)
	}
	return w
}

func (v value) timeOfDay() (sinceMidnight time.Duration) {
	const want = `a time of day from "00:00" to "24:00", such as "23:50" or "23:50:30"`
	parts := timeOfDayPattern.FindStringSubmatch(v.text("00:00", want))
	for i, unit := range []time.Duration{time.Hour, time.Minute, time.Second} {
		if parts != nil {
			count, _ := strconv.Atoi(parts[i+1]) // missing seconds are 0
			sinceMidnight += time.Duration(count) * unit
		}
	}
	if parts == nil || sinceMidnight > midnight {
		v.failf("%s is not allowed; write %s", v.shown(), want)
	}
	return sinceMidnight
}

func readDays(v value) (days []time.Weekday) {
	const want = "days from mon, tue, wed, thu, fri, sat and sun, as in [sat, sun]"
	for _, item := range v.oneOrMore(want) {
		day, known := weekday(item.text("", want))
		if !known {
			item.failf("%s is not a day; write %s", item.shown(), want)
		}
		days = append(days, day)
	}
	if !v.absent() && len(days) == 0 {
		v.failf("the list is empty; write %s, or remove the key for every day", want)
	}
	return days
}

func weekday(name string) (day time.Weekday, known bool) {
	for day = time.Sunday; day <= time.Saturday; day++ {
		if strings.EqualFold(name, day.String()) || strings.EqualFold(name, day.String()[:3]) {
			return day, true
		}
	}
	return 0, false
}
