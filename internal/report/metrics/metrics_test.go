package metrics

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"github.com/binlane/binlane/internal/payout/calendar"
	"github.com/binlane/binlane/internal/payout/diagnosis"
	"github.com/binlane/binlane/internal/report/status"
	"github.com/binlane/binlane/internal/route"
)

const rowValue = "BANK-7"

func full() status.Report {
	return status.Report{
		Checks:     []status.Check{{Name: "state", Level: status.LevelOK}, {Name: "audit", Level: status.LevelStale}},
		Instances:  []status.Instance{{Alive: true, Process: status.Process{Roles: diagnosis.Roles[:1]}}, {Process: status.Process{Roles: diagnosis.Roles}}},
		LagSeconds: new(1.5), OldestWaitSeconds: new(2.0), DrainSeconds: new(3.0),
		Backlog: &status.Backlog{Counts: status.Counts{Waiting: 4, InKafka: new(int64(5))}, KeptBack: status.KeptBack{Window: 3}},
		Doubts:  &status.Doubts{Count: 2, Lanes: []status.Lane{{Transfer: rowValue, Since: time.Unix(0, 0)}}}, At: time.Unix(540, 0),
		Closed: []calendar.Closed{{Destination: rowValue, Until: time.Unix(600, 0)}}, OldestOpenWaitSeconds: new(1.0),
		Destinations: &status.Destinations{Rows: []status.Destination{{Name: rowValue}}},
		Ended:        &status.Ended{Rejected: 6}, Calls: &status.Calls{InFlight: 7, Limit: 8},
		Pauses: []status.Pause{{Reason: diagnosis.NameDestinationPaused, Destination: rowValue}},
		Held:   &status.Held{Count: 9, Lanes: []status.HeldLane{{Lane: status.Lane{User: rowValue, Transfer: rowValue}}}},
		Audit:  &status.Audit{At: time.Unix(10, 0), Found: map[string]int64{"never_seen": 11}, Undecided: 77},
		Routes: []status.Route{
			{Name: "f/t", State: status.RouteParked, Subject: rowValue, LagSeconds: new(13.0), Backlog: new(int64(14))}, {Name: "unread", State: status.RouteUnknown},
		},
	}
}

func newMetrics(read func() status.Report) *Metrics {
	tracker := &route.Tracker{}
	tracker.Attach("f/t", nil)
	tracker.Passed.Add(15)
	return New(Sources{Pipeline: "p", Routes: []*route.Tracker{tracker}, Ready: func() bool { return true }, Published: func() uint64 { return 12 },
		Status: func(context.Context) (status.Report, error) { return read(), nil }})
}

func (m *Metrics) scrape() string {
	recorder := httptest.NewRecorder()
	m.Handler().ServeHTTP(recorder, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	return strings.NewReplacer(`,pipeline="p"`, "", `pipeline="p",`, "", `{pipeline="p"}`, "").Replace(recorder.Body.String())
}

func TestTheMetricsAreConventionalAndDocumented(t *testing.T) {
	text := newMetrics(full).scrape()
	if problems, err := promlint.New(strings.NewReader(text)).Lint(); err != nil || len(problems) > 0 || strings.Contains(text, rowValue) || strings.Contains(text, "unread") {
		t.Errorf("%v, %v in:\n%s", problems, err, text)
	}
	for _, want := range []string{
		`check_failing{check="state"} 0`, `check_failing{check="audit"} 1`, `instances{role="relay"} 1`, `instances{role="consumer"} 0`,
		"lag_seconds 1.5", "oldest_wait_seconds 2", "drain_seconds 3", `backlog_transfers{state="waiting"} 4`, `backlog_transfers{state="in_kafka"} 5`,
		`ended_entries{state="rejected"} 6`, "calls_in_flight 7", "calls_in_flight_limit 8", "held_lanes 9", "audit_timestamp_seconds 10", "audit_undecided_rows 77",
		`audit_discrepancies{kind="never_seen"} 11`, "records_published_total 12", `pauses{reason="destination_paused"} 1`, `pauses{reason="gap"} 0`, "ready 1",
		"backlog_complete 0", `kept_back_transfers{cause="window"} 3`, `kept_back_transfers{cause="pause"} 0`, "doubted_calls 2", "oldest_doubt_seconds 540",
		`route_state{route="f/t",state="parked"} 1`, `route_state{route="f/t",state="running"} 0`, `route_lag_seconds{route="f/t"} 13`,
		`route_backlog_records{route="f/t"} 14`, `route_records_total{route="f/t"} 15`, `route_dropped_total{route="f/t"} 0`,
	} {
		if !strings.Contains(text, "\nbinlane_"+want+"\n") {
			t.Errorf("binlane_%s is missing", want)
		}
	}
	manual, err := os.ReadFile("../../../docs/reference/monitoring.md")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(text) {
		if words := strings.Fields(line); strings.HasPrefix(line, "# TYPE binlane_") && !strings.Contains(string(manual), "`"+words[2]+"`") {
			t.Errorf("docs/reference/monitoring.md lacks %s", words[2])
		}
	}
}

func TestScrapesShareAReadingAndAFailedOneLeavesNoFigure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reads, report := 0, full()
		m := newMetrics(func() status.Report { reads++; return report })
		m.scrape()
		report = status.Report{Checks: []status.Check{{Name: "state", Level: status.LevelFailing}, {Name: "gap", Level: status.LevelUnknown}}}
		m.scrape()
		if reads != 1 {
			t.Errorf("two scrapes made %d readings", reads)
		}
		time.Sleep(reportLife)
		text := m.scrape()
		for _, name := range []string{"binlane_backlog", "binlane_lag", "binlane_held", "binlane_pauses", "binlane_instances", "binlane_calls_in_flight", `check="gap"`} {
			if strings.Contains(text, name) {
				t.Errorf("%s is there without the state", name)
			}
		}
		if !strings.Contains(text, `binlane_check_failing{check="state"} 1`) {
			t.Errorf("no check fails in:\n%s", text)
		}
	})
}
