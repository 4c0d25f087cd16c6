package ledger_test

import (
	"crypto/sha256"
	"testing"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/payout/machine"
	"github.com/binlane/binlane/transfer"
)

func TestAnAcceptanceReplacesTheLastAndIsInTheStory(t *testing.T) {
	onEach(t, func(t *testing.T, in *instance) {
		in.enter("a1")
		for _, note := range []string{"first", "second"} {
			accepted := []ledger.Acceptance{{Transfer: "a1", Kind: "x", Digest: string(noise(note, sha256.Size))}}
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
