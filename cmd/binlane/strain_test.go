package main

import (
	"testing"
	"time"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

func TestCommitsOfOverASecondStillPayEverything(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{mysql: stacktest.OwnMySQL(t, stack.MySQLOptions{}), sections: []string{withMarks}})
	s.serve("run")
	s.exec("SET GLOBAL binlog_group_commit_sync_delay = 1000000")
	began := time.Now()
	s.book("PREPARATION", spread(40, 20)...)
	if took := time.Since(began); took < time.Second {
		t.Fatalf("a commit took %s, so the test shows nothing", took)
	}
	s.awaitPaid()
	s.awaitQuery("SELECT COUNT(*) FROM {table} WHERE status = 'DONE'", "40")
}

func TestManyDeletedRowsOnADistantServerStopNobody(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{executor: "max_in_flight: 512", sections: []string{withMarks}})
	distant := newProxy(t, s.mysql.Addr())
	p := s.serve("run", "--paused")
	s.insert("PREPARATION", spread(1600, 1600)...)
	s.awaitCount("state = 'waiting'", "1600")
	s.stop(p)
	s.exec("DELETE FROM {table}")
	s.book("PREPARATION", 1, 1600, 2001, 2002)
	s.command(0, "resume")

	distant.Delay(10 * time.Millisecond)
	s.configure(s.mysql.Addr(), distant.Addr())
	s.serve("run")
	s.awaitPaid()
	s.awaitCount("state = 'skipped'", "1600")
}
