package main

import (
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/binlane/binlane/internal/dev/bank"
	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/sidecar"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/payout/attempt"
)

func (s *scene) serveThree() []*sidecar.Process {
	s.t.Helper()
	instances := []*sidecar.Process{s.serve("run"), s.launch("run"), s.launch("run")}
	s.awaitShares(instances...)
	return instances
}

// awaitShares waits until the instances have the three partitions between them.
func (s *scene) awaitShares(instances ...*sidecar.Process) {
	s.t.Helper()
	stacktest.Eventually(s.t, "the instances to share the partitions", func() bool { return sidecar.Share(3, instances...) })
}

// usersOfFirstPartition returns count users whose records go to partition 0 of three.
func usersOfFirstPartition(count int) (users []int) {
	for user := 1; len(users) < count; user++ {
		if (kafka.Murmur2Balancer{}).Balance(kafka.Message{Key: []byte(strconv.Itoa(user))}, 0, 1, 2) == 0 {
			users = append(users, user)
		}
	}
	return users
}

// roll restarts three instances one by one amid calls, stops them, and requires that no call is left open.
func (s *scene) roll() {
	s.t.Helper()
	instances := s.serveThree()
	for i, p := range instances {
		before := s.bank.Paid()
		s.book("PREPARATION", spread(90, 30)...)
		stacktest.Eventually(s.t, "payments", func() bool { return s.bank.Paid() >= before+20 })
		s.stop(p)
		instances[i] = s.launch("run")
		s.awaitShares(instances...)
	}
	for _, p := range instances {
		s.stop(p)
	}
	if open := ask[listResult](s, "list", "--state", "sending,in_doubt"); len(open) > 0 {
		s.t.Fatalf("a rolling restart left calls open: %+v", open)
	}
}

func TestARollingRestartLeavesNothingInDoubtAndKeepsMaxInFlight(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{executor: "max_in_flight: 6", sections: []string{withMarks}, bank: bank.Options{
		Latency: func(bank.Call) time.Duration { return 150 * time.Millisecond },
	}})
	s.roll()
	s.serve("run")
	s.awaitPaid()
	if peak := s.bank.PeakInFlight(); peak > 6 {
		t.Errorf("%d calls ran at once, over max_in_flight", peak)
	}
}

func TestARollingRestartKeepsTheRate(t *testing.T) {
	t.Parallel()
	const rate = 10
	s := newScene(t, setting{executor: "rate: 10"})
	s.watchRaces()
	s.roll()
	// A call may leave up to the send window late, and a busy machine is given as much again.
	calls := s.bank.Calls()
	for i, first := range calls {
		for later, call := range calls[i:] {
			if took := call.At.Sub(first.At); took < time.Duration(later)*time.Second/rate-2*attempt.SendWindow {
				t.Fatalf("%d calls came within %s, faster than %d a second", later+1, took, rate)
			}
		}
	}
	s.configure("rate: 10", "")
	s.serve("run")
	s.awaitPaid()
}

func TestAKilledOwnersPartitionGoesOnAndItsOpenCallsWait(t *testing.T) {
	t.Parallel()
	g := newGate(t)
	idempotent := g.holding("1", bank.Pay())
	idempotent.Idempotent = true
	// The deadline is beyond the test's end, so any repeat would be early.
	s := newScene(t, setting{bank: idempotent, executor: "idempotent: true, timeout: 30m", sections: []string{withMarks}})
	instances, users := s.serveThree(), usersOfFirstPartition(10)
	s.book("PREPARATION", users[0])
	next := s.insert("PREPARATION", users[0])[0]
	s.awaitCall("1")
	s.awaitEntries(next, "waiting")

	owner := slices.IndexFunc(instances, func(p *sidecar.Process) bool { return slices.Contains(p.Partitions(), 0) })
	instances[owner].Kill()
	g.open()
	s.awaitShares(slices.Delete(instances, owner, owner+1)...)
	for range 5 {
		s.drain(users[1:]...)
	}
	s.awaitEntries("1", "sending")
	s.wantCalls("1", 1)
	s.wantCalls(next, 0)
}

func TestALoneBusyInstanceUsesEverySlot(t *testing.T) {
	t.Parallel()
	g := newGate(t)
	s := newScene(t, setting{executor: "max_in_flight: 12, timeout: 5m", bank: bank.Options{
		Decide: func(bank.Call) bank.Action { <-g.Done(); return bank.Pay() },
	}})
	s.serveThree()
	s.book("PREPARATION", usersOfFirstPartition(20)...)
	stacktest.Eventually(t, "all slots to be used", func() bool { return s.bank.InFlight() >= 12 })
	g.open()
	s.awaitPaid()
	if used := len(partitionsOf(s.entries("TRUE"))); used != 1 || s.bank.PeakInFlight() != 12 {
		t.Errorf("%d partitions ran %d calls at once, want 1 and 12", used, s.bank.PeakInFlight())
	}
}

func TestAFrozenInstanceMakesNoCallForAFormerPartition(t *testing.T) {
	t.Parallel()
	g := newGate(t)
	s := newScene(t, setting{bank: g.holding("2", bank.Pay()), executor: "timeout: 5m"})
	// The sleeper finds the group through this proxy, so it can be kept from joining again.
	toGroup := s.imitate(stack.Imitation{})
	s.configure(s.kafka.Addr(), toGroup.Addr())
	sleeper := s.serve("run")
	s.drain(7)
	s.awaitEntries("1", "succeeded")
	must(t, sleeper.Signal(syscall.SIGSTOP))
	toGroup.Imitate(stack.Imitation{NoJoins: true})

	// Its heir leaves a transfer behind that is ready to be sent.
	s.configure()
	heir := s.serve("run")
	ready := s.book("PREPARATION", 7, 7)[1]
	s.awaitCall("2")
	s.awaitEntries(ready, "waiting")
	must(t, heir.Signal(syscall.SIGTERM))
	s.awaitLog(heir, "finishing the calls in flight")
	g.open()
	s.awaitExit(heir, 0)

	must(t, sleeper.Signal(syscall.SIGCONT))
	s.awaitNotReady(sleeper, "joining consumer group")
	// It is the relay again only after many rounds of its lanes' work.
	stacktest.Eventually(t, "the sleeper to follow the binlog again", func() bool { return strings.Count(sleeper.Log(), "following the binlog") > 1 })
	s.wantCalls(ready, 0)
	toGroup.Imitate(stack.Imitation{})
	s.awaitPaid()
}

func TestUsersWhoAreStuckBehindThousandsHoldUpNoOther(t *testing.T) {
	t.Parallel()
	const inDoubt, refused, backlog = 98, 99, 1500
	s := newScene(t, setting{executor: "timeout: 5m", bank: bank.Options{Decide: func(call bank.Call) bank.Action {
		return map[string]bank.Action{strconv.Itoa(inDoubt): bank.Drop(), strconv.Itoa(refused): bank.Refuse(423)}[call.UserID]
	}}})
	s.configure("session_timeout", "partitions: 1, session_timeout")
	s.serve("run")
	s.insert("PREPARATION", slices.Repeat([]int{inDoubt, refused}, backlog)...)
	s.drain(spread(100, 20)...)
	s.awaitEntries("1", "in_doubt")
	stacktest.Eventually(t, "a refused call's repeat", func() bool { return len(s.calls("2")) > 1 })
	s.drain(spread(100, 20)...)
	s.wantCalls("3", 0)
	s.wantCalls("4", 0)
}
