package main

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/dev/bank"
	"github.com/binlane/binlane/internal/dev/stack/sidecar"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/platform/timespec"
	"github.com/binlane/binlane/internal/report/trace"
)

func causesOf(t trace.Trace) string {
	causes := string(t.State)
	for _, w := range t.Waits {
		causes += " " + string(w.Cause)
	}
	return causes
}

// awaitTrace asks a process's page until the transfer has the state and the causes of waiting.
func (s *scene) awaitTrace(p *sidecar.Process, id, want string) (traced trace.Trace) {
	s.t.Helper()
	var body string
	defer func() {
		if s.t.Failed() {
			s.t.Log(body)
		}
	}()
	stacktest.Eventually(s.t, "the trace of "+id+" to be "+want, func() bool {
		traced = trace.Trace{}
		_, body = s.get(p, "/api/trace?id="+id)
		return json.Unmarshal([]byte(body), &traced) == nil && causesOf(traced) == want
	})
	return traced
}

func TestTraceFollowsATransferFromItsBookingToItsPayment(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{bank: firstCalls("1", bank.Refuse(429), bank.PayAndDrop()), executor: "timeout: 2s", sections: []string{withMarks, withSchedule}})
	s.exec("ALTER TABLE {table} ADD private VARCHAR(16) NOT NULL DEFAULT 'not-configured'")
	relay := s.serve("relay")
	s.awaitTrace(relay, "1", "no_row")
	s.awaitTrace(relay, "no+number", "no_row")
	s.book("DELAY", 7, 7)
	s.awaitTrace(relay, "1", "booked no_scheduler")
	s.exec("UPDATE {table} SET status = 'PREPARATION' ORDER BY id")
	record := s.awaitTrace(relay, "2", "unseen kafka no_consumer").Events[0].Record

	s.command(0, "pause", "--by", "kim", "--note", "bank\x1b[2J down")
	run := s.serve("run")
	wantWords(t, s.awaitTrace(run, "1", "waiting paused").Detail, `by kim: "bank\x1b[2J down"`)
	s.command(0, "resume")
	s.awaitCount("chore = 'decide'", "1")

	// Another spelling of the id, while the application holds the row.
	app := s.begin("UPDATE {table} SET amount = 1 WHERE id = 2")
	printed := s.command(0, "trace", "+002").Output()
	must(t, app.Rollback())
	wantWords(t, printed, "Transfer 2 is not paid yet: it waits for the same user's earlier transfer 1, which an operator has to decide.\n",
		"It is not paid yet: it waits behind transfer 1 of the same user; 1's call is in doubt", s.name+":1:1",
		"10500.00", fmt.Sprintf("partition %d at offset %d", record.Partition, record.Offset), "the row moved to PREPARATION, at binlog.")
	if strings.Contains(printed, "not-configured") {
		t.Errorf("a column that is not configured is shown:\n%s", printed)
	}
	fix := strings.Fields(s.awaitTrace(run, "2", "waiting in_doubt").Waits[0].Fixes[0].Command)
	s.command(0, append(fix[1:], "--by", "lee", "--note", "on the statement")...)
	s.awaitPaid()
	var kinds []string
	for _, e := range s.awaitTrace(run, "1", "succeeded").Events {
		kinds = append(kinds, string(e.Kind)+string(e.Outcome)+e.By)
	}
	if got, want := strings.Join(slices.Compact(kinds), " "), "move entry answernot_executed call answerunknown decisionlee state writeback"; got != want {
		t.Errorf("the events are %s, want %s", got, want)
	}
	second := s.query("SELECT seq FROM {name}_state.entries WHERE transfer_id = '2'")
	if listed := ask[listResult](s, "list", "--since", "1h", "--newest", "--after", second, "--transfer", "01"); len(listed) != 1 || time.Since(listed[0].EnteredAt) > time.Hour {
		t.Errorf("listed %+v", listed)
	}

	s.exec("SET SESSION sql_log_bin = 0; INSERT INTO {table} (id, user_id, status) VALUES (3, 8, 'PREPARATION'); SET SESSION sql_log_bin = 1")
	s.awaitTrace(run, "3", "unseen unlogged")
	s.stop(run)
	s.stop(relay)

	s.configure(s.kafka.Addr(), stacktest.ClosedAddress(t))
	if traced := ask[trace.Trace](s, "trace", "3"); causesOf(traced) != "unseen no_relay kafka no_consumer" || len(traced.Unread) != 1 {
		t.Errorf("without Kafka: %+v", traced)
	}
	dsn := fmt.Sprintf(`{dsn: "%s:%s@tcp(`, s.name, password)
	s.configure("source: "+dsn+s.mysql.Addr(), "source: "+dsn+stacktest.ClosedAddress(t))
	wantWords(t, s.command(0, "trace", "2").Output(), "Transfer 2 was paid", "NOT READ", "source.dsn", `{"result":"paid"}`)
	s.configure("state: "+dsn+s.mysql.Addr(), "state: "+dsn+stacktest.ClosedAddress(t))
	wantWords(t, s.command(1, "trace", "2").Output(), "is in the status DONE, but the ledger cannot be read", "state.dsn")
}

func TestWhatCouldSteerATerminalIsEscaped(t *testing.T) {
	const bad = "\x1b[2J\r\n\t\u202e\u009b"
	printed := strings.Join(traceResult{Trace: &trace.Trace{
		Answer: bad, Detail: bad, Unread: []string{bad}, Waits: []trace.Wait{{Detail: bad}}, Events: []trace.Event{{Text: bad, Body: bad + strings.Repeat("x", 1<<20)}},
		Row: &trace.Row{UserID: bad, Status: json.RawMessage(`"\u001b"`), Destination: bad, Fields: []trace.Field{{Name: bad, Value: bad}}},
	}}.lines(), "")
	if strings.ContainsAny(printed, "\x1b\r\n\u202e\u009b") || len(printed) > 2*shownBytes {
		t.Errorf("printed %.1000q", printed)
	}
}

func TestAPeriodMustHoldSomeTime(t *testing.T) {
	now := moment{Instant: timespec.Instant{At: time.Now()}}
	backwards := periodFlags{since: now, until: now}
	if _, _, err := backwards.period(); err == nil {
		t.Error("a period without time is taken")
	}
}
