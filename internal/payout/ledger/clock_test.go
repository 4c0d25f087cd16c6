package ledger_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/payout/machine"
	"github.com/binlane/binlane/transfer"
)

// setClock has the server tell the instance a time that is so far from the true one.
func (in *instance) setClock(off time.Duration) {
	in.db.SetMaxOpenConns(1)
	stacktest.Exec(in.t, in.db, "SET timestamp = "+strconv.FormatInt(now().Add(off).Unix(), 10))
}

func near(t *testing.T, what string, got, want time.Time) {
	t.Helper()
	if apart := got.Sub(want); apart.Abs() > 5*time.Minute {
		t.Errorf("%s is off by %v", what, apart)
	}
}

func TestAStepOfTheServersClockChangesNoWait(t *testing.T) {
	for name, c := range map[string]struct {
		off time.Duration
		// unseen means that no process has lived through it.
		unseen bool
	}{"forward": {off: 3 * time.Hour}, "back": {off: -3 * time.Hour}, "back, unseen": {-3 * time.Hour, true}} {
		t.Run(name, func(t *testing.T) {
			in := start(t)
			in.enter("a1")
			in.claim("a1")
			in.setClock(c.off)
			if c.unseen {
				in.Ledger = in.process(nil)
			} else {
				in.survey()
				equal(t, "the owner, whose times are wrong, is deposed", in.deposed(), true)
			}
			in.retake()
			near(t, "the owner's time", in.owner.Now(), now().Add(c.off))
			deadline := now().Add(c.off + time.Hour)
			near(t, "the entry's deadline", in.history("a1")[0].Deadline, deadline)
			near(t, "the time of its chore", in.chores(attempt.ChoreAwait)[0].DueAt, deadline)
			equal(t, "the calls in flight", got(in.InFlight(in.ctx(), gate.Whole)), 1)
			wantError(t, in.resolve("a1", transfer.OutcomeNotExecuted), "may still be running")
		})
	}
}

func TestAStepThatTwoProcessesSeeCountsOnce(t *testing.T) {
	in := start(t)
	other := in.process(nil)
	got(other.Take(in.ctx(), []int{0}))
	in.retake()
	in.enter("a1")
	in.claim("a1")
	in.setClock(3 * time.Hour)
	got(other.Take(in.ctx(), []int{0}))
	in.retake()
	near(t, "the deadline", in.history("a1")[0].Deadline, now().Add(4*time.Hour))
}

func TestAnEditDoesNotHideAStepOfTheClock(t *testing.T) {
	in := start(t)
	in.enter("a1")
	in.claim("a1")
	in.setClock(3 * time.Hour)
	in.pause("A")
	in.retake()
	near(t, "the deadline", in.history("a1")[0].Deadline, now().Add(4*time.Hour))
}

func TestAnOwnerLooksNothingUpOnAClockThatWasSet(t *testing.T) {
	in := start(t)
	in.doubt("a1")
	former := in.owner
	equal(t, "the doubts before the step", idsOf(got(former.DueLookups(in.ctx(), ofDoubts(true, nil)))), "a1")
	in.setClock(-3 * time.Hour)
	in.retake()
	equal(t, "the doubts on the former clock", idsOf(got(former.DueLookups(in.ctx(), ofDoubts(true, nil)))), "")
	equal(t, "the doubts on the present one", idsOf(got(in.owner.DueLookups(in.ctx(), ofDoubts(true, nil)))), "a1")
}

func TestAStepBackDuringALookupDoesNotCutSettleAfter(t *testing.T) {
	for name, c := range map[string]struct {
		settleAfter time.Duration
		want        transfer.State
	}{"too soon": {2 * time.Hour, "in_doubt"}, "late enough": {time.Minute, "waiting"}} {
		t.Run(name, func(t *testing.T) {
			in := start(t)
			in.rules.Lookups = attempt.Lookups{Enabled: true, NamesKey: true, SettleAfter: c.settleAfter}
			in.restart()
			call := in.doubt("a1") // an hour past its deadline
			found := machine.Lookup{
				About: call.About, Deadline: in.history("a1")[0].Deadline,
				Lookup: attempt.Lookup{Call: 1, AskedAt: now(), Outcome: transfer.OutcomeNotExecuted, Proven: true},
			}
			in.setClock(-3 * time.Hour)
			in.retake()
			got(in.Forward(in.ctx(), in.rules, machine.Strays{Facts: []machine.Fact{found}}))
			in.want("a1", c.want)
		})
	}
}

func TestAnOwnerOutlastsAClockThatDoesNotStep(t *testing.T) {
	in := start(t)
	for range 20 {
		in.survey()
	}
	equal(t, "the skew", in.stored("pipelines", "skew"), "0")
	equal(t, "deposed", in.deposed(), false)
}
