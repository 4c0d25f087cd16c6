package ledger_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/payout/machine"
	"github.com/binlane/binlane/transfer"
)

func (in *instance) census() ledger.Census { return got(in.Census(in.ctx())) }

// wantCounted fails unless the counts are those of the entries, and each state's list has as many.
func (in *instance) wantCounted(after string) {
	in.t.Helper()
	states := strings.Split(in.stored("entries", "state"), ",")
	for state, count := range in.census().Counts {
		stored := slices.DeleteFunc(slices.Clone(states), func(s string) bool { return s != string(state) })
		listed := got(in.List(in.ctx(), inStates(state), ledger.Page{Limit: 100}))
		equal(in.t, fmt.Sprintf("the count and the list of %s after %s", state, after), []int{int(count), len(listed)}, []int{len(stored), len(stored)})
	}
}

func TestTheCountsFollowEveryKindOfChange(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		in := startOn(t, server, 2).join(0, 1)
		must(t, in.ExcludeExisting(in.ctx(), moves("x1")))
		in.wantCounted("the first start")
		in.doubt("z1")
		in.wantCounted("a deadline")
		in.enter("a1", "a2", "a3", "b1", "c1", "d1", "e1")
		in.intake(arrival("a1", "a", "move"), arrival("n1", "", "no user"))
		in.wantCounted("intake")
		in.deliver(moves("f1")...)
		calls := in.claim("a1", "b1", "c1", "d1", "e1", "f1")
		in.wantCounted("claims")
		for i, outcome := range []transfer.Outcome{
			transfer.OutcomeSucceeded, transfer.OutcomeRejected, transfer.OutcomeDeferred, transfer.OutcomeNotExecuted, transfer.OutcomeUnknown,
		} {
			in.answer(outcome, calls[i], calls[i])
		}
		in.wantCounted("answers")
		in.join(1).answer(transfer.OutcomeSucceeded, calls[1])
		in.wantCounted("a late success, at another owner")

		must(t, in.decide(ledger.Decision{Order: machine.Order{Verb: machine.VerbExclude}, DryRun: true}, about("a3")))
		wantError(t, in.exclude(about("a1")), "succeeded")
		must(t, in.exclude(about("a3")))
		must(t, in.exclude(about("y1")))
		must(t, in.retry(about("c1")))
		must(t, in.resolve("z1", transfer.OutcomeRejected))
		in.wantCounted("decisions")

		recovery := in.beginRecovery()
		must(t, recovery.Entries(in.ctx()))
		must(t, recovery.Rows(in.ctx(), moves("r1")))
		must(t, recovery.End(in.ctx()))
		in.wantCounted("a recovery")
		equal(t, "held and ended", []int64{in.census().Counts[transfer.StateHeld], in.census().Ended()}, []int64{2, 9})
	})
}

func TestWrongCountsStopNoPayment(t *testing.T) {
	in := start(t)
	in.enter("a1")
	in.update("pipelines", "count_waiting = 0, count_held = -1", "TRUE")
	in.answer(transfer.OutcomeSucceeded, in.claim("a1")...)
	in.want("a1", "succeeded")
}

func TestAnOutlookFindsTheHeldLanesAndTheOldestWait(t *testing.T) {
	onEach(t, func(t *testing.T, in *instance) {
		equal(t, "with no entry", got(in.Outlook(in.ctx(), 1)), ledger.Outlook{})
		in.doubt("a1", "b1")
		o := got(in.Outlook(in.ctx(), 1))
		equal(t, "the held lanes", fmt.Sprint(o.Undecided, " ", idsOf(o.First), " ", o.First[0].Call, " ", o.Moving), "2 a1 1 false")

		moved, replayed := arrival("c1", "c", "move"), arrival("d1", "d", "move")
		moved.Move.At = moved.Move.At.Add(-time.Hour)
		replayed.Move = attempt.Move{Kind: transfer.KindReplay, At: moved.Move.At.Add(-time.Hour)}
		in.intake(moved, replayed)
		o = got(in.Outlook(in.ctx(), 4))
		equal(t, "moving", o.Moving, true)
		equal(t, "the oldest wait", o.WaitingSince, moved.Move.At)
	})
}
