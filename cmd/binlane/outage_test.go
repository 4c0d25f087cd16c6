package main

import (
	"strings"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/dev/bank"
	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestNoCallLeavesWhileKafkaIsStoppedForThirtySeconds(t *testing.T) {
	t.Parallel()
	g := newGate(t)
	s := newScene(t, setting{kafka: stacktest.OwnKafka(t), sections: []string{withMarks}, executor: "timeout: 5m", bank: bank.Options{
		Decide: func(bank.Call) bank.Action { <-g.Done(); return bank.Pay() },
	}})
	p := s.serve("run")
	s.book("PREPARATION", spread(500, 25)...)
	stacktest.Eventually(t, "a call for each user", func() bool { return s.bank.InFlight() == 25 })
	s.awaitCount("state = 'waiting'", "475")

	must(t, s.kafka.Stop())
	g.open()
	for stopped := time.Now(); time.Since(stopped) < 30*time.Second; time.Sleep(time.Second) {
		s.book("PREPARATION", spread(25, 25)...)
	}
	s.awaitNotReady(p, "cannot reach Kafka")
	// Nothing would show a restore that has lost the claim of a call made now.
	s.awaitCount("state = 'succeeded'", "25")
	if calls := len(s.bank.Calls()); calls != 25 {
		t.Errorf("%d calls left while Kafka was down", calls-25)
	}
	if status, _ := p.Get("/healthz"); status != 200 {
		t.Errorf("/healthz gives %d", status)
	}
	must(t, s.kafka.Start(t.Context()))

	s.awaitPaid()
	s.awaitReady(p)
	s.drain(spread(25, 25)...)
	if lines := strings.Count(p.Log(), `"level":"error"`); lines > 4 {
		t.Errorf("one outage logged %d errors", lines)
	}
}

func TestThePositionWaitsForKafka(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{kafka: stacktest.OwnKafka(t)})
	p := s.serve("run")
	must(t, s.kafka.Stop())
	s.book("PREPARATION", spread(20, 5)...)
	s.awaitNotReady(p, "delivery") // the relay has read them, and has tried to send them
	s.stop(p)                      // which saves all that it may

	p = s.launch("run")
	s.awaitNotReady(p, "cannot reach Kafka")
	must(t, s.kafka.Start(t.Context()))
	s.awaitReady(p)
	s.drain(spread(5, 5)...)
}

func TestMySQLRestartsUnderLoad(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{
		mysql: stacktest.OwnMySQL(t, stack.MySQLOptions{GTID: true}), sections: []string{withMarks, withSchedule},
		bank: bank.Options{Latency: func(bank.Call) time.Duration { return 20 * time.Millisecond }},
	})
	p := s.serve("run")
	s.book("DELAY", spread(600, 20)...)
	s.awaitCall("30")
	must(t, s.mysql.Stop())
	s.awaitNotReady(p, "cannot reach MySQL")
	must(t, s.mysql.Start(t.Context()))
	s.awaitReady(p)
	s.awaitPaid() // the bank is not idempotent, so no answer was lost meanwhile
	s.drain(spread(20, 20)...)
}

func TestAnswersAreRecordedWhileTheTableDoesNotAnswer(t *testing.T) {
	t.Parallel()
	g := newGate(t)
	s := newScene(t, setting{bank: g.holding("1", bank.Pay()), executor: "timeout: 5m"})
	table := newProxy(t, s.mysql.Addr())
	s.configure(s.mysql.Addr()+`)/", table`, table.Addr()+`)/", table`)
	s.stop(s.serve("relay"))
	s.book("PREPARATION", 7, 7, 8)
	// This row is checked again and again, since the application has it locked.
	application := s.begin("SELECT 1 FROM {table} WHERE id = 3 FOR UPDATE")
	s.serve("relay")
	consumer := s.serve("consume")
	s.awaitCall("1")
	stacktest.Eventually(t, "the row to be found locked", func() bool {
		return strings.Contains(s.command(0, "list", "--transfer", "3").Output(), "locked")
	})

	table.Stall()
	s.awaitNotReady(consumer, "did not answer a row check")
	g.open()
	s.awaitEntries("1", "succeeded")

	must(t, application.Rollback())
	table.Flow()
	s.awaitPaid()
}
