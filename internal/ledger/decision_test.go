package ledger_test

import (
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/ledger"
	"github.com/binlane/binlane/internal/stack"
	"github.com/binlane/binlane/internal/stack/stacktest"
	"github.com/binlane/binlane/transfer"
)

func about(id string) ledger.Decision {
	return ledger.Decision{Transfer: id, User: id[:1], By: "kim", Note: "it's checked"}
}

func (in *instance) resolve(id string, as transfer.Outcome) error {
	_, err := in.Resolve(in.t.Context(), &in.rules, about(id), as)
	return err
}

func (in *instance) retry(d ledger.Decision) error {
	_, err := in.Retry(in.t.Context(), d)
	return err
}

func (in *instance) exclude(d ledger.Decision) error {
	_, err := in.Exclude(in.t.Context(), &in.rules, d)
	return err
}

func TestResolveFreesALaneInDoubt(t *testing.T) {
	for as, next := range map[transfer.Outcome]string{
		transfer.OutcomeSucceeded: "a2", transfer.OutcomeRejected: "a2", transfer.OutcomeNotExecuted: "a1",
	} {
		t.Run(string(as), func(t *testing.T) {
			in := start(t)
			in.doubt("a1")
			in.enter("a2")
			in.claim()
			must(t, in.resolve("a1", as))
			in.claim(next)
			equal(t, "the decisions", in.stored("decisions", "CONCAT_WS('/', transfer_id, decision, decided_by, note)"), "a1/resolve "+string(as)+"/kim/it's checked")
		})
	}
}

func TestOfTwoOperatorsOneDecides(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		in := startOn(t, server)
		in.doubt("a1")
		var operators sync.WaitGroup
		var decided atomic.Int32
		for _, as := range []transfer.Outcome{transfer.OutcomeSucceeded, transfer.OutcomeRejected, transfer.OutcomeNotExecuted} {
			operators.Go(func() {
				if in.resolve("a1", as) == nil {
					decided.Add(1)
				}
			})
		}
		operators.Wait()
		equal(t, "decisions accepted", decided.Load(), 1)
		equal(t, "decisions stored", in.stored("decisions", "transfer_id"), "a1")
	})
}

func TestNoDecisionErasesASuccess(t *testing.T) {
	in := start(t)
	in.answer(in.doubt("a1"), transfer.OutcomeSucceeded)
	wantError(t, in.resolve("a1", transfer.OutcomeNotExecuted), "succeeded")
	wantError(t, in.retry(about("a1")), "succeeded")
	wantError(t, in.exclude(about("a1")), "succeeded")
	in.want("a1", "succeeded")
	equal(t, "the decisions", in.stored("decisions", "decision"), "")
}

func TestRetryGoesToTheEndOfTheRowsLaneUnderANewKey(t *testing.T) {
	in := start(t)
	in.enter("a1")
	in.answer(in.claim("a1")[0], transfer.OutcomeRejected)
	other := in.join(1)
	other.enter("b1")
	for range 2 {
		must(t, in.retry(ledger.Decision{Transfer: "a1", User: "b", Partition: 1}))
	}
	in.want("a1", "rejected", "waiting")
	in.claim()
	other.answer(other.claim("b1")[0], transfer.OutcomeSucceeded)
	equal(t, "the attempt", other.claim("a1")[0].Attempt, 2)
}

func TestRetryNeedsALane(t *testing.T) {
	in := start(t)
	in.intake(arrival("1", "", "event"))
	wantError(t, in.retry(ledger.Decision{Transfer: "1"}), "no usable user")
	in.want("1", "skipped")
}

func TestAHeldLaneWaitsForRetryOrExclude(t *testing.T) {
	in := start(t)
	in.rules.MaxAge = 24 * time.Hour
	first, second := arrival("a1", "a", "first"), arrival("a2", "a", "second")
	first.Move.At, second.Move.At = time.Now().Add(-25*time.Hour), time.Now().Add(-25*time.Hour)
	in.intake(first, second)
	in.claim()
	in.claim()
	in.want("a1", "held")
	in.want("a2", "waiting")

	must(t, in.exclude(about("a1")))
	in.claim()
	in.want("a2", "held")
	must(t, in.retry(about("a2")))
	in.claim("a2")
}

func TestExcludeHoldsUntilRetry(t *testing.T) {
	in := start(t)
	must(t, in.exclude(about("a1"))) // before its record comes
	in.enter("a1")
	in.claim()
	in.want("a1", "excluded", "skipped")
	must(t, in.retry(about("a1")))
	in.claim("a1")
	wantError(t, in.exclude(about("a1")), "binlane resolve")
}

func TestADryRunStoresNothing(t *testing.T) {
	in := start(t)
	in.enter("a1")
	d := about("a1")
	d.DryRun = true
	e, err := in.Exclude(t.Context(), &in.rules, d)
	must(t, err)
	equal(t, "the state that it would get", e.State, transfer.StateExcluded)
	equal(t, "the decisions", in.stored("decisions", "decision"), "")
	in.claim("a1")
}
