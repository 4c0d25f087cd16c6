package main

import (
	"testing"

	"github.com/binlane/binlane/internal/dev/bank"
)

func TestAPauseWaitsForTheCallsAndOutlivesTheInstances(t *testing.T) {
	t.Parallel()
	g := newGate(t)
	s := newScene(t, setting{bank: g.holding("1", bank.Pay()), executor: "timeout: 5m", sections: []string{withMarks}})
	p := s.serve("run")
	s.book("PREPARATION", 7, 7)
	s.awaitCall("1")
	if r := ask[pauseResult](s, "pause", "--dry-run"); r.Paused || !r.Changed || r.InFlight != 1 {
		t.Errorf("a dry run gave %+v", r)
	}
	pausing := s.watch(s.program.Start("pause", "--wait", "--by", "ops", "--note", "deploy"))
	s.awaitLog(p, "calls are paused")
	s.book("PREPARATION", 8)
	s.awaitEntries("3", "waiting")
	if pausing.Output() != "" {
		t.Fatal("pause --wait returned while a call ran")
	}
	g.open()
	s.awaitExit(pausing, 0)
	wantWords(t, pausing.Output(), "0 may still be running")

	p.Kill()
	s.awaitLog(s.serve("run"), "calls are paused")
	s.awaitStatus("1", "DONE")
	if calls := len(s.bank.Calls()); calls != 1 || s.status("2") != "PREPARATION" {
		t.Fatalf("%d calls were made, and the next row is %s", calls, s.status("2"))
	}
	wantWords(t, s.command(0, "resume").Output(), "calls are resumed")
	s.awaitPaid()
	if got := s.query("SELECT CONCAT_WS('|', decision, decided_by, note) FROM {name}_state.decisions ORDER BY id LIMIT 1"); got != "pause|ops|deploy" {
		t.Errorf("recorded %q", got)
	}
	wantWords(t, s.command(2, "pause", "--destination", "KB").Log(), "source.columns.destination")
}

func TestAFirstStartThatIsPausedTakesInAndCallsNothing(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{source: "existing: execute"})
	s.book("PREPARATION", 7)
	p := s.serve("run", "--paused")
	s.insert("PREPARATION", 8)
	s.awaitCount("state = 'waiting'", "2")
	s.stop(p)
	s.awaitLog(s.serve("run"), "calls are paused")
	s.command(0, "exclude", "2")
	if calls := s.bank.Calls(); len(calls) > 0 {
		t.Fatalf("called: %+v", calls)
	}
	s.command(0, "resume")
	s.drain(8)

	s.exec("RENAME TABLE {table} TO {name}.away")
	if r := ask[pauseResult](s, "pause", "--wait"); !r.Paused {
		t.Errorf("without its table, pause gave %+v", r)
	}
}
