package ledger_test

import (
	"strings"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/transfer"
)

// choose fails unless the filter chooses these transfers, in this order.
func (in *instance) choose(verb ledger.Verb, filter ledger.Filter, want string) (subjects []ledger.Subject) {
	in.t.Helper()
	var got []string
	must(in.t, in.Choose(in.t.Context(), filter, verb, func(c ledger.Chosen) error {
		got, subjects = append(got, c.Transfer), append(subjects, ledger.Subject{Transfer: c.Transfer, User: c.User, Chosen: &c})
		return nil
	}))
	equal(in.t, "the transfers chosen", strings.Join(got, " "), want)
	return subjects
}

func inStates(states ...transfer.State) ledger.Filter { return ledger.Filter{States: states} }

func TestALaneIsExcludedFromItsEndAndRetriedFromItsStart(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		in := startOn(t, server)
		in.enter("a1", "a2", "b1", "a3")
		in.intake(arrival("a1", "a", "a sweep"))
		for _, s := range in.choose(ledger.VerbExclude, ledger.Filter{User: "a"}, "a3 a2 a1") {
			must(t, in.exclude(s))
		}
		for _, s := range in.choose(ledger.VerbRetry, inStates(transfer.StateExcluded), "a1 a2 a3") {
			must(t, in.retry(s))
		}
		in.claim("b1", "a1")
	})
}

func TestAChosenEntryThatChangedIsLeft(t *testing.T) {
	in := start(t)
	in.doubt("a1")
	notExecuted := ledger.Decision{Verb: ledger.VerbResolve, As: transfer.OutcomeNotExecuted}
	doubted := in.choose(ledger.VerbResolve, inStates(transfer.StateInDoubt), "a1")[0]
	must(t, in.decide(notExecuted, doubted))
	wantError(t, in.exclude(doubted), "was in_doubt when it was chosen, and is now waiting")

	// The state is the same again, but the operator knows nothing of this call.
	in.claim("a1")
	in.elapse(2 * time.Hour)
	in.claim()
	wantError(t, in.decide(notExecuted, doubted), "call number 2")
	in.want("a1", "in_doubt")
}

func TestAnEntryThatIsHistoryStandsForNothing(t *testing.T) {
	in := start(t)
	in.enter("a1", "b1")
	for _, c := range in.claim("a1", "b1") {
		in.answer(c, transfer.OutcomeRejected)
	}
	in.intake(arrival("a1", "a", "a replay"))
	in.claim()
	must(t, in.exclude(about("b1")))
	in.want("a1", "rejected", "skipped")
	in.want("b1", "rejected", "excluded")

	wantError(t, in.retry(in.choose(ledger.VerbRetry, inStates(transfer.StateSkipped), "a1")[0]), "entry 1 is rejected")
	rejected := in.choose(ledger.VerbRetry, inStates(transfer.StateRejected, transfer.StateSkipped), "a1 b1")
	must(t, in.retry(rejected[0]))
	wantError(t, in.retry(rejected[1]), "entry 4 is excluded")

	in.enter("c1")
	in.intake(arrival("c1", "d", "to another user"))
	wantError(t, in.exclude(in.choose(ledger.VerbExclude, ledger.Filter{User: "c"}, "c1")[0]), "entry 7 is waiting")
}
