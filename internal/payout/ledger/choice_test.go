package ledger_test

import (
	"strings"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/payout/machine"
	"github.com/binlane/binlane/transfer"
)

// choose fails unless the filter chooses these transfers, in this order.
func (in *instance) choose(verb machine.Verb, filter ledger.Filter, want string) (subjects []machine.Subject) {
	in.t.Helper()
	var ids []string
	must(in.t, in.Choose(in.t.Context(), filter, verb, func(c machine.Chosen) error {
		ids, subjects = append(ids, c.Transfer), append(subjects, machine.Subject{Transfer: c.Transfer, User: c.User, Chosen: &c})
		return nil
	}))
	equal(in.t, "the transfers chosen", strings.Join(ids, " "), want)
	return subjects
}

func inStates(states ...transfer.State) ledger.Filter { return ledger.Filter{States: states} }

func TestALaneIsExcludedFromItsEndAndRetriedFromItsStart(t *testing.T) {
	onEach(t, func(t *testing.T, in *instance) {
		in.enter("a1", "a2", "b1", "a3")
		in.intake(arrival("a1", "a", "a sweep"))
		for _, s := range in.choose(machine.VerbExclude, ledger.Filter{User: "a"}, "a3 a2 a1") {
			must(t, in.exclude(s))
		}
		for _, s := range in.choose(machine.VerbRetry, inStates(transfer.StateExcluded), "a1 a2 a3") {
			must(t, in.retry(s))
		}
		in.claim("b1", "a1")
	})
}

func TestAChosenEntryThatChangedIsLeft(t *testing.T) {
	in := start(t)
	in.doubt("a1")
	notExecuted := ledger.Decision{Order: machine.Order{Verb: machine.VerbResolve, As: transfer.OutcomeNotExecuted}}
	doubted := in.choose(machine.VerbResolve, inStates(transfer.StateInDoubt), "a1")[0]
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
	onEach(t, func(t *testing.T, in *instance) {
		in.enter("a1", "b1")
		for _, c := range in.claim("a1", "b1") {
			in.answer(transfer.OutcomeRejected, c)
		}
		in.intake(arrival("a1", "a", "a replay"))
		in.claim()
		must(t, in.exclude(about("b1")))
		in.want("a1", "rejected", "skipped")
		in.want("b1", "rejected", "excluded")

		wantError(t, in.retry(in.choose(machine.VerbRetry, inStates(transfer.StateSkipped), "a1")[0]), "entry 1 is rejected")
		rejected := in.choose(machine.VerbRetry, inStates(transfer.StateRejected, transfer.StateSkipped), "a1 b1")
		must(t, in.retry(rejected[0]))
		wantError(t, in.retry(rejected[1]), "entry 4 is excluded")

		in.enter("c1")
		in.intake(arrival("c1", "d", "to another user"))
		wantError(t, in.exclude(in.choose(machine.VerbExclude, ledger.Filter{User: "c"}, "c1")[0]), "entry 7 is waiting")
	})
}
