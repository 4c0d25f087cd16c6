package main

import (
	"slices"
	"testing"

	"github.com/binlane/binlane/internal/dev/bank"
)

// This follows docs/adopting.md, in the worst case: neither system takes a row out of the trigger status before it pays.
func TestTheCutOverAndTheWayBack(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{source: "existing: exclude", bank: firstCalls("6", bank.PayAndDrop())})
	before := s.binlogEnd().String()
	s.insert("PREPARATION", 7, 7, 7, 7)
	s.move("1", "DONE") // the old system has paid 2 as well, but stopped before it wrote that
	wantTransfers(t, s.command(0, "tail", "--from", before, "--to", "now").Output(), "1 2 3 4")
	s.command(0, "check")

	relay := s.serve("relay")
	s.expect(7, "4", "3")
	s.book("PREPARATION", 7)
	if excluded := ask[listResult](s, "list", "--state", "excluded"); len(excluded) != 3 {
		t.Errorf("excluded %+v", excluded)
	}
	s.command(0, "retry", "4")
	s.command(0, "retry", "3")
	s.stop(relay)
	p := s.serve("run")
	s.awaitPaid()
	s.command(0, "replay", "--from", before)

	s.book("PREPARATION", 7)
	s.insert("PREPARATION", 7)
	s.awaitEntries("6", "in_doubt")
	s.awaitEntries("7", "waiting")
	s.stop(p)
	s.awaitPaid()
	if open := ask[listResult](s, "list", "--state", "sending,in_doubt"); len(open) != 1 {
		t.Errorf("in doubt: %+v", open)
	}
	s.command(0, "resolve", "6", "--as", "succeeded")
	want := []leftOut{{"2", "excluded"}, {"3", "succeeded"}, {"4", "succeeded"}, {"5", "succeeded"}, {"6", "succeeded"}}
	if swept := ask[sweepResult](s, "sweep", "--dry-run"); swept.Published != 1 || !slices.Equal(swept.LeftOut, want) {
		t.Errorf("the old system would take %d rows, and must be kept from %+v", swept.Published, swept.LeftOut)
	}
}
