package executor

import (
	"context"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/transfer"
)

var lookupRules = []Rule{
	{Status: []int{200}, JSON: map[string]string{"state": "paid"}, As: succeeded},
	{Status: []int{404}, As: notExecuted},
}

func TestALookupIsABareGetWhoseTokenStaysWithItsHost(t *testing.T) {
	requests := make(chan *http.Request, 1)
	record := func(_ http.ResponseWriter, r *http.Request) { requests <- r }
	own, other := serve(t, record), serve(t, record)
	for name, test := range map[string]struct {
		origin  string
		headers map[string]string
		want    http.Header
	}{
		"same origin":  {own, nil, http.Header{"Authorization": {"token"}}},
		"another port": {other, nil, http.Header{}},
		"none wanted":  {own, map[string]string{}, http.Header{}},
		"its own":      {own, map[string]string{"X-User": "{user}"}, http.Header{"X-User": {"7"}}},
	} {
		build(t, Config{
			URL:     own + "/pay",
			Headers: map[string]string{"Authorization": "token", "Content-Type": "application/json", "Idempotency-Key": "{key}", "Cache-Control": "max-stale"},
			Lookup:  &Lookup{URL: test.origin + "/attempts/{key}", Headers: test.headers, Outcomes: lookupRules},
		}).LookUp(t.Context(), withX("1"))
		got := <-requests
		test.want.Set("User-Agent", "binlane")
		test.want.Set("Cache-Control", "no-cache")
		if diff := cmp.Diff(test.want, got.Header); diff != "" || got.Method != http.MethodGet || got.RequestURI != "/attempts/payouts:42:1" || got.ContentLength != 0 {
			t.Errorf("%s: %s %s with %d bytes\n%s", name, got.Method, got.RequestURI, got.ContentLength, diff)
		}
	}
}

func TestOnlyARuleGivesALookupAnOutcome(t *testing.T) {
	answering := func(text string) string {
		return "http://" + stacktest.ServeRaw(t, func(w stacktest.Wire) {
			w.Receive()
			w.Send(text)
		})
	}
	paid := answering("HTTP/1.1 200 OK\r\n\r\n" + `{"state":"paid"}`)
	over, cancel := context.WithCancel(t.Context())
	cancel()
	for _, test := range []struct {
		url   string
		late  bool
		want  transfer.Outcome
		cause string
	}{
		{url: paid, want: succeeded, cause: "status 200"},
		{url: answering("HTTP/1.1 404 Not Found\r\n\r\n"), want: notExecuted, cause: "status 404"},
		{url: answering(okAnswer), want: unknown, cause: "no rule in executor.lookup.outcomes"},
		{url: answering(""), want: unknown, cause: "no answer"},
		{url: paid, late: true, want: unknown, cause: "not sent"},
		{url: strings.Replace(serve(t, http.NotFound), "http", "https", 1), want: unknown, cause: "not sent"},
		{url: paid + "/{fields.x}", want: unknown, cause: "cannot build the URL"},
	} {
		ctx := t.Context()
		if test.late {
			ctx = over
		}
		got := build(t, Config{Lookup: &Lookup{URL: test.url + "/{key}", Outcomes: lookupRules}}).LookUp(ctx, withX("null"))
		if got.Outcome != test.want || got.Unreachable || !strings.Contains(got.Cause, test.cause) {
			t.Errorf("got %+v, want %s with %q", got, test.want, test.cause)
		}
	}
}

func TestWhatALookupMustName(t *testing.T) {
	for _, test := range []struct {
		method, url, header string
		namesKey            bool
		problem             string
	}{
		{url: "http://bank/attempts?key={key}", namesKey: true},
		{url: "http://bank/attempts", header: "{key}", namesKey: true},
		{url: "http://bank/pay/{id}"},
		{method: "GET", url: "http://bank/pay/{id}?report"},
		{method: "GET", url: "http://books/pay/{id}"},
		{method: "GET", url: "HTTP://Bank:80/pay/{id|number}", problem: "lookup.url: this is the request that executes"},
		{url: "http://bank/attempts/{user}", problem: "lookup.url: the lookup does not say which call"},
	} {
		lookup := &Lookup{URL: test.url, Outcomes: lookupRules}
		if test.header != "" {
			lookup.Headers = map[string]string{"X-Attempt": test.header}
		}
		e, err := New(complete(Config{URL: "http://bank/pay/{id}", Method: test.method, Headers: map[string]string{"X-Trace": "{key}"}, Lookup: lookup}))
		switch {
		case err != nil && test.problem != "" && strings.HasPrefix(err.Error(), test.problem):
		case err != nil || test.problem != "":
			t.Errorf("%+v: got %v", test, err)
		case e.LookupNamesKey() != test.namesKey:
			t.Errorf("%+v: LookupNamesKey is %t", test, !test.namesKey)
		}
	}
}
