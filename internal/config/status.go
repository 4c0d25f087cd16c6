package config

import (
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // a minimal image has no zone files
)

func (v value) status(fallback string) string {
	return v.text(fallback, "a value of the status column")
}

// sameStatus reports whether MySQL may take a and b for one value. The column's type is not known
// here, so it allows for a number and for a collation that ignores case.
func sameStatus(a, b string) bool {
	x, xErr := strconv.ParseInt(a, 10, 64)
	y, yErr := strconv.ParseInt(b, 10, 64)
	return a != "" && strings.EqualFold(a, b) || xErr == nil && yErr == nil && x == y
}

// distinct fails if status, which v holds, equals the status under otherKey. harm says what would happen.
func (v value) distinct(status, otherKey, other, harm string) {
	if sameStatus(status, other) {
		v.failf("%s is also %s, so %s; use a different status", v.shown(), otherKey, harm)
	}
}

func readSchedule(v value, source Source) *Schedule {
	if v.blank() {
		return nil
	}
	s := v.section(scheduleKeys)
	from := s.required("from", "the status of a booked row, such as DELAY")
	schedule := &Schedule{
		From:     from.status(""),
		Due:      s.required("due", "the column with the due time, such as execute_at").column(""),
		TimeZone: readTimeZone(s.get("time_zone")),
		Every:    s.get("every").duration(time.Second, span{10 * time.Millisecond, time.Hour, "10ms to 1h"}),
	}
	from.distinct(schedule.From, "source.trigger", source.Trigger, "a booked row would be executed before it is due")
	return schedule
}

func readTimeZone(v value) *time.Location {
	const want = "an IANA name such as Asia/Seoul or UTC"
	name, ok := v.scalar(want)
	if !ok {
		return nil
	}
	// "Local" would let instances on different machines disagree about what is due.
	zone, err := time.LoadLocation(name)
	if err != nil || name == "Local" {
		v.failf("%s is not a known time zone; write %s", v.shown(), want)
	}
	return zone
}

func readWriteback(v value, trigger string, schedule *Schedule) *Writeback {
	if v.blank() {
		return nil
	}
	s := v.section(writebackKeys)
	read := func(name string) string {
		key := s.get(name)
		status := key.status("")
		key.distinct(status, "source.trigger", trigger, "the row would look as if it still had to be executed")
		if schedule != nil {
			key.distinct(status, "schedule.from", schedule.From, "the scheduler would start the transfer again")
		}
		return status
	}
	w := &Writeback{Claimed: read("claimed"), Succeeded: read("succeeded"), Rejected: read("rejected")}
	claimed := s.get("claimed")
	switch {
	case *w == Writeback{}:
		v.failf("no status is set; add succeeded and rejected, or remove the section")
	case w.Claimed != "" && (w.Succeeded == "" || w.Rejected == ""):
		claimed.failf("a row would stay in this status after its call; set both writeback.succeeded and writeback.rejected")
	}
	const harm = "a call in flight would look finished"
	claimed.distinct(w.Claimed, "writeback.succeeded", w.Succeeded, harm)
	claimed.distinct(w.Claimed, "writeback.rejected", w.Rejected, harm)
	return w
}
