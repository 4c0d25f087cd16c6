package main

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/binlane/binlane/internal/dev/stack/sidecar"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

func TestRowValuesNeedTheTokenThatPagePrints(t *testing.T) {
	t.Parallel()
	const id, user = "880077001", "990066002"
	s := newScene(t, setting{sections: []string{withMarks}})
	wantWords(t, s.command(exitFailed, "page").Log(), "has no token", "binlane run")
	if s.query("SELECT COUNT(*) FROM information_schema.SCHEMATA WHERE SCHEMA_NAME = '{name}_state'") != "0" {
		t.Error("binlane page created the state")
	}

	toState := newProxy(t, s.mysql.Addr())
	s.stateDSN = fmt.Sprintf("%s:%s@tcp(%s)/", s.name, password, toState.Addr())
	s.configure()
	addresses := []string{stacktest.ClosedAddress(t), stacktest.ClosedAddress(t)}
	first := s.watch(s.program.ServeAt(addresses[0], "run"))
	s.awaitReady(first)
	s.exec("INSERT INTO {table} (id, user_id, status) VALUES (?, ?, 'PREPARATION')", id, user)
	s.awaitStatus(id, "DONE")
	search := "/api/trace?id=" + id
	_, body := s.get(first, search)
	wantWords(t, body, account, user)

	// A process that starts later keeps the token, and an account that can only read the state is told it.
	second := s.watch(s.program.ServeAt(addresses[1], "relay"))
	s.awaitReady(second)
	s.exec("CREATE USER {name}_r; GRANT SELECT ON {name}_state.* TO {name}_r")
	s.configure(s.name+":"+password, s.name+"_r")
	printed := s.command(0, "page").Output()
	for i, p := range []*sidecar.Process{first, second} {
		wantWords(t, printed, fmt.Sprintf("http://%s/#token=%s  process %d on ", addresses[i], s.token, p.PID()))
		s.wantAnswer(p, search, s.token, http.StatusOK)
	}
	for _, path := range []string{search, "/api/user?id=" + user, "/api/status", "/api/status?token=" + s.token} {
		s.wantAnswer(first, path, "", http.StatusUnauthorized)
		s.wantAnswer(first, path, s.token[1:], http.StatusUnauthorized)
	}
	for _, path := range []string{"/", "/healthz", "/readyz", "/metrics"} {
		code, body := first.Get(path)
		for _, secret := range []string{account, id, user, s.token} {
			if code != http.StatusOK || strings.Contains(body, secret) {
				t.Errorf("without the token, %s gives %d, and must not hold %s:\n%s", path, code, secret, body)
			}
		}
	}

	s.configure()
	old := s.token
	s.token = ask[pageResult](s, "page", "replace-token").Token
	for _, p := range []*sidecar.Process{first, second} {
		stacktest.Eventually(t, "the new token to be taken", func() bool {
			code, _ := s.get(p, search)
			return code == http.StatusOK
		})
		s.wantAnswer(p, search, old, http.StatusUnauthorized)
	}

	// Without the state, a process that knows the token tells of the outage, and one that does not admits nobody.
	toState.Refuse()
	late := s.launch("relay")
	s.awaitNotReady(late, "mysql")
	s.wantAnswer(late, "/api/status", "", http.StatusUnauthorized)
	s.wantAnswer(late, "/api/status", s.token, http.StatusServiceUnavailable)
	s.awaitNotReady(first, "state")
	s.wantAnswer(first, "/api/status", s.token, http.StatusOK)
	if log := first.Log() + second.Log(); strings.Contains(log, old) || strings.Contains(log, s.token) {
		t.Error("a log holds a token")
	}
}

// wantAnswer asks on loopback and with no header of a proxy's, as a local user or a bare proxy_pass does.
func (s *scene) wantAnswer(p *sidecar.Process, path, token string, want int) {
	s.t.Helper()
	header := http.Header{}
	if token != "" {
		header.Set("Authorization", "Bearer "+token)
	}
	code, body := p.GetWith(path, header)
	if code != want || want != http.StatusOK && !strings.Contains(body, "binlane page") {
		s.t.Errorf("%s with the token %q gives %d, want %d: %.200s", path, token, code, want, body)
	}
}
