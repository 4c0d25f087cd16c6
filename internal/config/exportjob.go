package config

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/binlane/binlane/internal/report/export"
	"github.com/binlane/binlane/transfer"
)

// mostJobs bounds the list, since each job can hold a connection to the state.
const mostJobs = 16

var (
	exportJobKeys = keys{
		prefix: "export.jobs[].",
		valid:  []string{"name", "period", "at", "time_zone", "late_after", "out", "format", "states", "columns", "delimiter", "header", "sftp", "http"},
	}
	pastTheHourPattern = regexp.MustCompile(`^(?:0?0)?:([0-5]\d)$`)
)

// ExportVocabulary is what an export can choose its columns from.
func (c *Config) ExportVocabulary() export.Vocabulary {
	v := export.Vocabulary{Fields: c.Source.CallFields(), HasDestinations: c.Source.Columns.Destination != ""}
	if c.Writeback != nil {
		v.Results.Set = c.Writeback.Set
	}
	if c.Executor != nil {
		v.Results.LookupPaths = c.Executor.LookupPaths
	}
	return v
}

// readExportJobs needs c's Source, Executor, Writeback and Export.
func readExportJobs(s section, c *Config) (jobs []*export.Job) {
	v := s.get("jobs")
	if v.blank() {
		return nil
	}
	if !c.HasTransfers() {
		refuseWithoutTransfers(s, "jobs")
	}
	items := v.items(`a list, with a dash before each item, such as [{name: daily, period: day, out: "files/{date}.jsonl"}]`)
	if len(items) > mostJobs {
		v.failf("the list has over %d jobs; remove some", mostJobs)
	}
	var taken names
	for _, item := range items {
		one := item.section(exportJobKeys)
		job := readExportJob(one, c, taken.read(one, "job"))
		if slices.ContainsFunc(jobs, func(other *export.Job) bool { return other.Out == job.Out && !strings.HasPrefix(job.Out, "http") }) {
			one.get("out").failf("another job has the same; give each its own file")
		}
		jobs = append(jobs, job)
	}
	return jobs
}

func readExportJob(s section, c *Config, name string) *export.Job {
	out := s.required("out", `the file or the URL, such as "sftp://user@host/in/{date}.csv"`)
	job := &export.Job{
		Name: name, Schedule: readJobSchedule(s), Out: out.secret("a file or a URL"), Settings: c.Export,
		LateAfter: s.get("late_after").duration(15*time.Minute, span{time.Second, 7 * 24 * time.Hour, "1s to 168h"}),
		Flags: export.Flags{
			Format:    s.get("format").choice("jsonl", "jsonl", "csv", "delimited", "pairs"),
			Delimiter: readDelimiter(s.get("delimiter")),
			Columns:   readExportList(s.get("columns"), "a column", func(item value) string { return item.text("", "a column") }),
			NoHeader:  s.get("header").choice("true", "true", "false") == "false",
		},
		States: readExportList(s.get("states"), "a state", func(item value) transfer.State {
			return transfer.State(item.choice("succeeded", "succeeded", "rejected", "deferred"))
		}),
	}
	if own := s.get("sftp"); !own.blank() {
		job.Settings.SFTP = readSFTP(own)
	}
	if own := s.get("http"); !own.blank() {
		job.Settings.HTTP = readUpload(own)
	}
	if s.file.err != nil {
		return job
	}
	if err := job.CheckOut(); err != nil {
		out.failf("%s", err)
	}
	if !export.IsURL(job.Out) && !filepath.IsAbs(job.Out) {
		job.Out = filepath.Join(filepath.Dir(s.file.path), job.Out)
	}
	if err := job.Prepare(c.ExportVocabulary()); err != nil {
		s.failf("%s", err)
	}
	return job
}

func readJobSchedule(s section) export.Schedule {
	schedule := export.Schedule{Unit: export.Unit(s.required("period", "hour, day or month").choice("day", "hour", "day", "month")), Zone: time.UTC}
	if zone := s.get("time_zone"); !zone.absent() {
		schedule.Zone = readTimeZone(zone)
	}
	at := s.get("at")
	if schedule.Unit == export.Hour {
		schedule.At = at.pastTheHour()
		return schedule
	}
	if schedule.At = at.timeOfDay(); schedule.At == midnight {
		at.failf(`it is a time on the day after the period; write "00:00" for the period's end`)
	}
	return schedule
}

func (v value) pastTheHour() time.Duration {
	const want = `the minutes past the hour, such as ":05"`
	parts := pastTheHourPattern.FindStringSubmatch(v.text(":00", want))
	if parts == nil {
		v.failf("%s is not allowed for an hourly job; write %s", v.shown(), want)
		return 0
	}
	past, _ := time.ParseDuration(parts[1] + "m")
	return past
}

// readDelimiter takes a tab or a space too, which no other text may be.
func readDelimiter(v value) string {
	if !v.absent() && (v.node.Value == "\t" || v.node.Value == " ") {
		return v.node.Value
	}
	return v.text("", `one character in quotes, or tab`)
}

// readExportList returns nil for a key that is absent.
func readExportList[T any](v value, what string, read func(value) T) (list []T) {
	for _, item := range v.oneOrMore("a list in [ ], or " + what) {
		list = append(list, read(item))
	}
	if !v.absent() && len(list) == 0 {
		v.failf("the list is empty; name %s, or remove the key", what)
	}
	return list
}
