package config

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/report/export"
	"github.com/binlane/binlane/transfer"
)

func TestTheExportPagesJob(t *testing.T) {
	_, jobs, _ := strings.Cut(string(must(os.ReadFile("../../docs/reference/export.md"))), "\n## Jobs\n")
	c, err := load(t, minimal+fenced(t, jobs, "yaml")+
		`    - {name: hourly, period: hour, at: ":05", format: delimited, delimiter: "\t", header: false, out: "sftp://u@h/{date}-{hour}", sftp: {known_hosts_file: /k, password: p, direct: true}}`)
	if err != nil {
		t.Fatal(err)
	}
	daily, hourly := c.ExportJobs[0], c.ExportJobs[1]
	if daily.Unit != export.Day || daily.At != 7*time.Hour || daily.Zone.String() != "Asia/Seoul" || daily.LateAfter != 15*time.Minute ||
		!slices.Equal(daily.States, []transfer.State{transfer.StateSucceeded}) || daily.Settings.SFTP != c.Export.SFTP {
		t.Errorf("the example gave %+v", daily)
	}
	if hourly.At != 5*time.Minute || hourly.Zone != time.UTC || hourly.Delimiter != "\t" || !hourly.NoHeader ||
		hourly.Settings.SFTP != (export.SFTP{KnownHostsFile: "/k", Password: "p", Direct: true}) {
		t.Errorf("the hourly job is %+v", hourly)
	}
}

func TestMistakesInAJob(t *testing.T) {
	const daily = `{name: a, period: day, out: "{date}.csv"`
	for jobs, want := range map[string]string{
		`{name: a, out: "{date}"}`:                                "jobs[0].period: required",
		`{name: a, period: week, out: "{date}"}`:                  "hour, day or month",
		`{name: a, period: day, out: a.csv}`:                      "two days would have one file",
		`{name: a, period: day, out: "{mm}{dd}.csv"}`:             "two days would have one file",
		`{name: a, period: hour, out: "{date}.csv"}`:              "two hours would have one file",
		`{name: a, period: day, out: "{day}.csv"}`:                "{day} is no placeholder",
		`{name: a, period: day, out: "sftp://u@h/{date}"}`:        "known_hosts_file",
		`{name: a, period: day, out: "sftp://u:s3cret@h/{date}"}`: "export.sftp.password",
		`{name: a, period: hour, at: "07:00", out: "{period}"}`:   "minutes past the hour",
		daily + `, at: "24:00"}`:                                  "the day after the period",
		daily + `, time_zone: KST}`:                               "not a known time zone",
		daily + `, states: [held]}`:                               "succeeded, rejected or deferred",
		daily + `, states: []}`:                                   "the list is empty",
		daily + `, columns: [amout]}`:                             `jobs[0]: columns: there is no column "amout"`,
		daily + `, columns: [amount]}`:                            "columns lacks state",
		daily + `, header: false}`:                                "format jsonl has no header: leave out header",
		daily + `}, ` + daily + `}`:                               "is taken",
		daily + `}, {name: b, period: day, out: "{date}.csv"}`:    "another job has the same",
	} {
		_, err := load(t, minimal+"export: {jobs: ["+jobs+"]}\n")
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s gives %v, want %q", jobs, err, want)
		}
	}
}
