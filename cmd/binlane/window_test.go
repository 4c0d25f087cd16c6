package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/dev/bank"
	"github.com/binlane/binlane/internal/dev/stack/browser"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/report/status"
	"github.com/binlane/binlane/internal/report/trace"
)

// closedFor returns the key for a window of a destination's that began three hours ago, and the window's end.
func closedFor(destination string, length time.Duration) (key string, end time.Time) {
	now := time.Now().In(time.FixedZone("Seoul", 9*60*60)).Truncate(time.Second)
	end = now.Add(length)
	return fmt.Sprintf(`closed: [{destination: %s, from: "%s", until: "%s", time_zone: Asia/Seoul}]`,
		destination, now.Add(-3*time.Hour).Format(time.TimeOnly), end.Format(time.TimeOnly)), end.UTC()
}

func checkOf(r status.Report, name string) status.Check {
	for _, c := range r.Checks {
		if c.Name == name {
			return c
		}
	}
	return status.Check{}
}

func TestWaitingInAWindowIsHealthyAndEndsWithIt(t *testing.T) {
	t.Parallel()
	closed, end := closedFor("kb", time.Hour)
	until := end.Format(time.RFC3339)
	s := newDestinations(t, setting{executor: "max_age: 1h, " + closed, sections: []string{withMarks}})
	p := s.serve("run")
	s.sendTo("Kb")
	waiting := s.book("PREPARATION", spread(300, 300)...)[0]
	s.sendTo("NH")
	behind := s.book("PREPARATION", 1)[0]
	s.book("PREPARATION", usersFrom(1000, 20)...)
	s.awaitCount("state = 'succeeded' AND chore = 'none'", "20")
	s.awaitCount("queue = 'KB'", "300")
	s.stop(p)
	s.alter("state = 'waiting'", func(e *attempt.Entry) { e.Move.At = e.Move.At.Add(-2 * time.Hour) })
	p, other := s.serve("run"), s.serve("consume")

	r := s.watchStatus().await("two consumers", func(r status.Report) bool {
		return r.Healthy && r.Running("consumer") == 2 && r.Backlog.Complete
	})
	if len(r.Closed) != 1 || r.Closed[0].Destination != "KB" || !r.Closed[0].Until.Equal(end) || len(r.Pauses) > 0 || r.DrainSeconds != nil ||
		*r.OldestWaitSeconds < 7200 || *r.OldestOpenWaitSeconds > 0 || checkOf(r, "wait").Level != status.LevelOK || r.Backlog.KeptBack.Window != 301 {
		t.Errorf("in the window: %+v", r)
	}
	s.awaitStatusText(0, "No payment is sent to KB until ", "destination KB is closed until "+until)
	of := `{pipeline="` + s.name + `"} `
	s.awaitMetrics(p, "binlane_closed_destinations"+of+"1\n", "binlane_oldest_open_wait_seconds"+of+"0\n", fmt.Sprint("binlane_closed_until_timestamp_seconds", of, float64(end.Unix())))
	for _, id := range []string{waiting, behind} {
		if traced := ask[trace.Trace](s, "trace", id); traced.Waits[0].Cause != trace.CauseClosed || !strings.Contains(traced.Detail, "KB is closed (executor.closed) until "+until) {
			t.Errorf("the trace of %s: %+v", id, traced)
		}
	}
	s.awaitLog(other, "calls wait in a window")
	s.command(0, "audit")
	wantWords(t, s.command(0, "resume", "--destination", "kB").Output(), "KB is closed until "+until, "resume opens no window")
	started, err := browser.Start(t.Context(), t.TempDir())
	must(t, err)
	t.Cleanup(started.Close)
	must(t, started.Navigate(ask[pageResult](s, "page").Links[0].URL))
	page := tab{started, t}
	page.await("A maintenance window", "Calls to KB", end.Format(time.DateTime), "301 for a window to end", "no estimate")
	page.eval("location.search = '?transfer=" + waiting + "'")
	page.await("payments to KB are stopped for maintenance")
	if page.eval("document.querySelector('.verdict.good')?.checkVisibility() ?? false") != "false" {
		t.Error("a green verdict stands above a transfer that is not paid")
	}
	if marked := s.query("SELECT COUNT(*) FROM {table} WHERE bank_code = 'KB' AND status <> 'PREPARATION'"); marked != "0" {
		t.Errorf("%s rows were marked in the window", marked)
	}

	sooner, end := closedFor("kb", 4*time.Second)
	s.configure("fields: [amount,", "fields: [bank_code, amount,", closed, sooner)
	s.signal(p, syscall.SIGHUP)
	s.signal(other, syscall.SIGHUP)
	s.awaitPaid()
	first := s.bank.Calls()[20].At
	t.Logf("the first call came %s after the window's end", first.Sub(end))
	if first.Before(end) {
		t.Errorf("a call came %s before the window's end", end.Sub(first))
	}
}

func TestAWindowForWhatCannotBeADestinationIsRefused(t *testing.T) {
	t.Parallel()
	closed, _ := closedFor("KB", time.Hour)
	s := newScene(t, setting{source: "columns: {destination: bank_code}", executor: closed})
	s.exec("ALTER TABLE {table} ADD bank_code INT")
	wantWords(t, s.command(1, "check").Output(), "executor.closed[0].destination", "cannot be a destination")
	p := s.launch("run")
	s.awaitExit(p, 1)
	wantWords(t, p.Log(), "executor.closed[0].destination")
}

func TestAnAcceptedCallIsReportedAndNotLookedUpInAWindow(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{source: "columns: {destination: bank_code}, " + withFinals, sections: []string{withMarks}, bank: bank.Options{Later: true}})
	s.exec("ALTER TABLE {table} ADD bank_code VARCHAR(8)")
	s.accepting(false)
	p := s.serve("run")
	s.sendTo("KB")
	ids := s.book("PREPARATION", 7, 7)
	s.sendTo("NH")
	open := s.book("PREPARATION", 8)[0]
	s.awaitCount("state = 'accepted'", "2")
	s.stop(p)
	s.alter("state <> 'succeeded'", func(e *attempt.Entry) {
		e.Move.At = e.Move.At.Add(-time.Hour)
		e.DueAt = e.Move.At
	})

	closed, _ := closedFor("KB", time.Hour)
	lookup := fmt.Sprintf(`lookup: {url: "%s", outcomes: [{status: 200, json: {state: paid}, as: succeeded}]}, `, s.bank.LookupURL())
	s.executor = lookup + closed
	s.accepting(false)
	p = s.serve("run")
	s.awaitEntries(open, "succeeded")
	r := s.watchStatus().await("one accepted call", func(r status.Report) bool { return r.Healthy && r.Backlog.Complete && r.Backlog.Accepted == 1 })
	if c := checkOf(r, "accepted"); c.Level != status.LevelOK || !strings.Contains(c.Detail, "ends by executor.lookup, or its row") || r.Backlog.Total != 2 || *r.OldestOpenWaitSeconds > 0 {
		t.Errorf("the status is %+v", r)
	}
	wantWords(t, s.command(0, "trace", ids[0]).Output(), "has yet to finish it", "source.final", "KB is closed", "binlane resolve "+ids[0])
	wantWords(t, s.command(0, "trace", ids[1]).Output(), "waits behind transfer "+ids[0], "call was accepted")
	s.awaitMetrics(p, `binlane_backlog_transfers{pipeline="`+s.name+`",state="accepted"} 1`)
	if lookups := s.bank.Lookups(); lookups != 1 {
		t.Errorf("the bank had %d lookups, and only the open destination's was due", lookups)
	}

	s.executor = lookup
	s.accepting(false)
	s.signal(p, syscall.SIGHUP)
	s.awaitPaid()
}

func TestResumeEndsTheWaitsThatTheBankAskedFor(t *testing.T) {
	t.Parallel()
	s := newDestinations(t, setting{bank: bank.Options{Decide: func(call bank.Call) bank.Action {
		if call.Number == 1 {
			return bank.RefuseFor(429, time.Hour)
		}
		return bank.Pay()
	}}})
	s.serve("run")
	for i, code := range []string{"KB", "NH"} {
		s.sendTo(code)
		s.book("PREPARATION", usersFrom(1+10*i, 4)...) // too few for a breaker
	}
	s.awaitCount("state = 'waiting' AND last_call = 1", "8")
	wantWords(t, s.command(0, "resume", "--dry-run").Output(), "were not paused", "backoff would end: 8")
	if r := ask[resumeResult](s, "resume", "--destination", "kb"); r.Backoffs != 4 || !r.Changed {
		t.Errorf("resume gave %+v", r)
	}
	s.awaitPayments(4)
	if calls := s.callsTo("NH"); calls != 4 {
		t.Errorf("the other destination has had %d calls", calls)
	}
	wantWords(t, s.command(0, "resume").Output(), "backoff has ended: 4")
	s.awaitPaid()
}

// pauseBriefly tries again if a busy machine has let the time pass first.
func (s *scene) pauseBriefly() time.Time {
	var r pauseResult
	stacktest.Eventually(s.t, "a short pause", func() bool {
		output, err := s.program.Run(s.t.Context(), "pause", "--until", "2s", "--json")
		return err == nil && json.Unmarshal([]byte(output), &r) == nil
	})
	return r.Until
}

func TestAPauseEndsByItselfAlsoWithNoProcessRunning(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{})
	p := s.serve("run")
	wantWords(t, s.command(2, "pause", "--until", "2020-01-01").Log(), "--until", "has passed")
	until := ask[pauseResult](s, "pause", "--until", "1h", "--by", "ops").Until
	id := s.book("PREPARATION", 7)[0]
	s.awaitEntries(id, "waiting")
	s.awaitStatusText(0, "calls are paused until "+until.Format(time.RFC3339))
	if w := ask[trace.Trace](s, "trace", id).Waits[0]; !w.Until.Equal(until) || !strings.Contains(w.Detail, "by ops, and go on at") {
		t.Errorf("it waits for %+v", w)
	}
	until = s.pauseBriefly()
	s.awaitPaid()
	if at := s.wantCalls(id, 1)[0].At; at.Before(until) {
		t.Errorf("the call came %s before the pause's end", until.Sub(at))
	}

	s.stop(p)
	s.pauseBriefly()
	stacktest.Eventually(t, "the pause to end", func() bool { return !ask[pauseResult](s, "pause", "--dry-run").Paused })
}
