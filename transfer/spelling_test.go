package transfer_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/transfer"
)

// layout reads "NAME TYPE, ...". "" is a missing table.
func layout(columns string) *column.Layout {
	if columns == "" {
		return nil
	}
	l := &column.Layout{}
	for definition := range strings.SplitSeq(columns, ", ") {
		name, dataType, _ := strings.Cut(definition, " ")
		dataType, zerofill := strings.CutSuffix(dataType, " zerofill")
		l.Columns = append(l.Columns, column.Column{Name: name, Type: dataType, Zerofill: zerofill, Labels: []string{"DELAY", "GO"}})
	}
	return l
}

func TestOnlyDDLThatRespellsIsAGap(t *testing.T) {
	// The trigger is given by its number in the ENUM.
	rule := transfer.Rule{ID: "id", User: "user", Status: "status", IsTrigger: func(c *column.Column, status []byte) (bool, error) {
		return c.Type == "enum" && string(status) == "GO", nil
	}}
	for history, want := range map[string]cdc.Cause{
		"id int, user int > user varchar, id bigint > id decimal, user int > id varchar, user int": "",
		"id binary, user uuid > id varbinary, user char":                                           "",
		"id int, user int > no bigint, owner int":                                                  "",
		"no int, owner int > id int, user bigint":                                                  "",
		"no int > no int, id binary, user int":                                                     "",
		"id int zerofill > id bigint":                                                              "",
		"id int >  > id bigint":                                                                    "",
		"status enum > status enum":                                                                "",

		"id varchar > id varbinary":                   transfer.CauseIDs,
		"id int zerofill > id char":                   transfer.CauseIDs,
		"id varchar > id int":                         transfer.CauseIDs,
		"id varbinary > id binary":                    transfer.CauseIDs,
		"id binary, user binary > id uuid, user char": transfer.CauseIDs,
		"id char > no binary":                         transfer.CauseIDs,
		"no char > id binary":                         transfer.CauseIDs,
		"id int, no int > no int":                     transfer.CauseIDs,
		"id char >  > id binary":                      transfer.CauseIDs,
		"user varbinary > user varchar":               cdc.CauseLayout,
		"user int > user enum":                        cdc.CauseLayout,
		"status enum > status varchar":                cdc.CauseLayout,
	} {
		watch, layouts := rule, strings.Split(history, " > ")
		var got cdc.Cause
		for i := 1; i < len(layouts) && got == ""; i++ {
			if gap, ok := errors.AsType[*cdc.Gap](watch.Admit(cdc.Alteration{Before: layout(layouts[i-1]), After: layout(layouts[i])})); ok {
				got = gap.Cause
			}
		}
		if got != want {
			t.Errorf("%s: got the gap %q, want %q", history, got, want)
		}
	}
}
