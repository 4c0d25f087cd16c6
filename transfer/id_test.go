package transfer_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/transfer"
)

func TestOnlyAnIDOfSeveralColumnsIsEncoded(t *testing.T) {
	equal(t, "one column", transfer.JoinID("a/b%"), "a/b%")
	equal(t, "one column, split", transfer.SplitID("a/b%2F", 1), []string{"a/b%2F"})
	equal(t, "three columns", transfer.JoinID("a/b", "", "%2F 가"), "a%2Fb//%252F 가")
	equal(t, "too few parts", transfer.SplitID("a", 2), nil)
	equal(t, "too many parts", transfer.SplitID("a/b/c", 2), nil)
}

func FuzzSplitIDUndoesJoinID(f *testing.F) {
	f.Add("a/b", "%2F")
	f.Add("%", "25/%2f")
	f.Add("", "\xff")
	f.Fuzz(func(t *testing.T, a, b string) {
		equal(t, "the texts", transfer.SplitID(transfer.JoinID(a, b), 2), []string{a, b})
	})
}

func TestARuleWithSeveralIDColumnsAndTriggers(t *testing.T) {
	f := newFixture(t, stacktest.MySQL(t))
	f.exec("UPDATE transfers SET pin = 'a/%'")
	start := f.now()
	f.exec("UPDATE transfers SET status = 'DONE' WHERE id = 4", "UPDATE transfers SET memo = 'edited' WHERE id = 4",
		"BEGIN; UPDATE transfers SET status = 'PREPARATION' WHERE id = 4; UPDATE transfers SET status = 'DONE' WHERE id = 4; COMMIT",
		"UPDATE transfers SET pin = 'b' WHERE id = 4")
	rule := f.rule()
	rule.IDColumns = []string{"pin", "id"}
	rule.WhichTrigger = triggersAmong("PREPARATION", "DONE")
	var told []string
	rule.Removed = func(_ *cdc.Transaction, id []byte) error {
		told = append(told, "removed "+string(id))
		return nil
	}
	must(t, f.follow(start, func(tx *cdc.Transaction) error {
		return rule.Fold(tx, transfer.KindBinlog, func(r *transfer.Record) error {
			told = append(told, r.TransferID+" from "+string(r.From))
			return nil
		})
	}))
	equal(t, "what was told", told, []string{`a%2F%25/4 from "PREPARATION"`, "removed a%2F%25/4", "b/4 from "})
}

func triggersAmong(statuses ...string) func(*column.Column, []byte) (int, error) {
	return func(_ *column.Column, status []byte) (int, error) {
		return 1 + slices.Index(statuses, string(status)), nil
	}
}

func TestDDLOnAnyIDColumnOrTriggerIsAGap(t *testing.T) {
	const columns = "seq int, day datetime, status enum"
	for name, c := range map[string]struct {
		alter func(day, status *column.Column)
		want  cdc.Cause
	}{
		"a new label":           {func(_, status *column.Column) { status.Labels = []string{"NEW", "GO", "DELAY"} }, ""},
		"a lost trigger":        {func(_, status *column.Column) { status.Labels = []string{"DELAY"} }, cdc.CauseLayout},
		"a date":                {func(day, _ *column.Column) { day.Type = "date" }, transfer.CauseIDs},
		"fractions of a second": {func(day, _ *column.Column) { day.Scale = 6 }, transfer.CauseIDs},
	} {
		rule := transfer.Rule{IDColumns: []string{"seq", "day"}, Status: "status", WhichTrigger: triggersAmong("DELAY", "GO")}
		after := layout(columns)
		c.alter(&after.Columns[1], &after.Columns[2])
		var got cdc.Cause
		if gap, ok := errors.AsType[*cdc.Gap](rule.Admit(cdc.Alteration{Before: layout(columns), After: after})); ok {
			got = gap.Cause
		}
		equal(t, name, got, c.want)
	}
}
