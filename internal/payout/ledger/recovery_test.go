package ledger_test

import (
	"testing"
	"time"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/transfer"
)

// backup returns a function that puts the pipeline's own row back as it is now.
func (in *instance) backup() (restore func()) {
	var writes uint64
	var stoppedAt, recoveredAt *time.Time
	must(in.t, in.db.QueryRowContext(in.t.Context(), "SELECT writes, stopped_at, recovered_at FROM pipelines WHERE name = ?", in.rules.Name).
		Scan(&writes, &stoppedAt, &recoveredAt))
	return func() {
		stacktest.Exec(in.t, in.db, "UPDATE pipelines SET writes = ?, stopped_at = ?, recovered_at = ? WHERE name = ?", writes, stoppedAt, recoveredAt, in.rules.Name)
	}
}

func (in *instance) standing() ledger.Standing {
	in.t.Helper()
	s, err := in.Standing(in.t.Context())
	must(in.t, err)
	return s
}

// beginRecovery does so from a process of its own, which has witnessed nothing.
func (in *instance) beginRecovery() *ledger.Recovery {
	in.t.Helper()
	r := &ledger.Recovery{Ledger: in.process(nil), Since: time.Now().Add(-time.Minute)}
	must(in.t, r.Begin(in.t.Context()))
	return r
}

func (in *instance) recover() {
	in.t.Helper()
	r := in.beginRecovery()
	must(in.t, r.Entries(in.t.Context()))
	must(in.t, r.End(in.t.Context()))
}

func TestALedgerThatLostWritesClaimsNothingUntilItHasRecovered(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		in := startOn(t, server)
		restore := in.backup()
		in.enter("a1", "b1")
		claims := in.claim("a1", "b1")
		in.answer(claims[0], transfer.OutcomeSucceeded)
		in.answer(claims[1], transfer.OutcomeRejected)
		in.enter("c1")
		equal(t, "stopped while whole", in.standing().Stopped, false)

		restore()
		equal(t, "stopped", in.standing().Stopped, true)
		in.join(0).claim()

		rows := []ledger.Arrival{{Transfer: "a1", User: "a"}, {Transfer: "c1", User: "c"}, {Transfer: "d1", User: "d"}}
		for _, dryRun := range []bool{true, false} {
			in.want("c1", "waiting")
			r := &ledger.Recovery{Ledger: in.process(nil), Since: time.Now().Add(-time.Minute), DryRun: dryRun}
			must(t, r.Begin(t.Context()))
			must(t, r.Entries(t.Context()))
			must(t, r.Rows(t.Context(), rows))
			must(t, r.End(t.Context()))
			equal(t, "held and watched", []int{r.Held, r.Watched}, []int{1, 2})
			equal(t, "stopped", in.standing().Stopped, dryRun)
		}

		in = in.join(0)
		old, later := arrival("e1", "e", "old"), time.Now().Add(time.Minute)
		old.Move.At = time.Now().Add(-time.Hour)
		in.intake(old)
		for _, id := range []string{"b1", "d1", "f1"} {
			move := arrival(id, id[:1], "later")
			move.Move.At, move.Move.Start = later, logged(checkedAt+1)
			in.intake(move)
		}
		in.claim("f1")
		equal(t, "users that are held", len(in.chores(attempt.ChoreDecide)), 4)
	})
}

// Or its row would pass for one that the application has taken, and be skipped.
func TestALostMarkIsNoticed(t *testing.T) {
	in := start(t)
	in.rules.Mark = "PROCESSING"
	in.enter("a1")
	restore := in.backup()
	equal(t, "marks", len(in.advance(nil, in.turns(in.chores(attempt.ChoreCall))).Marks), 1)
	restore()
	equal(t, "stopped", in.standing().Stopped, true)
}

func TestAWitnessThatJoinsDuringARecoveryDoesNotDisturbIt(t *testing.T) {
	in := start(t)
	restore := in.backup()
	in.enter("a1")
	in.claim("a1")
	restore()
	r := in.beginRecovery()
	in.standing()
	must(t, r.End(t.Context()))
	equal(t, "stopped", in.standing().Stopped, false)
}

func TestARecoveryThatLostItsOwnWritesDoesNotEnd(t *testing.T) {
	for _, lost := range []string{"all", "a batch"} {
		t.Run(lost, func(t *testing.T) {
			in := start(t)
			in.enter("a1")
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
	old := arrival("a1", "a", "event")
	old.Move.At = time.Now().Add(-2 * time.Hour)
	in.intake(old)
	in.claim()
	chosen := in.choose(ledger.VerbRetry, inStates(transfer.StateHeld), "a1")[0]
	in.recover()
	wantError(t, in.retry(chosen), "binlane recover has run")
	in.claim()

	informed := ledger.Decision{Verb: ledger.VerbRetry, RecoveredAt: in.standing().RecoveredAt}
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
	chosen := in.choose(ledger.VerbResolve, inStates(transfer.StateHeld, transfer.StateInDoubt), "a1")[0]
	must(t, in.decide(ledger.Decision{Verb: ledger.VerbResolve, As: transfer.OutcomeSucceeded}, chosen))
}
