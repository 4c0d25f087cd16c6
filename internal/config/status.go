package config

import (
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // a minimal image has no zone files
)

func (v value) status(fallback string) string {
	v.refuseDecomposed()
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
		From:      from.status(""),
		Due:       s.required("due", "the column with the due time, such as execute_at").column(""),
		DueFormat: readDueFormat(s.get("due_format")),
		TimeZone:  readTimeZone(s.get("time_zone")),
		Every:     s.get("every").duration(time.Second, span{10 * time.Millisecond, time.Hour, "10ms to 1h"}),
	}
	from.noTrigger(schedule.From, source.Trigger, "a booked row would be executed before it is due")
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

// readWriteback needs c's Source, Executor and Schedule.
func readWriteback(v value, c *Config) *Writeback {
	if v.blank() {
		return nil
	}
	s := v.section(writebackKeys)
	// binlane init leaves open what it cannot guess. Until there is an executor, nothing needs it.
	if c.Executor == nil && slices.ContainsFunc(s.members, entry.blank) {
		return nil
	}
	trigger, schedule := c.Source.Trigger, c.Schedule
	read := func(name string) string {
		key := s.get(name)
		status := key.status("")
		key.noTrigger(status, trigger, "the row would look as if it still had to be executed")
		if schedule != nil {
			key.distinct(status, "schedule.from", schedule.From, "the scheduler would start the transfer again")
		}
		return status
	}
	claimed, withoutClaim := s.get("claimed"), s.get("without_claim")
	required := func() {
		claimed.failf("required, but not set, so a transfer that is cancelled during its call would be paid; add a spare status such as PROCESSING, " +
			"or set writeback.without_claim to true if the table has none")
	}
	if claimed.blank() && !claimed.absent() {
		required()
	}
	w := &Writeback{Claimed: read("claimed"), Succeeded: read("succeeded"), Rejected: read("rejected")}
	switch {
	case w.Claimed+w.Succeeded+w.Rejected == "":
		v.failf("no status is set; add claimed, succeeded and rejected, or remove the section")
	case w.Claimed == "" && !withoutClaim.boolean():
		required()
	case w.Claimed != "" && withoutClaim.boolean():
		withoutClaim.failf("writeback.claimed is set too; keep that, and remove this key")
	case w.Claimed != "" && (w.Succeeded == "" || w.Rejected == ""):
		claimed.failf("a row would stay in this status after its call; set both writeback.succeeded and writeback.rejected")
	}
	const harm = "a call in flight would look finished"
	claimed.distinct(w.Claimed, "writeback.succeeded", w.Succeeded, harm)
	claimed.distinct(w.Claimed, "writeback.rejected", w.Rejected, harm)
	w.Set = readSet(s.get("set"), w, c.Source.CallFields())
	if c.Executor != nil {
		c.Executor.HTTP.Keep = w.Set.AnswerPaths()
	}
	return w
}
