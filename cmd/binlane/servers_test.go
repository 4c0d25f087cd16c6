package main

import (
	"testing"

	"github.com/binlane/binlane/internal/dev/bank"
	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

func TestEachServerPaysWithSelectAloneAndThenWithScheduleAndMarks(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		s := newScene(t, setting{mysql: server, bank: firstCalls("25", bank.Reject())})
		s.exec(textUsers)
		if version := server.Version(); version != "5.7" && version != stack.MariaDB { // which make no certificate for themselves
			s.exec("ALTER USER {name} REQUIRE SSL")
		}
		p := s.serve("run")
		s.drain(spread(12, 4)...)
		if swept := ask[sweepResult](s, "sweep"); len(swept.LeftOut) != 12 {
			t.Errorf("a sweep of paid rows: %+v", swept)
		}
		s.stop(p)

		s.exec("GRANT UPDATE ON {table} TO {name}")
		s.sections = []string{withMarks, withSchedule}
		s.configure()
		s.book("DELAY", spread(12, 4)...)
		rejected := s.insert("DELAY", 1)[0]
		app := s.begin("UPDATE {table} SET amount = 2 WHERE id = 13")
		s.serve("run")
		s.awaitQuery("SELECT COUNT(*) FROM {table} WHERE status = 'DONE'", "9") // all but those of the locked row's user
		must(t, app.Commit())
		s.awaitPaid()
		s.awaitStatus(rejected, "FAILED")
		s.awaitQuery("SELECT COUNT(*) FROM {table} WHERE status = 'DONE'", "12")
	}, stack.MariaDB11)
}
