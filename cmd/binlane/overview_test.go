package main

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/dev/bank"
	"github.com/binlane/binlane/internal/dev/stack/browser"
	"github.com/binlane/binlane/internal/dev/stack/sidecar"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/report/status"
)

// awaitPoint returns the last hour, once it has a point that is accepted.
func (s *scene) awaitPoint(p *sidecar.Process, what string, accept func(status.Point) bool) []status.Point {
	s.t.Helper()
	var history struct{ Points []status.Point }
	stacktest.Eventually(s.t, "a point with "+what, func() bool {
		history.Points = nil
		_, body := s.get(p, "/api/history")
		must(s.t, json.Unmarshal([]byte(body), &history))
		return slices.ContainsFunc(history.Points, accept)
	})
	return history.Points
}

func TestABacklogThatCannotBeCountedIsNotKnown(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{kafka: stacktest.OwnKafka(t), sections: []string{"audit: {every: 0}"}})
	p := s.serve("run")
	s.drain(1)
	s.awaitPoint(p, "the first payment", func(p status.Point) bool { return p.Backlog.Complete && p.Ended.Total == 1 })

	must(t, syscall.Kill(s.kafka.PID(), syscall.SIGSTOP))
	thaw := func() { _ = syscall.Kill(s.kafka.PID(), syscall.SIGCONT) }
	t.Cleanup(thaw)
	s.book("PREPARATION", spread(301, 301)...)
	text, document := s.watch(s.program.Start("status")), s.watch(s.program.Start("status", "--json"))
	scraped := s.awaitMetrics(p, `binlane_backlog_complete{pipeline="`+s.name+`"} 0`, `binlane_check_failing{check="kafka",pipeline="`+s.name+`"} 1`)
	s.awaitExit(text, 1)
	s.awaitExit(document, 1)
	wantWords(t, text.Output(), "it is not known how much waits", "not known, since Kafka cannot be asked", "time to drain  unknown", "oldest wait    unknown")
	wantWords(t, document.Output(), `"backlog":{"total":null,"in_kafka":null`, `"complete":false`, `"oldest_wait_seconds":null`, `"drain_seconds":null`)
	for _, name := range []string{"binlane_drain_seconds", "binlane_oldest_wait_seconds", `state="in_kafka"`} {
		if strings.Contains(scraped, name) {
			t.Errorf("%s is served while Kafka is frozen", name)
		}
	}
	s.awaitPoint(p, "no count of Kafka's", func(p status.Point) bool { return !p.Backlog.Complete && p.Backlog.InKafka == nil })
	thaw()
	s.awaitPaid()

	// Every server answers, and the moves are still only in the binlog.
	s.stop(p)
	p = s.serve("consume")
	s.book("PREPARATION", spread(301, 301)...)
	s.awaitStatusText(1, "New transfers are not picked up", "not known, since no relay is running")
	points := s.awaitPoint(p, "no relay", func(p status.Point) bool {
		return !p.Backlog.Complete && p.Backlog.InKafka != nil && p.Ended.Total == 302
	})
	if points[0].Ended.Total > 1 || !slices.IsSortedFunc(points, func(x, y status.Point) int { return x.At.Compare(y.At) }) {
		t.Errorf("after a restart, the last hour is %+v", points)
	}
}

func TestWhatIsKeptBackHasNoTimeToDrain(t *testing.T) {
	t.Parallel()
	const old, doubted = "1", "602"
	flowing := newGate(t)
	misspelled, _ := closedFor("NHH", time.Hour)
	s := newDestinations(t, setting{
		executor: "idempotent: true, max_age: 1h, timeout: 2s, max_in_flight: 4, " + misspelled, sections: []string{withSchedule, "audit: {every: 0}"},
		bank: bank.Options{Decide: func(call bank.Call) bank.Action {
			if call.TransferID == doubted {
				return bank.Hang()
			}
			if flowing.Err() == nil {
				time.Sleep(500 * time.Millisecond)
			}
			return bank.Pay()
		}},
	})
	p := s.serve("run")
	s.sendTo("KB")
	_, err := s.app.Book(t.Context(), "DELAY", time.Now().AddDate(0, 0, -3), 7)
	must(t, err)
	s.awaitEntries(old, "held")
	s.book("PREPARATION", slices.Repeat([]int{7}, 600)...)
	s.sendTo("NH")
	s.book("PREPARATION", 8, 8, 8)
	s.awaitCount("transfer_id = '"+doubted+"' AND last_call > 1", "1")
	wantWords(t, s.command(0, "check").Output(), "executor.closed[0].destination", "may close nothing")
	s.stop(p)
	s.alter("transfer_id = '"+doubted+"'", func(e *attempt.Entry) { e.SentAt = e.SentAt.Add(-9 * time.Minute) })

	p, w := s.serve("run"), s.watchStatus()
	s.sendTo("WOORI")
	s.book("PREPARATION", usersFrom(1000, 400)...)
	r := w.await("all counted while others flow", func(r status.Report) bool {
		return r.Backlog.Complete && *r.Backlog.InKafka == 0 && r.DrainSeconds != nil && r.Destinations.Unassigned == 0 &&
			checkOf(r, "window").Level == status.LevelWarning && r.Destinations.Rows[len(r.Destinations.Rows)-1].CallSeconds != nil
	})
	b := r.Backlog
	if want := (status.KeptBack{Total: 604, Operator: 601, Answer: 3}); b.KeptBack != want || *b.Flowing != b.Total-604 ||
		fmt.Sprintf("%.0f", *r.DrainSeconds**r.EndedPerSecond) != fmt.Sprint(*b.Flowing) {
		t.Errorf("the backlog is %+v, of which %d flow in %v seconds", b, *b.Flowing, *r.DrainSeconds)
	}
	if len(r.Destinations.Rows) != 4 {
		t.Fatalf("the destinations are %+v", r.Destinations)
	}
	nhh, kb, nh, woori := r.Destinations.Rows[0], r.Destinations.Rows[1], r.Destinations.Rows[2], r.Destinations.Rows[3]
	if nhh.State != status.DestinationClosed || *nhh.Backlog != 0 || kb.State != status.DestinationOpen || *kb.Backlog != 601 || kb.InFlight != 0 ||
		*nh.Backlog != 3 || *woori.Backlog < *b.Flowing || woori.InFlight > 4 || *woori.CallSeconds < 0.1 {
		t.Errorf("the destinations are %+v", r.Destinations)
	}
	if r.Doubts.Count != 1 || checkOf(r, "doubt").Level != status.LevelWarning || !slices.Equal(r.Headline.Transfers, []string{old, doubted}) {
		t.Errorf("the doubts are %+v, and the headline is %+v", r.Doubts, r.Headline)
	}

	s.command(0, "pause", "--by", "kim", "--until", "2099-01-01T09:00:00Z")
	s.awaitStatusText(1, "Calls to the payment service are paused by kim until 2099-01-01 09:00 UTC.\n", "may be misspelled",
		"601 for an operator", "for a pause to end", "time to drain  no estimate", "paused until 2099", "whether transfer "+doubted+" was paid")
	started, err := browser.Start(t.Context(), t.TempDir())
	must(t, err)
	t.Cleanup(started.Close)
	must(t, started.Navigate(ask[pageResult](s, "page").Links[0].URL))
	page := tab{started, t}
	page.await("paused by kim", "601 for an operator", "no estimate", "binlane resume", "binlane exclude "+old, "binlane resolve "+doubted+" --as succeeded", "WOORI")
	if links := page.eval("[...document.querySelectorAll('.verdict a')].map((a) => a.search)"); links != "?transfer="+old+",?transfer="+doubted {
		t.Errorf("the headline links to %s", links)
	}
	flowing.open()
	s.command(0, "resume")
	w.await("only what is kept back", func(r status.Report) bool {
		return r.Backlog.Total == 604 && r.Backlog.Complete && r.DrainSeconds == nil
	})
	s.awaitMetrics(p, `binlane_kept_back_transfers{cause="operator",pipeline="`+s.name+`"} 601`, `binlane_doubted_calls{pipeline="`+s.name+`"} 1`)

	// Each choice runs as it is printed.
	s.command(0, "pause", "--wait")
	r = w.await("the doubt at rest", func(r status.Report) bool { return r.Calls.InFlight == 0 && len(r.Pauses) == 1 })
	choices := slices.Concat(r.Held.Lanes[0].Choices, r.Doubts.Lanes[0].Choices, r.Pauses[0].Choices)
	for _, choice := range choices {
		s.command(0, append(strings.Fields(choice.Command)[1:], "--dry-run")...)
	}
	if len(choices) != 6 {
		t.Errorf("the choices are %+v", choices)
	}
}
