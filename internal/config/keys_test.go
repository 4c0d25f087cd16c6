package config

import (
	"slices"
	"testing"
)

func TestListsOfIDColumnsAndTriggersKeepTheirOrder(t *testing.T) {
	c := must(load(t, inSource("columns: {id: [trade_date, seq]}\n  trigger: [RETRY, 010]")+`schedule: {from: LATER, due: at, due_format: "%Y%m%d"}`))
	if !slices.Equal(c.Source.Columns.ID, []string{"trade_date", "seq"}) || !slices.Equal(c.Source.Trigger, []string{"RETRY", "010"}) || c.Schedule.DueFormat.String() != "%Y%m%d" {
		t.Errorf("got %v, %v and %v", c.Source.Columns.ID, c.Source.Trigger, c.Schedule.DueFormat)
	}
}

func TestMistakesInKeysTriggersAndDueFormats(t *testing.T) {
	triggers := inSource("trigger: [READY, RETRY]")
	wantMistakes(t, []mistake{
		{"no id column", inSource("columns: {id: []}"), "6: source.columns.id: the list has 0 columns"},
		{"id columns without brackets", inSource("columns:\n    id: day, seq"), `7: source.columns.id: "day, seq" is not one column's name; put several in brackets`},
		{"an id column twice", inSource("columns: {id: [seq, SEQ]}"), `6: source.columns.id[1]: "SEQ" is listed twice`},
		{"the status in the id", inSource("columns: {id: [seq, status]}"), "6: source.columns: the status column is also the id"},
		{"the version in the id", inSource("columns: {id: [seq, v], version: v}"), "6: source.columns.version: this column has another part"},
		{"no trigger", inSource("trigger: []"), "6: source.trigger: the list is empty"},
		{"a blank trigger", inSource("trigger: [READY, null]"), "6: source.trigger[1]: "},
		{"a trigger twice", inSource("trigger: [1, 01]"), `6: source.trigger[1]: "01" is listed twice`},
		{"a rejection that triggers", triggers + "writeback: {without_claim: true, rejected: retry}", `13: writeback.rejected: "retry" is also source.trigger`},
		{"a booking that triggers", triggers + "schedule: {from: RETRY, due: at}", `13: schedule.from: "RETRY" is also source.trigger`},
		{"a day first", minimal + `schedule: {from: A, due: at, due_format: "%d%m%Y"}`, "12: schedule.due_format: with %d in the place of %Y"},
		{"Java's pattern", minimal + "schedule: {from: A, due: at, due_format: yyyyMMdd}", "12: schedule.due_format: this is no format"},
	})
}
