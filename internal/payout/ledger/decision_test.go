package ledger_test

import (
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/payout/machine"
	"github.com/binlane/binlane/transfer"
)

func about(id string) machine.Subject {
	return machine.Subject{Transfer: id, User: id[:1], RowUser: id[:1]}
}

// decide returns the refusal, if there is one.
func (in *instance) decide(d ledger.Decision, s machine.Subject) error {
	d.By, d.Note = "kim", "it's checked"
	rulings, err := in.Decide(in.t.Context(), &in.rules, d, []machine.Subject{s})
	if err != nil {
		return err
	}
	return rulings[0].Refusal
}

func (in *instance) resolve(id string, as transfer.Outcome) error {
	return in.decide(ledger.Decision{Order: machine.Order{Verb: machine.VerbResolve, As: as}}, about(id))
}

func (in *instance) retry(s machine.Subject) error {
	return in.decide(ledger.Decision{Order: machine.Order{Verb: machine.VerbRetry}}, s)
}

func (in *instance) exclude(s machine.Subject) error {
	return in.decide(ledger.Decision{Order: machine.Order{Verb: machine.VerbExclude}}, s)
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
	onEach(t, func(t *testing.T, in *instance) {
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
	in.answer(transfer.OutcomeSucceeded, in.doubt("a1"))
	wantError(t, in.resolve("a1", transfer.OutcomeNotExecuted), "succeeded")
	wantError(t, in.retry(about("a1")), "succeeded")
	wantError(t, in.exclude(about("a1")), "succeeded")
	in.want("a1", "succeeded")
	equal(t, "the decisions", in.stored("decisions", "decision"), "")
}

func TestRetryNeedsALane(t *testing.T) {
	in := start(t)
	in.intake(arrival("1", "", "event"))
	wantError(t, in.retry(machine.Subject{Transfer: "1"}), "no usable user")
	in.want("1", "skipped")
}

func TestAHeldLaneWaitsForRetryOrExclude(t *testing.T) {
	in := start(t)
	in.rules.MaxAge = 24 * time.Hour
	in.restart()
	first, second := arrival("a1", "a", "first"), arrival("a2", "a", "second")
	first.Move.At, second.Move.At = time.Now().Add(-25*time.Hour), time.Now().Add(-25*time.Hour)
	in.intake(first, second)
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
	onEach(t, func(t *testing.T, in *instance) {
		in.enter("a1")
		rulings, err := in.Decide(t.Context(), &in.rules, ledger.Decision{Order: machine.Order{Verb: machine.VerbExclude}, DryRun: true}, []machine.Subject{about("a1")})
		must(t, err)
		equal(t, "the state that it would get", rulings[0].Entry.State, transfer.StateExcluded)
		equal(t, "the decisions", in.stored("decisions", "decision"), "")
		in.claim("a1")
	})
}

func TestRetryGoesToTheEndOfTheRowsLaneUnderANewKey(t *testing.T) {
	t.Parallel()
	in := startOn(t, stacktest.MySQL(t), 2)
	in.deliver(arrival("1", userIn(0, 2), "move"))
	in.answer(transfer.OutcomeRejected, in.claim("1")...)
	in.intake(arrival("2", userIn(1, 2), "move"))
	for range 2 {
		must(t, in.retry(machine.Subject{Transfer: "1", User: userIn(1, 2), RowUser: userIn(1, 2)}))
	}
	in.want("1", "rejected", "waiting")
	other := in.join(1)
	share(in, other)
	in.claim()
	other.answer(transfer.OutcomeSucceeded, other.claim("2")...)
	equal(t, "the attempt", other.claim("1")[0].Attempt, 2)
}
