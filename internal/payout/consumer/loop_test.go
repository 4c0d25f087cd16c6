package consumer

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/payout/machine"
	"github.com/binlane/binlane/internal/payout/step"
)

var errLost = errors.New("the connection was lost")

// trustingLoop owns a partition of a ledger that it has found whole.
func trustingLoop() *loop {
	l := &loop{world: &world{Consumer: &Consumer{}}, machine: machine.New(attempt.Rules{}, gate.Limits{MaxInFlight: 1}, 1)}
	l.machine.Own(machine.Ownership{Holder: 1, Offsets: map[int]int64{0: 0}, Hashed: 1})
	l.machine.Recall(&machine.Standing{})
	l.machine.Witnessed(true, l.Now())
	return l
}

func TestASurveyThatMayHaveMetAFailoverEndsTheTrustInTheLedger(t *testing.T) {
	for name, s := range map[string]survey{"usual": {}, "behind": {behind: true}, "failed": {err: errLost}} {
		l := trustingLoop()
		s.Inquiry = l.machine.Inquire(l.Now())
		l.surveyed(s)
		if trusted := l.machine.Trusted(); trusted != (name == "usual") {
			t.Errorf("after a survey that is %s, trusted is %t", name, trusted)
		}
	}
}

func TestAnInstanceWithoutPartitionsKeepsNoErrorOfItsLanes(t *testing.T) {
	l := trustingLoop()
	late := survey{Inquiry: l.machine.Inquire(l.Now()), err: errLost}
	l.stepErr, l.surveyErr = errLost, errLost
	l.own(nil)
	l.surveyed(late)
	if err := errors.Join(l.stepErr, l.surveyErr); err != nil {
		t.Error(err)
	}
}

func TestOnlyManyRefusalsInARowBlameTheLedgersTables(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var w world
		commit := func(result, want error) {
			t.Helper()
			time.Sleep(time.Hour)
			if err := w.countOutdated(result); !errors.Is(err, want) {
				t.Fatalf("got %v, want %v", err, want)
			}
		}
		for range 2 {
			for range mostOutdated {
				commit(step.ErrOutdated, step.ErrOutdated)
			}
			commit(step.ErrOutdated, errAlwaysOutdated)
			commit(nil, nil)
		}
	})
}
