package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

func TestSIGHUPReloadsLimitsAndCredentialsAndNothingElse(t *testing.T) {
	t.Parallel()
	g := newGate(t)
	var calls sharedLog
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintf(&calls, "%s %s\n", r.URL.Path, r.Header.Get("X-Token"))
		if r.URL.Path == "/pay/1" {
			<-g.Done()
		}
		_, _ = io.WriteString(w, `{"result":"paid"}`)
	}))
	t.Cleanup(service.Close)
	s := newScene(t, setting{executor: "timeout: 5m, max_in_flight: 1, headers: {X-Token: first-token}", sections: []string{withMarks}})
	write := func(changes ...string) { s.configure(append(changes, s.bank.URL(), service.URL+"/pay/{id}")...) }
	awaitStatus := func(words ...string) {
		t.Helper()
		s.awaitWords(func() string {
			p := s.watch(s.program.Start("status", "--config", s.program.Config+".good"))
			<-p.Done()
			return p.Output()
		}, words...)
	}
	write()
	must(t, os.WriteFile(s.program.Config+".good", []byte(s.config().YAML()), 0o600))
	s.watchRaces()
	p := s.serve("run")
	s.insert("PREPARATION", 7, 8)
	s.awaitEntries("1", "sending")

	write("max_in_flight: 1", "max_in_flight: 0", "first-token", "second-token")
	s.signal(p, syscall.SIGHUP)
	s.awaitLog(p, "the reload changed nothing")
	awaitStatus("1 of 1", "the reload changed nothing", "executor.max_in_flight")

	write("max_in_flight: 1", "max_in_flight: 2, rate: 500", "first-token", "second-token")
	s.signal(p, syscall.SIGHUP)
	s.awaitStatus("2", "DONE")

	// The token of another service must not reach this one.
	write("max_in_flight: 1", "max_in_flight: 3, rate: 400, idempotent: true", "first-token", "third-token", s.bank.URL(), service.URL+"/other/{id}")
	s.signal(p, syscall.SIGHUP)
	s.awaitLog(p, "needs a restart: executor.idempotent, executor.url")
	awaitStatus("1 of 3", "400 calls a second", "needs a restart")
	s.awaitStatus(s.insert("PREPARATION", 8)[0], "DONE")

	now := time.Now().UTC()
	write("max_in_flight: 1", fmt.Sprintf("max_in_flight: 4, closed: [{from: %q, until: %q, time_zone: UTC}]", now.Add(-time.Hour).Format("15:04"), now.Add(time.Hour).Format("15:04")))
	s.signal(p, syscall.SIGHUP)
	awaitStatus("1 of 4", "1 alive", "closed until")
	s.insert("PREPARATION", 8)
	s.awaitEntries("4", "waiting")
	write("first-token", "last-token")
	s.signal(p, syscall.SIGHUP)
	g.open()
	s.awaitQuery("SELECT COUNT(*) FROM {table} WHERE status = 'DONE'", "4")
	if got, want := calls.String(), "/pay/1 first-token\n/pay/2 second-token\n/pay/3 second-token\n/pay/4 last-token\n"; got != want || strings.Contains(p.Log(), "-token") {
		t.Errorf("the calls were:\n%swant:\n%s", got, want)
	}
}

func TestSecretsFromBeforeAReloadStayMasked(t *testing.T) {
	t.Parallel()
	var sent sharedLog
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/token" {
			w.Header().Set("Content-Type", "application/json")
			_, _ = fmt.Fprintf(w, `{"access_token":"bearer-%d-secret","token_type":"Bearer"}`, len(sent.String()))
			return
		}
		_, _ = fmt.Fprint(&sent, r.Header.Get("X-Token"), " ", r.Header.Get("Authorization"), " ")
		_, _ = fmt.Fprintf(w, `{"result":"paid","seen":%q}`, sent.String())
	}))
	t.Cleanup(service.Close)
	s := newScene(t, setting{
		executor: `headers: {X-Token: header-1-secret}, oauth2: {token_url: "` + service.URL + `/token", client_id: binlane, client_secret: password}`,
		sections: []string{withMarks},
	})
	write := func(n int) {
		s.configure(s.bank.URL(), service.URL+"/pay/{id}", "header-1", fmt.Sprint("header-", n))
	}
	write(1)
	p := s.serve("run")
	for n := 1; n < 3; n++ {
		s.awaitStatus(s.insert("PREPARATION", 7)[0], "DONE")
		write(n + 1)
		s.signal(p, syscall.SIGHUP)
		stacktest.Eventually(t, "the reload", func() bool { return strings.Count(p.Log(), "reloaded the executor's") == n })
	}
	s.awaitStatus(s.insert("PREPARATION", 7)[0], "DONE")
	if traced := s.command(0, "trace", "3", "--json").Output(); !strings.Contains(traced, "seen") || strings.Contains(traced, "-secret") {
		t.Errorf("after %s the trace is:\n%s", sent.String(), traced)
	}
}
