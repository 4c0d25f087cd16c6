package status

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/binlane/binlane/internal/payout/diagnosis"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/position"
	"github.com/binlane/binlane/transfer"
)

func shown[T any](value *T) string {
	if value == nil {
		return "null"
	}
	return fmt.Sprint(*value)
}

func TestABacklogThatIsNotKnownIsNeverZero(t *testing.T) {
	for want, change := range map[string]func(*facts){
		"":                                  func(*facts) {},
		"Kafka cannot be asked what it has": func(f *facts) { f.kafkaErr, f.unread = errors.New("down"), nil },
		"the relay is halted":               func(f *facts) { f.live.Gap = &position.Gap{Cause: "purged"} },
		"the relay is behind":               func(f *facts) { f.heartbeats.through, f.heartbeats.rows[0].through = ago(12), ago(12) },
		"no relay is running":               func(f *facts) { f.heartbeats.rows[0].Roles = []diagnosis.Role{diagnosis.RoleConsumer} },
		"no scheduler is running":           func(f *facts) { f.Schedules = true },
	} {
		f := well()
		f.unread, f.census.Counts = &unread{}, map[transfer.State]int64{"succeeded": 100}
		f.HasDestinations, f.spread.Entries = true, map[string]int64{"KB": 0}
		change(f)
		r := f.report(now)
		text, err := json.Marshal(r.Backlog)
		total, _, _ := strings.Cut(strings.TrimPrefix(string(text), `{"total":`), ",")
		got := []string{total, shown(r.OldestWaitSeconds), shown(r.OldestOpenWaitSeconds), shown(r.DrainSeconds), shown(r.Destinations.Rows[0].Backlog)}
		each := "null "
		if want == "" {
			each = "0 "
		}
		if err != nil || r.Backlog.Uncounted != want || r.Backlog.Complete != (want == "") || strings.Join(got, " ")+" " != strings.Repeat(each, len(got)) ||
			strings.Contains(r.Headline.Text, "no transfer waits") != (want == "") {
			t.Errorf("%q: the figures are %v, the backlog is %s, and the headline is %+v (%v)", want, got, text, r.Headline, err)
		}
	}
}

func TestWhatIsKeptBackIsCountedApart(t *testing.T) {
	stall := func(stall ledger.Stall, destination string, entries int64) func(*facts) {
		return func(f *facts) {
			f.stalled = append(f.stalled, ledger.Stalled{Stall: stall, Destination: destination, Entries: entries})
		}
	}
	shut := func(f *facts) {
		f.standing.Destinations, f.Closed = gate.Gates{"P": {Paused: true}, "T": {Breaker: gate.Breaker{Failures: 5}}}, closedAt("C")
	}
	held := stall(ledger.StallDecision, "C", 60)
	type changes = []func(*facts)
	for name, c := range map[string]struct {
		changes
		want KeptBack
		// rest is what flows, and its time to drain at three a second.
		rest string
	}{
		"nothing":           {nil, KeptBack{}, "90 30"},
		"behind a held one": {changes{shut, held}, KeptBack{Total: 60, Operator: 60}, "30 10"},
		"behind doubts and backoffs": {
			changes{stall(ledger.StallAnswer, "A", 20), stall(ledger.StallBackoff, "A", 10)}, KeptBack{Total: 30, Answer: 20, Backoff: 10}, "60 20",
		},
		"at three destinations": {
			changes{shut, stall(ledger.StallQueue, "P", 1), stall(ledger.StallQueue, "T", 2), stall(ledger.StallQueue, "C", 4), stall(ledger.StallBackoff, "C", 8)},
			KeptBack{Total: 15, Pause: 1, Outage: 2, Window: 12}, "75 25",
		},
		"all paused":  {changes{held, func(f *facts) { f.standing.Whole.Paused = true }}, KeptBack{Total: 90, Operator: 60, Pause: 30}, "0 null"},
		"all closed":  {changes{func(f *facts) { f.Closed = closedAt(gate.Whole) }}, KeptBack{Total: 90, Window: 90}, "0 null"},
		"all tripped": {changes{func(f *facts) { f.standing.Whole.Breaker.Failures = 5 }}, KeptBack{Total: 90, Outage: 90}, "0 null"},
		"no consumer": {changes{func(f *facts) { f.heartbeats.rows[0].Roles = diagnosis.Roles[:1] }}, KeptBack{Total: 90, Outage: 90}, "0 null"},
		"lost writes": {changes{func(f *facts) { f.standing.Stopped = true }}, KeptBack{Total: 90, Operator: 90}, "0 null"},
		"too many":    {changes{held, func(f *facts) { f.stalledUncounted = true }}, KeptBack{Total: 60, Operator: 60}, "null null"},
		"just ended":  {changes{stall(ledger.StallAnswer, "A", 91)}, KeptBack{Total: 90, Answer: 90}, "0 null"},
	} {
		f := well()
		for _, change := range c.changes {
			change(f)
		}
		r := f.report(now)
		if rest := shown(r.Backlog.Flowing) + " " + shown(r.DrainSeconds); r.Backlog.KeptBack != c.want || rest != c.rest {
			t.Errorf("%s: got %+v and %s, want %+v and %s", name, r.Backlog.KeptBack, rest, c.want, c.rest)
		}
	}
}

func TestTheHeadlineSaysWhatMattersMost(t *testing.T) {
	paused := func(until time.Time) func(*facts) {
		return func(f *facts) {
			f.standing.Whole, f.pausedBy = gate.Gate{Paused: true, Until: until}, map[string]string{gate.Whole: "kim"}
			f.sourceErr = errors.New("down")
		}
	}
	stalled := func(f *facts) {
		f.heartbeats.rows[0].Checks = []Check{{Name: string(diagnosis.CheckProgress), Level: LevelFailing}}
	}
	for want, change := range map[string]func(*facts){
		"All is well: transfers are being paid.":                                     func(*facts) {},
		"Calls to the payment service are paused by kim until someone resumes them.": paused(time.Time{}),
		"Calls to the payment service are paused by kim until 04:30 UTC.":            paused(now.Add(90 * time.Minute)),
		"Calls to the payment service are paused by kim until 2026-03-02 03:00 UTC.": paused(now.AddDate(0, 0, 1)),
		"No payment is sent until 04:00 UTC, when a maintenance window ends.":        func(f *facts) { f.Closed = closedAt(gate.Whole) },
		"Some transfers have made no progress for more than a minute.":               stalled,
		"Since 02:50 UTC it is not known whether transfer 42 was paid, because the payment service has given no clear answer.": func(f *facts) {
			inDoubt("42", 600)(f)
			stalled(f)
		},
		"Calls to A, B, C and 2 more are paused.": func(f *facts) {
			for name := range strings.SplitSeq("ABCDE", "") {
				f.standing.Destinations.Set(name, gate.Gate{Paused: true})
			}
		},
		"Since 02:51 UTC it is not known whether transfer 42 was paid, because the payment service has given no clear answer.": inDoubt("42", 540),
	} {
		f := well()
		change(f)
		if h := f.report(now).Headline; h.Text != want || strings.Contains(want, "42") != (fmt.Sprint(h.Transfers) == "[42]") {
			t.Errorf("got %+v, want %s", h, want)
		}
	}
}

func TestAClosedDestinationIsNotSaidToHaveTransfersWaiting(t *testing.T) {
	f := well()
	f.unread, f.census.Counts, f.Closed = &unread{}, map[transfer.State]int64{}, closedAt("KB")
	h := f.report(now).Headline
	want := []string{"All is well: no transfer waits.", "No payment is sent to KB until 04:00 UTC, when its maintenance window ends."}
	if diff := cmp.Diff(want, append([]string{h.Text}, h.Also...)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestADoubtThatIsBeingRepeatedOffersTheWayToItsOtherChoices(t *testing.T) {
	f := well()
	inDoubt("42", 540)(f)
	f.doubts[0].DueAt, f.doubts[0].Destination = ago(-5), "KB"
	var got []string
	for _, choice := range f.report(now).Doubts.Lanes[0].Choices {
		got = append(got, choice.Command)
	}
	if diff := cmp.Diff([]string{"binlane resolve 42 --as succeeded --call 9", "binlane pause --wait --destination KB"}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestDestinationsAreSummedOverInstancesAndBounded(t *testing.T) {
	f := well()
	f.HasDestinations, f.unread, f.Closed = true, &unread{}, closedAt("closed")
	f.standing.Destinations = gate.Gates{"tripped": {Breaker: gate.Breaker{Failures: 5}}, "watched": {Breaker: gate.Breaker{Failures: 1}}}
	f.spread = ledger.Spread{Entries: map[string]int64{"zbusy": 55, "closed": 5}, InFlight: map[string]int{"zbusy": 10}}
	for i := range 1000 {
		f.spread.Entries[fmt.Sprint("idle", i)] = 0
	}
	for i, alive := range []bool{true, true, false} {
		one := process(fmt.Sprint(i), alive, 100, 1, diagnosis.RoleConsumer)
		one.CallTimes = callTimes{"zbusy": {Calls: int64(1 + 2*i), Sum: 2 * time.Second, Longest: time.Duration(2-i) * time.Second}}
		f.heartbeats.rows = append(f.heartbeats.rows, one)
	}
	all := f.report(now).Destinations
	if all.Count != 1004 || len(all.Rows) != mostDestinations || all.Unassigned != 0 {
		t.Fatalf("got %d rows of %d, and %d unassigned", len(all.Rows), all.Count, all.Unassigned)
	}
	want := []Destination{
		{Name: "closed", State: DestinationClosed, Until: now.Add(time.Hour), Backlog: new(int64(5)), Complete: true},
		{Name: "tripped", State: DestinationTripped, Backlog: new(int64(0)), Complete: true},
		{Name: "zbusy", State: DestinationOpen, Backlog: new(int64(55)), Complete: true, InFlight: 10, CallSeconds: new(1.0), SlowestCallSeconds: new(2.0)},
	}
	if diff := cmp.Diff(want, append(all.Rows[:2], all.Rows[mostDestinations-1])); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}

	f.standing.Whole.Paused = true
	for _, d := range f.report(now).Destinations.Rows {
		if d.State != DestinationPaused || !d.Until.IsZero() {
			t.Fatalf("while all calls are paused: %+v", d)
		}
	}
}

func TestCallTimesAreRecentAndBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var timer CallTimer
		timer.Note("slow", time.Minute)
		for i := range 2 * mostTimed {
			timer.Note(fmt.Sprint(i), time.Millisecond)
		}
		noted := len(timer.present)
		time.Sleep(callSpan)
		timer.Note("slow", time.Second)
		if got := timer.latest(); noted != mostTimed || len(got) != 2*mostDestinations || got["slow"] != (callTime{2, 61 * time.Second, time.Minute}) {
			t.Errorf("%d were noted, %d are told, and the slow one has %+v", noted, len(got), got["slow"])
		}
		time.Sleep(2 * callSpan)
		if got := timer.latest(); len(got) > 0 {
			t.Errorf("a minute later: %v", got)
		}
	})
}
