package export

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/payout/template"
	"github.com/binlane/binlane/transfer"
)

func TestResultsAreColumns(t *testing.T) {
	assign := func(column, text string) source.Assignment {
		value, err := template.Parse(text, template.Scope{Kinds: []template.Kind{template.Answer, template.Now, template.ID}})
		must(t, err)
		return source.Assignment{Column: column, Value: &value}
	}
	set := source.Set{
		Always:    []source.Assignment{assign("at", "{now}"), assign("memo", "{now|unix_seconds}")},
		Succeeded: []source.Assignment{assign("ref", "{id}/{answer.a.ref}"), {Column: "why"}},
		Rejected:  []source.Assignment{assign("why", "{answer}")},
	}
	results := Results{Set: set, LookupPaths: []string{"a.ref", "job"}}
	layout, err := NewLayout(Flags{Format: "csv", Columns: []string{"REF", "why", "answer.a.ref", "all=answer", "at", "memo", "set.memo"}}, fields, results)
	must(t, err)
	ended := time.Unix(1800000000, 0)
	transfers := []Transfer{
		{ID: "1", State: transfer.StateSucceeded, EndedAt: ended, Fields: []byte(`{"memo":"m"}`), Result: []byte(`{"a.ref":"=R1","":"ok"}`)},
		{ID: "2", State: transfer.StateRejected, EndedAt: ended, Result: []byte(`{"":"@no"}`)},
		{ID: "3", State: transfer.StateSucceeded, EndedAt: ended},
		{ID: "4", State: transfer.StateDeferred, EndedAt: ended},
	}
	each := func(visit func(*Transfer) error) error {
		for _, t := range transfers {
			if err := visit(&t); err != nil {
				return err
			}
		}
		return nil
	}
	batch, err := layout.Write(each)
	must(t, err)
	defer batch.Close()
	var text bytes.Buffer
	_, err = text.ReadFrom(batch.Reader())
	must(t, err)
	const want = `REF,why,answer.a.ref,all,at,memo,set.memo
1/=R1,,'=R1,ok,2027-01-15T08:00:00.000000Z,m,1800000000
,'@no,,'@no,2027-01-15T08:00:00.000000Z,,1800000000
,,,,2027-01-15T08:00:00.000000Z,,1800000000
,,,,,,
`
	if text.String() != want {
		t.Errorf("got\n%s", &text)
	}

	_, err = NewLayout(Flags{Format: "csv", Columns: []string{"answer.a"}}, fields, results)
	wantError(t, err, "set.ref, set.why, answer, answer.a.ref, answer.job")

	layout, err = NewLayout(Flags{Format: "csv", Columns: []string{"ref"}}, fields, results)
	must(t, err)
	transfers = slices.Insert(transfers, 0, Transfer{Pruned: true})
	_, err = layout.Write(each)
	wantError(t, err, "pruned")
}
