package ledger_test

import (
	"bytes"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/payout/machine"
	"github.com/binlane/binlane/transfer"
)

func (in *instance) cutoff() ledger.Cutoff { return got(in.Cutoff(in.ctx())) }

// ended returns each success as its id, and each rejection as that after a minus.
func (in *instance) ended(cut ledger.Cutoff, since, until time.Time) string {
	in.t.Helper()
	var ids []string
	must(in.t, in.EachEnded(in.ctx(), cut, []transfer.State{transfer.StateSucceeded, transfer.StateRejected}, since, until, func(e *ledger.Ended) error {
		ids = append(ids, map[transfer.State]string{transfer.StateRejected: "-"}[e.State]+e.Transfer)
		return nil
	}))
	return strings.Join(ids, " ")
}

var never time.Time

func TestAnEntryIsInThePeriodOfItsOutcomeForGood(t *testing.T) {
	onEach(t, func(t *testing.T, in *instance) {
		in.rules.WritesSucceeded = true
		in.restart()
		in.elapse(24 * time.Hour) // outcomes are not on the steady clock
		in.enter("a1", "b1", "c1", "d1")
		calls := in.claim("a1", "b1", "c1", "d1")
		in.answer(transfer.OutcomeRejected, calls[1])
		in.answer(transfer.OutcomeSucceeded, calls[0])
		in.answer(transfer.OutcomeDeferred, calls[3])
		midnight := in.cutoff()
		in.answer(transfer.OutcomeSucceeded, calls[2])
		periods := func(first, second string) {
			t.Helper()
			cut := in.cutoff()
			equal(t, "what had ended at the cutoff", in.ended(midnight, never, cut.At), first)
			equal(t, "the first period", in.ended(cut, never, midnight.At), first)
			equal(t, "the second period", in.ended(cut, midnight.At, never), second)
		}
		periods("a1 -b1", "c1")
		in.hear(machine.Writeback{About: calls[0].About, Chore: attempt.ChoreWriteSuccess, Done: true})
		periods("a1 -b1", "c1")

		in.answer(transfer.OutcomeSucceeded, calls[1]) // which overturns the rejection
		periods("a1 -b1", "b1 c1")
		in.hear(machine.Writeback{About: calls[1].About, Chore: attempt.ChoreWriteSuccess, Done: true})
		periods("a1 -b1", "b1 c1")
		equal(t, "both periods", in.ended(in.cutoff(), never, never), "a1 -b1 b1 c1")
	})
}

// A file for the time that was lost may have had it, so a later one must not.
func TestAForgottenOutcomeGoesBackIntoTheTimeThatWasLost(t *testing.T) {
	in := start(t)
	in.enter("a1", "b1")
	in.recover()
	recovered := in.cutoff()
	must(t, in.resolve("a1", transfer.OutcomeSucceeded))
	must(t, in.decide(ledger.Decision{Order: machine.Order{Verb: machine.VerbResolve, As: transfer.OutcomeNotExecuted}, RecoveredAt: in.standing().RecoveredAt}, about("b1")))
	in.answer(transfer.OutcomeSucceeded, in.claim("b1")...)
	equal(t, "the period of the loss", in.ended(in.cutoff(), never, recovered.At), "a1")
	equal(t, "the next period", in.ended(in.cutoff(), recovered.At, never), "b1")
	equal(t, "the forgotten", got(in.Forgotten(in.ctx(), 9)), nil)
}

func TestACutoffWaitsForAStepThatIsUnderWay(t *testing.T) {
	in := start(t)
	in.enter("a1")
	in.machine.Hear(answerTo(in.claim("a1")[0], transfer.OutcomeSucceeded))
	blocker := got(in.db.BeginTx(in.ctx(), nil))
	defer func() { _ = blocker.Rollback() }()
	id := in.stored("pipelines", "id")
	stacktest.Exec(t, blocker, "SELECT 1 FROM entries WHERE pipeline = "+id+" AND transfer_id = 'a1' AND ordinal = 0 FOR UPDATE")
	running := func(statement string) (found bool) {
		must(t, in.db.QueryRowContext(in.ctx(), "SELECT COUNT(*) > 0 FROM information_schema.PROCESSLIST WHERE INFO LIKE ?", statement).Scan(&found))
		return found
	}

	var both errgroup.Group
	both.Go(in.step)
	stacktest.Eventually(t, "the step to reach the entry", func() bool { return running("UPDATE entries%pipeline = " + id + " %") })
	cut := make(chan ledger.Cutoff, 1)
	both.Go(func() error {
		c, err := in.Cutoff(in.ctx())
		cut <- c
		return err
	})
	stacktest.Eventually(t, "the cutoff to reach the fence", func() bool {
		return len(cut) > 0 || running("SELECT last_seq%FROM partitions WHERE pipeline = "+id+" %")
	})
	early := len(cut) > 0
	must(t, blocker.Rollback())
	must(t, both.Wait())
	equal(t, "it came before the step's commit", early, false)
	equal(t, "what had ended", in.ended(<-cut, never, never), "a1")
}

func TestALedgerThatLostWritesHasNoCutoff(t *testing.T) {
	in := start(t)
	in.stop()
	_, err := in.Cutoff(in.ctx())
	wantError(t, err, "binlane recover")
}

func TestEndedEntriesOfAnySizeAreEachVisitedOnceWithTheirFields(t *testing.T) {
	in := start(t)
	arrivals := many(1100, "", "%d") // more than a page
	for i, a := range arrivals {
		in.rows[a.Transfer] = attempt.Row{Fields: []byte(a.Transfer)}
		if i%100 == 0 {
			in.rows[a.Transfer] = attempt.Row{Fields: bytes.Repeat([]byte{byte(i)}, transfer.MaxFieldsBytes)}
		}
	}
	in.pay(arrivals...)
	visits := 0
	must(t, in.EachEnded(in.ctx(), in.cutoff(), []transfer.State{transfer.StateSucceeded}, never, never, func(e *ledger.Ended) error {
		if e.Transfer != strconv.Itoa(visits) || !bytes.Equal(e.Fields, in.rows[e.Transfer].Fields) {
			t.Fatalf("visit %d is of transfer %s, with %d bytes of fields", visits, e.Transfer, len(e.Fields))
		}
		visits++
		return nil
	}))
	equal(t, "the visits", visits, len(arrivals))
}

func (in *instance) dated(since, until time.Time) string {
	in.t.Helper()
	var ids []string
	must(in.t, in.EachDated(in.ctx(), since, until, 2, func(refs []attempt.Ref) error {
		for _, ref := range refs {
			ids = append(ids, ref.Transfer)
		}
		return nil
	}))
	return strings.Join(ids, " ")
}

func TestAPeriodCostsOnlyItsOwnEntries(t *testing.T) {
	onEach(t, func(t *testing.T, in *instance) {
		in.pay(many(400, "before", "%d")...)
		since := now()
		in.pay(moves("a1", "b1")...)
		until := now()
		in.pay(many(400, "after", "%d")...)
		last := now()
		in.pay(moves("c1")...)
		cut := in.cutoff()
		in.cheaply("an export", 50, func() { equal(t, "the period", in.ended(cut, since, until), "a1 b1") })
		in.cheaply("an audit", 50, func() { equal(t, "the last period", in.dated(last, never), "c1") })
	})
}

func TestAPeriodsEntriesComeInPagesOnceEach(t *testing.T) {
	onEach(t, func(t *testing.T, in *instance) {
		in.enter("a1", "a2", "a3", "b1", "c1")
		calls := in.claim("a1", "b1", "c1")
		in.answer(transfer.OutcomeRejected, calls[2])
		midnight := now()
		in.answer(transfer.OutcomeSucceeded, calls[0], calls[2])
		in.claim("a2")
		in.enter("a4", "d1")
		for range 2 {
			equal(t, "all", in.dated(never, never), "a1 a2 a3 b1 c1 a4 d1")
			equal(t, "those sent or entered since midnight", in.dated(midnight, never), "a2 a4 d1")
			equal(t, "the others", in.dated(never, midnight), "a1 a3 b1 c1")
			in.recover() // which holds those that wait
		}
	})
}

func TestADossiersVersionChangesWithItsTransfer(t *testing.T) {
	onEach(t, func(t *testing.T, in *instance) {
		read := func(withFields bool) map[string]ledger.Dossier {
			return got(in.Dossiers(in.ctx(), []string{"a1", "b1", "none"}, withFields))
		}
		in.enter("a1", "b1")
		calls := in.claim("a1", "b1")
		in.intake(arrival("a1", "a", "a sweep"))
		before := read(true)
		a := before["a1"]
		equal(t, "the transfers", slices.Sorted(maps.Keys(before)), []string{"a1", "b1"})
		equal(t, "the times", a.Times, []time.Time{a.History[0].SentAt, a.History[1].EnteredAt})
		equal(t, "the latest change", a.ChangedAt, a.History[1].EnteredAt)
		equal(t, "the fields", string(a.History[0].Fields), usualFields)

		in.answer(transfer.OutcomeUnknown, calls[0])
		after := read(false)
		equal(t, "which are as they were", []bool{after["a1"].Version() == a.Version(), after["b1"].Version() == before["b1"].Version()}, []bool{false, true})
	})
}
