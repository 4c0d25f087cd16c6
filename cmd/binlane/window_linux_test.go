package main

import (
	"testing"
	"time"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

func TestAPauseAndAWindowEndWhenTheClockStepsPastThem(t *testing.T) {
	t.Parallel()
	clock, err := stack.NewClock(t.Context(), t.TempDir())
	must(t, err)
	closed, _ := closedFor("KB", 3*time.Hour)
	s := newDestinations(t, setting{mysql: stacktest.OwnMySQL(t, stack.MySQLOptions{Clock: clock}), executor: closed})
	s.serve("run")
	s.command(0, "pause", "--until", "1h")
	s.sendTo("KB")
	s.book("PREPARATION", 7)
	s.sendTo("NH")
	s.book("PREPARATION", 8)
	s.awaitCount("state = 'waiting'", "2")

	must(t, clock.Set(2*time.Hour))
	s.awaitPayments(1)
	s.awaitCount("queue = 'KB'", "1")
	must(t, clock.Set(4*time.Hour))
	s.awaitPaid()
	must(t, clock.Set(0))
	s.awaitQuery("SELECT ABS(skew) < 60e6 FROM {name}_state.pipelines", "1")
	s.drain(8) // the pause stays ended
}
