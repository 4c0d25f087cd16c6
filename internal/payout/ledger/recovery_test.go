package ledger_test

import (
	"testing"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/payout/machine"
	"github.com/binlane/binlane/transfer"
)

func (in *instance) beginRecovery() *ledger.Recovery {
	in.t.Helper()
	r := &ledger.Recovery{Ledger: in.process(nil), Since: time.Now().Add(-time.Minute)}
	must(in.t, r.Begin(in.t.Context()))
	return r
}

// stop does as a consumer that finds no witness.
func (in *instance) stop() {
	in.t.Helper()
	equal(in.t, "the counts", got(in.Verify(in.ctx(), nil, true)), nil)
}

func (in *instance) recover() {
	in.t.Helper()
	r := in.beginRecovery()
	must(in.t, r.Entries(in.t.Context()))
	must(in.t, r.End(in.t.Context()))
}

func TestAWitnessThatJoinsDuringARecoveryDoesNotDisturbIt(t *testing.T) {
	in := start(t)
	restore := in.backup()
	in.enter("a1")
	in.claim("a1")
	restore()
	r := in.beginRecovery()
	in.join(0).claim()
	must(t, r.End(t.Context()))
	equal(t, "stopped", in.standing().Stopped, false)
}

func TestARecoveryThatLostItsOwnWritesDoesNotEnd(t *testing.T) {
	for _, lost := range []string{"all", "a batch"} {
		t.Run(lost, func(t *testing.T) {
			in := start(t)
			in.enter("a1")
			in.stop()
			restore := in.backup()
			r := in.beginRecovery()
			if lost == "a batch" {
				restore = in.backup()
			}
			must(t, r.Entries(t.Context()))
			restore()
			wantError(t, r.End(t.Context()), "run it again")
			equal(t, "stopped", in.standing().Stopped, true)
		})
	}
}

func TestARecoveryDoesNotEndAnother(t *testing.T) {
	in := start(t)
	in.enter("a1")
	first := in.beginRecovery()
	second := in.beginRecovery()
	wantError(t, first.End(t.Context()), "run it again")
	in.claim()
	must(t, second.End(t.Context()))
}

func TestADecisionFromBeforeARecoveryFreesNothingThatItHolds(t *testing.T) {
	in := start(t)
	in.rules.MaxAge = time.Hour
	in.restart()
	old := arrival("a1", "a", "event")
	old.Move.At = time.Now().Add(-2 * time.Hour)
	in.intake(old)
	in.claim()
	chosen := in.choose(machine.VerbRetry, inStates(transfer.StateHeld), "a1")[0]
	in.recover()
	wantError(t, in.retry(chosen), "binlane recover has run")
	in.claim()

	informed := ledger.Decision{Order: machine.Order{Verb: machine.VerbRetry}, RecoveredAt: in.standing().RecoveredAt}
	wantError(t, in.decide(informed, chosen), "retry it by its id")
	must(t, in.decide(informed, about("a1")))
	in.claim("a1")
}

func TestDuringARecoveryOnlyWhatCannotSendIsDecided(t *testing.T) {
	in := start(t)
	in.doubt("a1")
	in.enter("b1")
	r := in.beginRecovery()
	must(t, r.Entries(t.Context()))
	wantError(t, in.retry(about("b1")), "run binlane recover")
	wantError(t, in.resolve("a1", transfer.OutcomeNotExecuted), "run binlane recover")
	wantError(t, in.resolve("a1", transfer.OutcomeRejected), "run binlane recover")
	must(t, in.resolve("a1", transfer.OutcomeSucceeded))
	must(t, in.exclude(about("b1")))
	must(t, r.End(t.Context()))
}

func TestAFilterChoosesATransferByItsOpenAttempt(t *testing.T) {
	in := start(t)
	in.doubt("a1")
	in.intake(arrival("a1", "a", "a sweep"))
	in.recover()
	in.want("a1", "in_doubt", "held")
	chosen := in.choose(machine.VerbResolve, inStates(transfer.StateHeld, transfer.StateInDoubt), "a1")[0]
	must(t, in.decide(ledger.Decision{Order: machine.Order{Verb: machine.VerbResolve, As: transfer.OutcomeSucceeded}}, chosen))
}

func TestALedgerThatLostWritesClaimsNothingUntilItHasRecovered(t *testing.T) {
	onEach(t, func(t *testing.T, in *instance) {
		in.enter("a1", "b1")
		calls := in.claim("a1", "b1")
		in.answer(transfer.OutcomeSucceeded, calls[0])
		in.answer(transfer.OutcomeRejected, calls[1])
		in.enter("c1")
		restore := in.backup()
		in.claim("c1")
		equal(t, "stopped while whole", in.standing().Stopped, false)

		restore()
		in.claim()
		in.join(0).claim()
		equal(t, "stopped", in.standing().Stopped, true)

		for _, dryRun := range []bool{true, false} {
			in.want("c1", "waiting")
			r := &ledger.Recovery{Ledger: in.process(nil), Since: time.Now().Add(-time.Hour), DryRun: dryRun}
			must(t, r.Begin(in.ctx()))
			must(t, r.Entries(in.ctx()))
			must(t, r.Rows(in.ctx(), moves("a1", "c1", "d1")))
			must(t, r.End(in.ctx()))
			equal(t, "held and watched", []int{r.Held, r.Watched}, []int{1, 2})
			equal(t, "stopped", in.standing().Stopped, dryRun)
		}

		in.restart()
		old := arrival("e1", "e", "old")
		old.Move.At = now().Add(-time.Hour)
		in.intake(old)
		for _, move := range moves("b1", "d1", "f1") {
			move.Event, move.Move.Start = "later", logged(checkedAt+1)
			in.intake(move)
		}
		in.claim("f1")
		equal(t, "the users that are held", len(in.chores(attempt.ChoreDecide)), 4)
		equal(t, "the suspects", idsOf(got(in.List(in.ctx(), ledger.Filter{Suspect: true}, ledger.Page{Limit: 9}))), "b1 c1 d1 e1 b1 d1")
		equal(t, "the forgotten", got(in.Forgotten(in.ctx(), 9)), []string{"b1", "c1", "d1", "e1"})
		equal(t, "the first of them", got(in.Forgotten(in.ctx(), 1)), []string{"b1"})
	})
}

func TestARecoveryReachesEveryEntryOfALargeLedger(t *testing.T) {
	in := start(t)
	in.intake(many(600, "", "a")...)
	in.recover()
	equal(t, "the entries that are held", in.census().Counts[transfer.StateHeld], 600)
}

func TestTheWitnessStopsALedgerOnceForEachLoss(t *testing.T) {
	onEach(t, func(t *testing.T, in *instance) {
		in.enter("a1")
		restore := in.backup()
		in.claim("a1")
		must(t, in.owner.NoteWitnessed(in.ctx()))
		whole := ledger.Counts{{Count: in.witnessed[0], Offset: 1, Witnessed: true}}
		equal(t, "the counts", got(in.Counts(in.ctx())), whole)
		equal(t, "the counts at the witness", got(in.Verify(in.ctx(), in.witnessed, false)), whole)
		equal(t, "the counts past the witness", got(in.Verify(in.ctx(), map[int]uint64{0: 1}, false)), whole)

		restore()
		for range 3 { // an operator's work does not make up for a claim
			in.pause("A")
		}
		equal(t, "the counts behind the witness", got(in.Verify(in.ctx(), in.witnessed, false)), nil)
		equal(t, "stopped", in.standing().Stopped, true)
		stoppedAt := in.stored("pipelines", "stopped_at")
		got(in.Verify(in.ctx(), in.witnessed, false))
		equal(t, "the time of the stop", in.stored("pipelines", "stopped_at"), stoppedAt)
	})
}

func TestALostDecisionOrPartitionIsALoss(t *testing.T) {
	in := start(t)
	restore := in.backup()
	must(t, in.exclude(about("a1")))
	decided := got(in.Counts(in.ctx()))[0].Count
	for _, witnessed := range []map[int]uint64{{0: decided}, {7: decided}} {
		restore()
		equal(t, "the counts", got(in.Verify(in.ctx(), witnessed, false)), nil)
	}
}

func TestAMissingWitnessStopsAStepThatIsUnderWay(t *testing.T) {
	in := start(t)
	must(t, in.owner.NoteWitnessed(in.ctx()))
	in.enter("a1")
	in.refused(in.stop)
	in.claim()
	equal(t, "a witness is expected, which would stop it again after its recovery", got(in.Counts(in.ctx()))[0].Witnessed, false)
}

func TestLossesThatOverlapAreOne(t *testing.T) {
	onEach(t, func(t *testing.T, in *instance) {
		lose := func(since time.Time) ledger.Loss {
			r := &ledger.Recovery{Ledger: in.Ledger, Since: since}
			must(t, r.Begin(in.ctx()))
			must(t, r.End(in.ctx()))
			return ledger.Loss{Since: since, Until: in.standing().RecoveredAt}
		}
		first := lose(now().Add(-time.Hour))
		must(t, in.NoteTakenIn(in.ctx(), first))
		first.Until = lose(now().Add(-time.Minute)).Until
		second := lose(now())
		equal(t, "the losses", got(in.Losses(in.ctx())), []ledger.Loss{first, second})
		must(t, in.NoteTakenIn(in.ctx(), first))
		first.TakenIn = true
		equal(t, "the losses once the first is taken in", got(in.Losses(in.ctx())), []ledger.Loss{first, second})
	})
}
