package ledger_test

import (
	"slices"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/transfer"
)

func TestAReportFindsWhatEachLaneWaitsFor(t *testing.T) {
	onEach(t, func(t *testing.T, in *instance) {
		in.doubt("a1")
		in.rules.Idempotent = true
		in.restart()
		in.pause(oddBank)
		in.enter("a2", "a3")
		in.enterFor(oddBank, "b1", "b2", "c1", "c2")
		in.enterFor("A", "d1", "d2")
		in.claim("d1")
		wantDoubts := func(when, want string) {
			t.Helper()
			count, first, err := in.Doubts(in.ctx(), 10)
			must(t, err)
			equal(t, "the doubts "+when, idsOf(first), want)
			equal(t, "their count "+when, count, len(first))
		}
		wantDoubts("during a first call", "")
		in.elapse(2 * time.Hour)
		in.claim()
		wantDoubts("after its deadline", "d1")
		in.elapse(time.Minute)
		in.enterFor("B", "e1", "f1")
		calls := in.claim("d1", "e1", "f1")
		wantDoubts("during the repeat", "d1")
		for _, call := range calls {
			if call.Transfer == "e1" {
				refusal := answerTo(call, transfer.OutcomeNotExecuted)
				refusal.RetryAfter = time.Hour
				in.hear(refusal)
			}
		}
		in.claim()

		stalled, whole, err := in.Stalls(in.ctx(), []string{oddBank})
		must(t, err)
		equal(t, "whether all were counted", whole, true)
		equal(t, "the stalls", stalled, []ledger.Stalled{
			{Stall: ledger.StallDecision, Entries: 3}, {Stall: ledger.StallAnswer, Destination: "A", Entries: 2},
			{Stall: ledger.StallBackoff, Destination: "B", Entries: 1}, {Stall: ledger.StallQueue, Destination: oddBank, Entries: 4},
		})
		spread := got(in.Spread(in.ctx()))
		slices.Sort(spread.Unchecked)
		equal(t, "the spread", spread, ledger.Spread{
			Entries:   map[string]int64{oddBank: 2, "A": 1, "B": 2},
			Unchecked: []string{"a2", "a3", "b2", "c2", "d2"},
			InFlight:  map[string]int{"A": 1, "B": 1},
		})
	})
}

func TestAReportCountsOnlySoManyStalledEntries(t *testing.T) {
	in := start(t)
	in.doubt("a1")
	in.intake(many(ledger.MostStalled, "behind", "a")...)
	stalled, whole, err := in.Stalls(in.ctx(), nil)
	must(t, err)
	equal(t, "the stalls", stalled, []ledger.Stalled{{Stall: ledger.StallDecision, Entries: ledger.MostStalled}})
	equal(t, "whether all were counted", whole, false)
}
