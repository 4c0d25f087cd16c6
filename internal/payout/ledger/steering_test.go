package ledger_test

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/transfer"
)

// oddBank needs escapes, and is no valid text in some character sets.
const oddBank = "b'\\?%é"

// sendTo gives the heads their turn with rows that have the destination.
func (in *instance) sendTo(destination string, heads []ledger.Head) []ledger.Claim {
	in.t.Helper()
	turns := in.turns(heads)
	for i := range turns {
		turns[i].Row.Destination = destination
	}
	return in.advance(nil, turns).Claims
}

func (in *instance) enterFor(destination string, ids ...string) []ledger.Claim {
	in.t.Helper()
	in.enter(ids...)
	return in.sendTo(destination, in.chores(attempt.ChoreCall))
}

func (in *instance) queued(destination string, partitions []int, want ...string) []ledger.Head {
	in.t.Helper()
	heads, err := in.Queued(in.t.Context(), destination, partitions, 2)
	must(in.t, err)
	var got []string
	for _, h := range heads {
		got = append(got, h.Transfer)
		if !h.Queued || h.Destination != destination {
			in.t.Errorf("got %+v", h)
		}
	}
	equal(in.t, "the queued transfers", got, want)
	return heads
}

func (in *instance) pause(destination string) {
	in.t.Helper()
	_, err := in.Pause(in.t.Context(), destination, ledger.Signature{By: "kim"})
	must(in.t, err)
}

func (in *instance) resume(destination string) {
	in.t.Helper()
	was, err := in.Resume(in.t.Context(), destination, ledger.Signature{By: "kim"})
	must(in.t, err)
	equal(in.t, "paused before", was.Paused, true)
}

func TestADestinationsTransfersWaitAsideWhileItIsPausedOrFull(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		in, ctx := startOn(t, server), t.Context()
		in.limits.PerDestination = 1
		in.pause(oddBank)
		equal(t, "claims while paused", len(in.enterFor(oddBank, "a1", "b1", "c1")), 0)
		equal(t, "claims under the cap", len(in.enterFor("A", "d1", "e1")), 1)
		equal(t, "heads in the others' way", len(in.chores(attempt.ChoreCall)), 0)
		in.queued(oddBank, []int{0, 1}, "a1", "b1")
		in.queued(oddBank, []int{1})

		for after, want := range map[string][]string{"": {"A", oddBank}, "A": {oddBank}, oddBank: nil} {
			queues, err := in.Queues(ctx, after, 5)
			must(t, err)
			equal(t, "the queues after "+after, queues, want)
		}
		for destination, want := range map[string]int{gate.Whole: 1, "A": 1, "a": 0, oddBank: 0} {
			count, err := in.InFlight(ctx, destination)
			must(t, err)
			equal(t, "in flight at "+destination, count, want)
		}
		recent, err := in.RecentDestinations(ctx)
		must(t, err)
		equal(t, "recent destinations", recent, []string{oddBank, "A"})
		gates, err := in.Gates(ctx)
		must(t, err)
		maps.DeleteFunc(gates, func(_ string, g *gate.Gate) bool { return !g.Paused })
		equal(t, "paused gates", slices.Collect(maps.Keys(gates)), []string{oddBank})

		in.pause(gate.Whole)
		in.resume(oddBank)
		equal(t, "the wait", in.standing().Opening.CallIn, gate.Forever)
		equal(t, "claims while all are paused", len(in.sendTo(oddBank, in.queued(oddBank, []int{0}, "a1", "b1"))), 0)
		in.resume(gate.Whole)
		equal(t, "claims after both are resumed", len(in.sendTo(oddBank, in.queued(oddBank, []int{0}, "a1", "b1"))), 1)
		in.queued(oddBank, []int{0}, "b1", "c1")
	})
}

func TestARetryHasAQueuedRowCheckedAgain(t *testing.T) {
	in := start(t)
	in.pause("DOWN")
	in.enterFor("DOWN", "a1", "b1")
	must(t, in.retry(about("b1")))
	equal(t, "claims at the row's new destination", len(in.sendTo("UP", in.chores(attempt.ChoreCall))), 1)
}

func (in *instance) doubts(lookups bool, busy []string, want ...string) ([]*attempt.Entry, time.Time) {
	in.t.Helper()
	entries, now, err := in.Doubts(in.t.Context(), lookups, []int{0, 1}, busy, 10)
	must(in.t, err)
	var got []string
	for _, e := range entries {
		got = append(got, e.Transfer)
	}
	equal(in.t, "the lookups that are due", slices.Sorted(slices.Values(got)), want)
	return entries, now
}

func TestALookupIsDueAtTheDeadlineAndFreesItsLane(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		in := startOn(t, server)
		in.rules.Lookups = attempt.Lookups{Enabled: true, NamesKey: true}
		in.enterFor(oddBank, "a1", "a2")
		in.enterFor("A", "b1")
		in.doubts(true, nil)
		in.elapse(2 * time.Hour)
		in.claim()
		in.doubts(false, nil)
		in.doubts(true, nil, "a1", "b1")
		in.doubts(true, []string{oddBank}, "b1")
		due, now := in.doubts(true, []string{"A"}, "a1")

		lookUp := func(outcome transfer.Outcome) *ledger.Change {
			change, err := in.LookedUp(t.Context(), &in.rules, ledger.Lookup{
				Ref: ledger.Ref{Seq: due[0].Seq, Transfer: "a1"}, Lookup: attempt.Lookup{Call: due[0].Call, AskedAt: now, Outcome: outcome, RetryAfter: time.Hour, Proven: true},
			})
			must(t, err)
			return change
		}
		equal(t, "the change without settle_after", lookUp(transfer.OutcomeNotExecuted), nil)
		in.doubts(true, nil, "b1")
		in.claim()
		equal(t, "the state", lookUp(transfer.OutcomeSucceeded).Entry.State, transfer.StateSucceeded)
		equal(t, "the answers", in.stored("answers", "outcome"), "succeeded")
		in.claim("a2")
	})
}

func TestALedgerIsIdleOnlyWhileNoLaneHasAHead(t *testing.T) {
	in := start(t)
	in.enter("a1")
	for _, chore := range []attempt.Chore{
		attempt.ChoreCall, attempt.ChoreRepeat, attempt.ChoreLookUp, attempt.ChoreAwait, attempt.ChoreDecide, attempt.ChoreNone,
	} {
		stacktest.Exec(t, in.db, "UPDATE entries SET chore = ? WHERE"+ofPipeline, string(chore), in.rules.Name)
		standing, err := in.Standing(t.Context())
		must(t, err)
		equal(t, "idle with the chore "+string(chore), standing.Idle, chore == attempt.ChoreNone)
	}
}

func TestOnlyTheChoresWhoseTimeHasComeAreDue(t *testing.T) {
	in := start(t)
	in.enter("a1")
	in.claim("a1")
	for _, want := range []int{0, 1} {
		due, err := in.Due(t.Context(), attempt.ChoreAwait, []int{0, 1}, 10)
		must(t, err)
		equal(t, "the calls past their deadline", len(due), want)
		in.elapse(2 * time.Hour)
	}
}
