package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/payout/attempt"
)

// uploads is a receiver that keeps no file. It leaves its first request unanswered.
type uploads struct {
	mu     sync.Mutex
	bodies []string
}

func (u *uploads) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	u.mu.Lock()
	u.bodies = append(u.bodies, r.URL.Path[1:]+" "+strings.Join(strings.Fields(string(body)), " "))
	first := len(u.bodies) == 1
	u.mu.Unlock()
	if first {
		<-r.Context().Done()
	}
}

func (u *uploads) all() []string {
	u.mu.Lock()
	defer u.mu.Unlock()
	return slices.Clone(u.bodies)
}

func (s *scene) awaitPeriods(job, want string) {
	s.t.Helper()
	s.awaitQuery("SELECT COALESCE(GROUP_CONCAT(stage ORDER BY since SEPARATOR ' '), '') FROM {name}_state.export_periods WHERE job = '"+job+"'", want)
}

func (s *scene) awaitPruned(id string) {
	s.t.Helper()
	stacktest.Eventually(s.t, "the fields of "+id+" to be pruned", func() bool { return s.entries("transfer_id = '" + id + "'")[0].Pruned() })
}

// atNoon returns a zone in which no day ends during a test, and the names of its past days.
func atNoon(t *testing.T) (zone *time.Location, day func(back int) string) {
	zone, err := time.LoadLocation(fmt.Sprintf("Etc/GMT%+d", time.Now().UTC().Hour()-12))
	must(t, err)
	return zone, func(back int) string { return time.Now().In(zone).AddDate(0, 0, -back).Format(time.DateOnly) }
}

func TestJobsDeliverEachPeriodOnceThroughAKillAndARestore(t *testing.T) {
	t.Parallel()
	received := &uploads{}
	receiver := httptest.NewServer(received)
	t.Cleanup(receiver.Close)
	zone, day := atNoon(t)
	s := newScene(t, setting{sections: []string{withoutMarks, fmt.Sprintf(`export: {jobs: [
  {name: upload, period: day, time_zone: %[1]s, format: delimited, delimiter: ":", header: false, states: succeeded, columns: [transfer_id, amount], out: "%[2]s/{date}"},
  {name: daily, period: day, at: "07:00", time_zone: %[1]s, format: csv, columns: [transfer_id, state, amount], out: "in/{date}.csv"}]}`, zone, receiver.URL)}})
	folder := filepath.Join(filepath.Dir(s.program.Config), "in")
	s.watchRaces()
	wantWords(t, s.command(exitFailed, "check").Output(), "job daily cannot deliver", "there is no folder", "job upload goes to "+receiver.URL)

	p := s.serve("run")
	for _, id := range s.insert("PREPARATION", 7, 7) {
		s.awaitStatus(id, "DONE")
	}
	s.awaitQuery("SELECT COUNT(*) FROM {name}_state.export_jobs WHERE witnessed", "2")
	s.stop(p)
	s.awaitPeriods("upload", "")
	// The jobs have missed three days. The first payment was on the second of them, and the other long before.
	s.alter("TRUE", func(e *attempt.Entry) {
		e.StateAt = e.StateAt.AddDate(0, 0, map[string]int{"1": -2, "2": -9}[e.Transfer])
		e.ChangedAt = e.StateAt
	})
	s.exec("UPDATE {name}_state.journal SET in_use_at = in_use_at - INTERVAL 9 DAY")
	s.exec("UPDATE {name}_state.export_jobs SET next_since = next_since - INTERVAL 3 DAY, tried_until = next_since")
	s.awaitStatusText(exitFailed, "the file of "+day(3)+" is", "late")
	amount := s.query("SELECT amount FROM {table} WHERE id = 1")

	s.configure("state: {", "state: {retention: 1s, ")
	p = s.serve("run")
	stacktest.Eventually(t, "an upload", func() bool { return len(received.all()) == 1 })
	paid := s.insert("PREPARATION", 8)[0]
	s.awaitStatus(paid, "DONE") // while one job hangs, and the other fails
	s.awaitMetrics(p, `binlane_check_failing{check="export daily",pipeline="`+s.name+`"} 1`, `binlane_export_overdue_seconds{export="daily"`)
	s.awaitPruned("2")
	s.awaitQuery("SELECT failure <> '' FROM {name}_state.export_jobs WHERE job = 'daily'", "1")
	p.Kill()

	first, second := s.launch("run"), s.launch("run")
	s.awaitPeriods("upload", "held delivered delivered")
	s.awaitStatusText(exitFailed, "there is no folder", "--job upload --period "+day(3)+" with --delivered")
	_, restore := s.backup()
	must(t, os.Mkdir(folder, 0o700))
	s.command(0, "export", "--job", "daily", "--period", day(3)) // beside the running jobs
	s.awaitPeriods("daily", "delivered delivered delivered")
	if got, err := os.ReadFile(filepath.Join(folder, day(2)+".csv")); string(got) != "transfer_id,state,amount\n1,succeeded,"+amount+"\n" {
		t.Errorf("the file is %q (%v)", got, err)
	}
	wantWords(t, s.command(exitFailed, "export", "--job", "upload", "--period", day(3)).Log(), "is held")
	wantWords(t, s.command(0, "export", "--job", "upload", "--period", day(2)).Output(), "nothing is sent")
	s.command(0, "export", "--job", "upload", "--period", day(3), "--delivered")
	if got, want := received.all(), []string{day(3) + " ", day(2) + " 1:" + amount, day(1) + " "}; !slices.Equal(got, want) {
		t.Errorf("the receiver has %q, want %q", got, want)
	}
	s.awaitPruned("1") // now that no job owes it
	s.stop(first)
	s.stop(second)

	// No payment is lost, so only the job can notice.
	must(t, os.Rename(folder, folder+".taken"))
	must(t, os.Mkdir(folder, 0o700))
	restore()
	wantWords(t, s.command(exitFailed, "export", "--job", "daily", "--period", day(1)).Log(), "as after a restore")
	s.awaitPeriods("daily", "held held held")
	if r := ask[deliveryResult](s, "export", "--job", "daily", "--period", day(2), "--again"); r.File.Count != 1 || r.State != "delivered" {
		t.Errorf("the result is %+v", r)
	}
	if left, _ := os.ReadDir(folder); len(left) != 2 {
		t.Errorf("the folder holds %v", left)
	}
	wantWords(t, s.command(0, "export", "--job", "daily").Output(), day(3)+"  held", day(2)+"  delivered")
	wantWords(t, s.command(0, "export", "--job", "upload", "--period", day(2), "--out", "-").Output(), "1:"+amount)
}

// The ledger has lost no call, so it is not stopped.
func TestAnOutcomeThatIsLearntAgainAfterARestoreIsNotInTwoFiles(t *testing.T) {
	t.Parallel()
	zone, day := atNoon(t)
	s := newScene(t, setting{sections: []string{withoutMarks, fmt.Sprintf(`export: {jobs: [{name: daily, period: day, time_zone: %s, out: "{date}.jsonl"}]}`, zone)}})
	p := s.serve("run")
	s.awaitStatus(s.insert("PREPARATION", 7)[0], "DONE")
	s.awaitQuery("SELECT COUNT(*) FROM {name}_state.export_jobs WHERE witnessed", "1")
	s.stop(p)
	s.alter("TRUE", func(e *attempt.Entry) {
		e.SentAt, e.StateAt = e.SentAt.AddDate(0, 0, -2), e.StateAt.AddDate(0, 0, -2)
	})
	s.exec("UPDATE {name}_state.export_jobs SET next_since = next_since - INTERVAL 2 DAY, tried_until = next_since, seen_at = seen_at - INTERVAL 2 DAY")
	_, restore := s.backup()
	if r := ask[deliveryResult](s, "export", "--job", "daily", "--period", day(2)); r.File.Count != 1 {
		t.Fatalf("the result is %+v", r)
	}

	restore()
	s.alter("TRUE", func(e *attempt.Entry) { e.StateAt = e.StateAt.AddDate(0, 0, 1) })
	wantWords(t, s.command(exitFailed, "export", "--job", "daily", "--period", day(1)).Log(), "may have had their outcomes too")
	p = s.serve("run")
	s.awaitPeriods("daily", "held held")
	s.stop(p)

	// As after a change of the zone, the job has other bounds for the period than its name gives.
	s.exec("UPDATE {name}_state.export_periods SET until = until + INTERVAL 1 DAY WHERE name = ?", day(2))
	wantWords(t, s.command(0, "export", "--job", "daily", "--period", day(2), "--out", "-").Output(), `"transfer_id":"1"`)
}

func TestAJobsFlagsThatWouldHaveNoEffectAreRefused(t *testing.T) {
	for flags, want := range map[string]string{
		"period": "add --job", "job period format": "the job's to choose", "job period again delivered": "contradict", "job period again out": "does not record",
		"job since until": "whole periods", "job period since out": "whole periods", "job delivered": "--period is missing", "job out": "--period is missing",
		"job": "", "job period force": "", "job since until out": "", "since format": "",
	} {
		given, f := strings.Fields(flags), &jobFlags{}
		if slices.Contains(given, "job") {
			f.name = "daily"
		}
		if slices.Contains(given, "period") {
			f.period = "2027-01-02"
		}
		err := f.check(func(flag string) bool { return slices.Contains(given, flag) })
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", flags, err, want)
		}
	}
}
