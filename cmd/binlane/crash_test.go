package main

import (
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/dev/bank"
	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

func TestTenKillsLoseAndRepeatNothing(t *testing.T) {
	t.Parallel()
	const transfers, users, kills = 5000, 250, 10
	s := newScene(t, setting{
		mysql:    stacktest.OwnMySQL(t, stack.MySQLOptions{}), // the other tests' relays need not read all this
		bank:     bank.Options{Idempotent: true, Latency: func(bank.Call) time.Duration { return rand.N(100 * time.Millisecond) }},
		executor: "idempotent: true, timeout: 2s", sections: []string{withMarks, withSchedule},
	})
	random := rand.New(rand.NewPCG(3, transfers))
	owners := spread(transfers, users)
	random.Shuffle(transfers, func(i, j int) { owners[i], owners[j] = owners[j], owners[i] })

	// Each life of the process gets new transfers, so that a kill meets the scheduler and the relay at work too.
	// The race detector watches the first life and the last.
	s.watchRaces()
	p, booked := s.serve("run"), 0
	s.program.Path = stacktest.Program(t)
	for batch := range slices.Chunk(owners, transfers/kills) {
		s.book("DELAY", batch...)
		killAt := booked + random.IntN(len(batch))*random.IntN(2)
		booked += len(batch)
		s.awaitPayments(killAt)
		time.Sleep(time.Duration(random.IntN(400)) * time.Millisecond) // the random moment
		t.Logf("kill -9 with %d booked, %d paid and %d calls running", booked, s.bank.Paid(), s.bank.InFlight())
		p.Kill()
		if booked == transfers {
			s.watchRaces()
		}
		p = s.serve("run")
	}
	s.awaitPaid()
	s.drain(spread(users, users)...)
	s.awaitQuery("SELECT COUNT(*) FROM {table} WHERE status <> 'DONE'", "0")
	if peak := s.bank.PeakInFlight(); peak > 30 {
		t.Errorf("%d calls ran at once, over max_in_flight", peak)
	}
	t.Logf("%s, in %d calls", s.bank.Audit(s.app.Expected), len(s.bank.Calls()))
}

// With this many slots binlane is the limit, so records go straight from Kafka to their claims.
func TestABacklogThatIsTakenInAsItIsSentOutlivesAKill(t *testing.T) {
	t.Parallel()
	const transfers, users = 3000, 1000
	s := newScene(t, setting{bank: bank.Options{Idempotent: true}, executor: "idempotent: true, timeout: 3s, max_in_flight: 256"})
	relay := s.serve("relay")
	s.book("PREPARATION", spread(transfers, users)...)
	s.awaitRelay()
	s.stop(relay)

	p := s.serve("consume")
	stacktest.Eventually(t, "a third of the payments", func() bool { return s.bank.Paid() > transfers/3 })
	p.Kill()
	s.serve("consume")
	s.awaitPaid()
	s.awaitQuery("SELECT CONCAT(COUNT(*), ' ', SUM(state = 'succeeded')) FROM {name}_state.entries", "3000 3000")
}

func TestACallThatAKillCutOffIsNotRepeatedUnlessIdempotent(t *testing.T) {
	t.Parallel()
	g := newGate(t)
	s := newScene(t, setting{bank: g.holding("1", bank.Pay()), executor: "timeout: 3s"})
	p := s.serve("run")
	s.book("PREPARATION", 7)
	s.awaitCall("1")
	p.Kill()
	g.open()

	s.serve("run")
	s.awaitQuery("SELECT CONCAT(state, ' ', chore) FROM {name}_state.entries", "in_doubt decide")
	s.drain(8)
	s.wantCalls("1", 1)
}

func TestSIGTERMFinishesTheCallsInFlight(t *testing.T) {
	t.Parallel()
	g := newGate(t)
	s := newScene(t, setting{bank: g.holding("1", bank.Pay()), sections: []string{withMarks}})
	p := s.serve("run")
	s.book("PREPARATION", 7, 7)
	s.awaitCall("1")
	if err := p.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	s.awaitLog(p, "finishing the calls in flight")
	s.awaitNotReady(p, "stopping")
	g.open()
	s.awaitExit(p, 0)
	if first, second := s.status("1"), s.status("2"); first != "DONE" || second != "PREPARATION" {
		t.Errorf("the rows are %s and %s, want the call finished and no other begun", first, second)
	}
	if strings.Contains(p.Log(), `"level":"error"`) {
		t.Error("a clean stop logged an error")
	}

	s.serve("run")
	s.awaitPaid()
}

func TestAStandbyTakesOverFromAFrozenInstance(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{bank: bank.Options{Idempotent: true}, executor: "idempotent: true, timeout: 1s", sections: []string{withMarks}})
	first := s.serve("run")
	second := s.serve("run")
	s.awaitLog(second, "standing by")
	s.book("PREPARATION", spread(300, 20)...)
	s.awaitCall("1")
	if err := first.Signal(syscall.SIGSTOP); err != nil {
		t.Fatal(err)
	}
	s.drain(spread(20, 20)...)
	s.awaitLog(second, "following the binlog")

	if err := first.Signal(syscall.SIGCONT); err != nil {
		t.Fatal(err)
	}
	s.awaitLog(first, "standing by")
	s.drain(spread(100, 20)...)
}
