package main

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/dev/bank"
	"github.com/binlane/binlane/internal/report/status"
)

func problemsOf(r status.Report) string { return strings.Join(statusResult{r}.problems(), " ") }

func TestStatusAndMetricsFollowAPipelinesLife(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{bank: firstCalls("1", bank.PayAndDrop()), executor: "timeout: 1s", sections: []string{withSchedule, "audit: {every: 1s}"}})
	s.awaitStatusText(1, "FAILING", "no pipeline", "ok  ")
	relay, w := s.serve("relay"), s.watchStatus()

	s.book("PREPARATION", 7, 7, 8)
	r := w.await("three records in Kafka", func(r status.Report) bool {
		return r.Backlog != nil && r.Backlog.Total == 3 && r.OldestWaitSeconds != nil && *r.OldestWaitSeconds > 0
	})
	if problemsOf(r) != "consumer scheduler" || *r.Backlog.InKafka != 3 || r.DrainSeconds != nil {
		t.Errorf("with only a relay: %+v", r)
	}

	p := s.serve("run")
	s.book("DELAY", 9)
	w.await("a held lane", func(r status.Report) bool { return problemsOf(r) == "held" && r.Ended.Succeeded == 2 })
	s.awaitStatusText(1, "2: 0 in Kafka, 1 waiting, 0 sending, 0 accepted, 1 in doubt, 0 held", "0 of 30",
		"user 7 waits behind transfer 1", "It is not known whether transfer 1 was paid", "resolve 1 --as succeeded --call 1", fmt.Sprint("process ", p.PID()))
	s.command(0, "resolve", "1", "--as", "succeeded", "--call", "1")
	s.awaitPaid()
	paidAt := w.await("all paid", func(r status.Report) bool { return r.Healthy && r.Backlog.Total == 0 && r.Ended.Total == 4 }).At
	w.await("a lag that is less than the idle time", func(r status.Report) bool { return r.At.Sub(paidAt) > 3*time.Second && *r.LagSeconds < 3 })

	of := `pipeline="` + s.name + `"} `
	s.awaitMetrics(relay, "binlane_records_published_total{"+of+"4\n")
	scraped := s.awaitMetrics(p, `binlane_backlog_complete{`+of+"1\n", `binlane_calls_total{outcome="succeeded",`+of+"3\n", `binlane_calls_total{outcome="unknown",`+of+"1\n",
		"binlane_call_duration_seconds_count{"+of+"4\n", "binlane_transfer_wait_seconds_count{"+of+"4\n",
		"binlane_records_entered_total{"+of+"4\n", "binlane_rows_scheduled_total{"+of+"1\n")
	wantRulesServed(t, scraped, false)

	s.stop(relay)
	must(t, p.Signal(syscall.SIGSTOP))
	r = w.await("a frozen instance", func(r status.Report) bool { return problemsOf(r) == "relay consumer scheduler instances" })
	if len(r.Instances) != 1 || r.Instances[0].PID != p.PID() {
		t.Errorf("the instances are %+v", r.Instances)
	}
	w.await("a lag that grows", func(later status.Report) bool { return *later.LagSeconds > *r.LagSeconds+1 })
	p.Kill()
	s.serve("run")
	w.await("the dead one replaced", func(r status.Report) bool { return r.Healthy && len(r.Instances) == 1 && *r.LagSeconds < 3 })
	s.stop(w.process)

	// Only the command's own ways to the source and to Kafka hang.
	source, kafka := newProxy(t, s.mysql.Addr()), newProxy(t, s.kafka.Addr())
	source.Stall()
	kafka.Stall()
	s.configure(s.mysql.Addr()+`)/", table`, source.Addr()+`)/", table`, s.kafka.Addr(), kafka.Addr())
	s.awaitStatusText(1, "cannot read the application's database", "has problems: source, kafka", "cannot reach MySQL", "cannot reach Kafka", "not known, since Kafka cannot be asked", "4 succeeded")
}

// wantRulesServed fails unless the scrape has each metric, and each label's value, that an alert names.
// It judges either the metrics of routes, or all others.
func wantRulesServed(t *testing.T, scraped string, ofRoutes bool) {
	t.Helper()
	rules, err := os.ReadFile("../../deploy/prometheus/alerts.yml")
	must(t, err)
	selectors := regexp.MustCompile(`(binlane_\w+)(?:\{(\w+)=~?"([\w|]+)"\})?`).FindAllStringSubmatch(string(rules), -1)
	selectors = slices.DeleteFunc(selectors, func(selector []string) bool { return strings.HasPrefix(selector[1], "binlane_route_") != ofRoutes })
	for _, selector := range selectors {
		for value := range strings.SplitSeq(selector[3], "|") {
			series := `(?m)^` + selector[1] + `\{`
			if value != "" {
				series += `.*` + selector[2] + `="` + value + `"`
			}
			if !regexp.MustCompile(series).MatchString(scraped) {
				t.Errorf("the rules name %s, and nothing matches %s", selector[0], series)
			}
		}
	}
	if len(selectors) == 0 {
		t.Error("the rules name no metric")
	}
}

var largeLedger = flag.Int("ledger.entries", 64, "the size of the ledgers in TestReportsOnALargeLedger")

func TestReportsOnALargeLedger(t *testing.T) {
	t.Parallel()
	for state, flags := range map[string][]string{"succeeded": nil, "waiting": {"--paused"}} {
		t.Run(state, func(t *testing.T) {
			s := newScene(t, setting{sections: []string{"audit: {every: 0}"}})
			run := append([]string{"run"}, flags...)
			p := s.serve(run...)
			s.awaitEntries(s.book("PREPARATION", 1)[0], state)
			s.stop(p)
			s.multiply(*largeLedger, nil)
			p = s.serve(run...)

			began := time.Now()
			r := s.watchStatus().await("a complete backlog", func(r status.Report) bool { return r.Backlog.Complete })
			t.Logf("status took %s", time.Since(began))
			if got := []int64{r.Backlog.Total, r.Ended.Total}; !slices.Contains(got, 0) || !slices.Contains(got, int64(*largeLedger)) {
				t.Errorf("the backlog and the ended are %v", got)
			}
			began = time.Now()
			wantWords(t, s.command(0, "trace", fmt.Sprint(*largeLedger)).Output(), "Transfer "+fmt.Sprint(*largeLedger), "HISTORY")
			t.Logf("trace took %s", time.Since(began))
			for _, path := range []string{"/", "/metrics", "/api/status", "/api/trace?id=1", "/api/user?id=1"} {
				began := time.Now()
				if code, body := s.get(p, path); code != 200 {
					t.Errorf("%s gave %d: %s", path, code, body)
				}
				t.Logf("%s took %s", path, time.Since(began))
			}
		})
	}
}
