package position_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/binlane/binlane/position"
)

const source = "3e11fa47-71ca-11e1-9e33-c80aa9429562"

var specs = map[string]position.Spec{
	"now":                                  {Form: position.FormNow},
	" Earliest\n":                          {Form: position.FormEarliest},
	"before-2026.03":                       {Form: position.FormName, Name: "before-2026.03"},
	"2026-03-01":                           {Form: position.FormName, Name: "2026-03-01"},
	"binlog.000007:1234":                   {Form: position.FormOffset, File: "binlog.000007", Offset: 1234},
	"/var/lib/mysql/db-bin.1000000:4":      {Form: position.FormOffset, File: "db-bin.1000000", Offset: 4},
	source + ":1-5":                        {Form: position.FormGTIDs, GTIDs: source + ":1-5"},
	source + `:1-5,\n` + source + ":tag:1": {Form: position.FormGTIDs, GTIDs: source + ":1-5:tag:1"},
	"0-1-57":                               {Form: position.FormGTIDs, GTIDs: "0-1-57"},
	"1-2-9, 0-1-57":                        {Form: position.FormGTIDs, GTIDs: "0-1-57,1-2-9"},
	"2026-03-02T00:30:00+09:00":            {Form: position.FormTime, Time: time.Date(2026, 3, 1, 15, 30, 0, 0, time.UTC)},
	"2026-03-01 15:30:00.25z":              {Form: position.FormTime, Time: time.Date(2026, 3, 1, 15, 30, 0, 25e7, time.UTC)},
}

var mistakes = map[string]string{
	"":                         "give a saved name",
	"binlog.000007:":           "FILE:OFFSET",
	"binlog.000007:-4":         "FILE:OFFSET",
	"binlog.000007:4294967296": "past 4 GB",
	"2026-03-01 15:30:00":      "with a zone",
	"2026-02-30T15:30:00Z":     "with a zone",
	source:                     "not a GTID set",
	source + ":5-1":            "not a GTID set",
	"0-1-57,":                  "not a GTID set",
}

func TestEachFormOfPositionIsRead(t *testing.T) {
	for text, want := range specs {
		got, err := position.Parse(text)
		must(t, err)
		equal(t, text, got, want)
		equal(t, text+" can be a name", position.CheckName(text) == nil, want.Form == position.FormName)
	}
}

func TestAMistakeInAPositionHasItsFix(t *testing.T) {
	for text, want := range mistakes {
		if spec, err := position.Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %+v and %v, want an error with %q", text, spec, err, want)
		}
	}
	if _, err := position.Parse(source + strings.Repeat(":1", 1<<20)); err == nil || !strings.Contains(err.Error(), "at most 64 KB") {
		t.Errorf("a position of 2 MB gave %v", err)
	}
}

// What is accepted must mean the same when it is printed and read again.
func FuzzParse(f *testing.F) {
	for text := range specs {
		f.Add(text)
	}
	for text := range mistakes {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		spec, err := position.Parse(text)
		if err != nil {
			return
		}
		printed := map[position.Form]string{
			position.FormNow: "now", position.FormEarliest: "earliest", position.FormName: spec.Name, position.FormGTIDs: spec.GTIDs + "," + spec.GTIDs,
			position.FormOffset: fmt.Sprintf("./%s:%d", spec.File, spec.Offset), position.FormTime: spec.Time.Format(time.RFC3339Nano),
		}[spec.Form]
		again, err := position.Parse(printed)
		must(t, err)
		equal(t, "read again", again, spec)
		if here := (position.Position{Server: "a", GTIDs: spec.GTIDs}); spec.Form == position.FormGTIDs {
			equal(t, "a set reaches itself", here.Reached(position.Position{Server: "b", GTIDs: spec.GTIDs}), true)
		}
	})
}
