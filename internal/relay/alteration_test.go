package relay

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
		l.Columns = append(l.Columns, column.Column{Name: name, Type: dataType, Labels: []string{"DELAY", "GO"}})
	}
	return l
}

func TestOnlyDDLThatRespellsIsAGap(t *testing.T) {
	// The trigger is given by its number in the ENUM.
	rule := &transfer.Rule{ID: "id", User: "user", Status: "status", IsTrigger: func(c *column.Column, status []byte) (bool, error) {
		return c.Type == "enum" && string(status) == "GO", nil
	}}
	for history, want := range map[string]cdc.Cause{
		"id int, user int > user varchar, id bigint > id decimal, user int > id varchar, user int": "",
		"id binary, user uuid > id varbinary, user char":                                           "",
		"id int, user int > no bigint, owner int":                                                  "",
		"no int, owner int > id int, user bigint":                                                  "",
		"no int > no int, id binary, user int":                                                     "",
		"id int >  > id bigint":                                                                    "",
		"status enum > status enum":                                                                "",

		"id varchar > id varbinary":                   causeIDs,
		"id varchar > id int":                         causeIDs,
		"id varbinary > id binary":                    causeIDs,
		"id binary, user binary > id uuid, user char": causeIDs,
		"id char > no binary":                         causeIDs,
		"no char > id binary":                         causeIDs,
		"id int, no int > no int":                     causeIDs,
		"id char >  > id binary":                      causeIDs,
		"user varbinary > user varchar":               cdc.CauseLayout,
		"user int > user enum":                        cdc.CauseLayout,
		"status enum > status varchar":                cdc.CauseLayout,
	} {
		watch, layouts := spellings{rule: rule}, strings.Split(history, " > ")
		var got cdc.Cause
		for i := 1; i < len(layouts) && got == ""; i++ {
			if gap, ok := errors.AsType[*cdc.Gap](watch.admit(cdc.Alteration{Before: layout(layouts[i-1]), After: layout(layouts[i])})); ok {
				got = gap.Cause
			}
		}
		if got != want {
			t.Errorf("%s: got the gap %q, want %q", history, got, want)
		}
	}
}
