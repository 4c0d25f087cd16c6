package main

import (
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/dev/bank"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

func TestAnExecutorThatHangsLeavesFewInDoubt(t *testing.T) {
	t.Parallel()
	var well atomic.Bool
	s := newScene(t, setting{executor: "timeout: 1s, max_in_flight: 5", sections: []string{withMarks}, bank: bank.Options{Decide: func(bank.Call) bank.Action {
		if well.Load() {
			return bank.Pay()
		}
		return bank.Hang()
	}}})
	p := s.serve("run")
	s.serve("consume")
	s.book("PREPARATION", spread(120, 60)...)
	s.awaitLog(p, "the probes ended in doubt too")
	// Five trip the breaker. Four more may have begun before the fifth ended, and three are probes.
	if calls := len(s.bank.Calls()); calls > 12 {
		t.Fatalf("%d calls are in doubt", calls)
	}
	s.awaitCount("chore = 'await'", "0")
	well.Store(true)
	doubts := ask[listResult](s, "list", "--state", "in_doubt")
	s.command(0, "resolve", doubts[0].TransferID, "--as", "not_executed")
	stacktest.Eventually(t, "the other users to be paid", func() bool { return s.bank.Paid() == 120-2*(len(doubts)-1) })
	s.command(0, "resolve", "--state", "in_doubt", "--as", "not_executed")
	s.awaitPaid()
}

func TestAnExecutorThatRefusesAllGetsOnlyProbes(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{executor: "max_in_flight: 5"})
	s.bank.CloseForMaintenance()
	p := s.serve("run")
	s.book("PREPARATION", spread(600, 300)...)
	s.awaitLog(p, "only probes are sent")
	stacktest.Eventually(t, "some probes", func() bool { return len(s.bank.Calls()) >= 14 })
	if last := s.bank.Calls()[12:14]; last[1].At.Sub(last[0].At) < 500*time.Millisecond {
		t.Errorf("two probes came at %s and %s", last[0].At, last[1].At)
	}
	s.bank.Reopen()
	s.awaitPaid()
}

func TestUsersWhoAreAlwaysRefusedDoNotKeepTheBreakerTripped(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{executor: "max_in_flight: 5", bank: bank.Options{Decide: func(call bank.Call) bank.Action {
		if user, _ := strconv.Atoi(call.UserID); user <= 20 {
			return bank.Refuse(423)
		}
		return bank.Pay()
	}}})
	s.serve("run")
	s.insert("PREPARATION", spread(20, 20)...)
	s.drain(slices.Delete(spread(200, 200), 0, 20)...)
}
