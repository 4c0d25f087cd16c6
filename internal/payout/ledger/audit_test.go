package ledger_test

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/payout/machine"
	"github.com/binlane/binlane/transfer"
)

func TestAShortAuditsResultAndFindingsAreKept(t *testing.T) {
	onEach(t, func(t *testing.T, in *instance) {
		equal(t, "the result before any", got(in.Audited(in.ctx())), ledger.Audited{})
		equal(t, "the bookmark before any", got(in.AuditBookmark(in.ctx())), nil)
		must(t, in.SaveAudit(in.ctx(), ledger.Audited{Counts: map[string]int{"x": 9}}, []byte("former")))
		must(t, in.SaveAudit(in.ctx(), ledger.Audited{Counts: map[string]int{"x": 1, "y": 2}, Why: strings.Repeat("w", 5000)}, []byte("latest")))
		a := got(in.Audited(in.ctx()))
		near(t, "its time", a.At.Add(a.Age), now())
		equal(t, "the total, the length of why, and the bookmark", fmt.Sprint(a.Total(), len(a.Why), " ", string(got(in.AuditBookmark(in.ctx())))), "3 1000 latest")

		found := []ledger.Finding{{Transfer: "a\x00'", Kind: "x"}, {Transfer: "b", Kind: "x"}, {Transfer: "b", Kind: "y"}, {Transfer: "c", Kind: "y"}}
		must(t, in.ChangeFindings(in.ctx(), found, nil))
		must(t, in.ChangeFindings(in.ctx(), found[:1], found[1:2]))
		equal(t, "the findings", got(in.Findings(in.ctx(), []string{"a\x00'", "b"})), []ledger.Finding{found[0], found[2]})
		equal(t, "a page of their transfers", got(in.WithFindings(in.ctx(), "b", 1)), []string{"b"})
		equal(t, "their counts", got(in.CountFindings(in.ctx())), map[string]int{"x": 1, "y": 2})
	})
}

func TestAnAcceptanceReplacesTheLastAndIsInTheStory(t *testing.T) {
	onEach(t, func(t *testing.T, in *instance) {
		in.enter("a1")
		for _, note := range []string{"first", "second"} {
			accepted := []ledger.Acceptance{{Finding: ledger.Finding{Transfer: "a1", Kind: "x"}, Digest: string(noise(note, sha256.Size))}}
			must(t, in.Accept(in.ctx(), accepted, ledger.Signature{By: "kim", Note: note}))
			equal(t, "the acceptances", got(in.Acceptances(in.ctx(), []string{"a1", "b1"})), accepted)
		}
		var decisions []string
		for _, d := range got(in.Story(in.ctx(), "a1")).Decisions {
			decisions = append(decisions, d.What+" "+d.By+" "+d.Note)
		}
		equal(t, "the decisions", decisions, []string{"accept kim first", "accept kim second"})
	})
}

func TestATransfersRemovalsAreItsLatestAndTheTables(t *testing.T) {
	onEach(t, func(t *testing.T, in *instance) {
		at := func(offset uint64) attempt.Move {
			return attempt.Move{Kind: transfer.KindBinlog, Start: logged(offset)}
		}
		must(t, in.NoteRemovals(in.ctx(), map[ledger.Removal]attempt.Move{{Transfer: "a1"}: at(1)}))
		equal(t, "the removals", got(in.Removals(in.ctx(), "a1", "b1")), map[string]attempt.Removals{"a1": {Deleted: at(1)}})
		must(t, in.NoteRemovals(in.ctx(), map[ledger.Removal]attempt.Move{{Transfer: "a1"}: at(2), {AnyRow: true}: at(3)}))
		found := got(in.owner.Read(in.ctx(), machine.Wants{Removals: []string{"a1", "b1"}}))
		equal(t, "the later ones", found.Removals, map[string]attempt.Removals{"a1": {Deleted: at(2), Emptied: at(3)}, "b1": {Emptied: at(3)}})
	})
}
