package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

func TestAVariableInTheBodyIsSentAndNeverStored(t *testing.T) {
	t.Parallel()
	const first, rotated = password + `-first"`, password + "-rotated"
	type request struct{ key, body string }
	requests := make(chan request, 100)
	// The service repeats the path and the body in its answer, which leaves the call in doubt until the secret is rotated.
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		requests <- request{r.Header.Get("Idempotency-Key"), string(body)}
		if !bytes.Contains(body, []byte(rotated)) {
			w.WriteHeader(http.StatusBadGateway)
		}
		_, _ = fmt.Fprintf(w, `{"result": "paid", "at": %q, "got": %s}`, r.URL.Path, body)
	}))
	t.Cleanup(service.Close)
	s := newScene(t, setting{sections: []string{withMarks}, executor: `idempotent: true, timeout: 2s, body: {memo: "{fields.account_no}", auth: "${API_KEY}:{id}"}`})
	s.configure(s.bank.URL(), service.URL+"/${HOOK}")
	const memo = "${API_KEY} \x00API_KEY\x00"
	quotedMemo, err := json.Marshal(memo)
	must(t, err)
	awaitRequest := func(quotedSecret string) {
		t.Helper()
		want := request{s.name + ":1:1", fmt.Sprintf(`{"memo":%s,"auth":"%s:1"}`, quotedMemo, quotedSecret)}
		stacktest.Eventually(t, "a call", func() bool { return len(requests) > 0 })
		if got := <-requests; got != want {
			t.Fatalf("the service got %q, want %q", got, want)
		}
	}

	s.program.Env = append(s.program.Env, "API_KEY="+first, "HOOK="+password)
	p := s.serve("run")
	s.exec("INSERT INTO {table} (id, user_id, status, account_no) VALUES (1, 7, 'PREPARATION', ?)", memo)
	awaitRequest(password + `-first\"`)
	s.stop(p)
	for len(requests) > 0 {
		awaitRequest(password + `-first\"`)
	}

	s.program.Env = append(s.program.Env, "API_KEY="+rotated)
	s.serve("run")
	awaitRequest(rotated)
	s.awaitStatus("1", "DONE")
	traced := s.command(0, "trace", "1").Output()
	wantWords(t, traced, `"auth":"`+strings.Repeat("*", len(rotated))+`:1"`)
	stored := s.wholeState()
	wantWords(t, stored, s.name, `"auth":"`+strings.Repeat("*", len(rotated)))
	if strings.Contains(traced+stored, password) {
		t.Errorf("a secret is in the trace or the state:\n%s\n%q", traced, stored)
	}
}
