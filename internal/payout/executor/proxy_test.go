package executor

import (
	"crypto/tls"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/platform/httpclient"
	"github.com/binlane/binlane/transfer"
)

func TestAllRequestsGoThroughTheProxy(t *testing.T) {
	authority := stacktest.Authority(t, "ca")
	secure, _ := stacktest.ServeTLS(t, &tls.Config{Certificates: []tls.Certificate{stacktest.Issue(t, authority, loopback).Certificate}}, nil)
	grant, _ := issuing(t, 0)
	direct := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Proxy-Authorization") != "" {
			t.Error("the service got the proxy's password")
		}
	})
	for _, test := range []struct {
		config Config
		want   []string
	}{
		{Config{URL: direct, OAuth2: grant}, []string{"POST", "POST", "GET"}},
		{Config{URL: secure, TLS: secured(t, connect.TLS{CAFile: authority.CertFile})}, []string{"CONNECT", "CONNECT"}},
	} {
		proxy := stacktest.ServeHTTPProxy(t, "me", "p@ss-s3cret")
		config := test.config
		config.Proxy, config.Lookup = proxy.URL, &Lookup{URL: config.URL + "/{key}", Outcomes: []Rule{{Status: []int{200}, As: succeeded}}}
		e := build(t, config)
		got, found := call(t, e, withX("1")), e.LookUp(t.Context(), withX("1"))
		if got.Outcome != succeeded || found.Outcome != succeeded || !slices.Equal(proxy.Methods(), test.want) {
			t.Errorf("got %+v and %+v, through %s", got, found, proxy.Methods())
		}
		if err := e.Greet(t.Context())[0].Err; err != nil {
			t.Error(err)
		}

		config.OAuth2 = nil
		config.Outcomes = []Rule{{Status: []int{200, 407}, As: succeeded}}
		for address, want := range map[string]string{
			strings.Replace(proxy.URL, "me:", "you:", 1):     "wants a user and password",
			"http://me:s3cret@" + stacktest.ClosedAddress(t): "refused",
		} {
			config.Proxy = address
			e := build(t, config)
			got := call(t, e, withX("1"))
			if got.Outcome != notExecuted || !got.Unreachable || !strings.Contains(got.Cause, want) || strings.Contains(got.Cause, "s3cret") {
				t.Errorf("got %+v, want %s", got, want)
			}
			if err := e.Greet(t.Context())[0].Err; err == nil || errors.Is(err, httpclient.ErrProxyCredentials) == (want == "refused") {
				t.Errorf("the greeting got %v, want %s", err, want)
			}
		}
	}
}

func TestATunnelThatFailsSendsNothing(t *testing.T) {
	proxy := stacktest.ServeHTTPProxy(t, "me", "s3cret")
	got := call(t, build(t, Config{URL: "https://" + stacktest.ClosedAddress(t), Proxy: proxy.URL, Outcomes: []Rule{{Status: []int{200, 502}, As: succeeded}}}), withX("1"))
	if got.Outcome != notExecuted || !strings.Contains(got.Cause, "status 502") {
		t.Errorf("got %+v", got)
	}

	// In TLS 1.3 this refusal comes after the client's handshake.
	authority, stranger := stacktest.Authority(t, "ca"), stacktest.Authority(t, "other")
	client := stacktest.Issue(t, stranger, stack.Subject{Name: "client"})
	address, _ := stacktest.ServeTLS(t, &tls.Config{
		Certificates: []tls.Certificate{stacktest.Issue(t, authority, loopback).Certificate}, ClientAuth: tls.RequireAndVerifyClientCert,
	}, nil)
	settings := connect.TLS{CAFile: authority.CertFile, CertFile: client.CertFile, KeyFile: client.KeyFile}
	wantNotSent(t, call(t, build(t, Config{URL: address, Proxy: proxy.URL, TLS: secured(t, settings)}), withX("1")), "executor.tls")
}

func TestAProxyThatSaysItReachedNoServiceHasSentNothing(t *testing.T) {
	for mark, want := range map[[2]string]transfer.Outcome{
		{"X-Squid-Error", "ERR_CONNECT_FAIL 111"}:                 notExecuted,
		{"X-Squid-Error", "ERR_READ_TIMEOUT 0"}:                   unknown,
		{"Proxy-Status", "egress; error=connection_refused"}:      notExecuted,
		{"Proxy-Status", "egress; error=connection_read_timeout"}: unknown,
	} {
		proxy := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set(mark[0], mark[1])
			w.WriteHeader(http.StatusServiceUnavailable)
		})
		e := build(t, Config{Proxy: proxy, Lookup: &Lookup{URL: "http://127.0.0.1:1/{key}", Outcomes: lookupRules}})
		got, found := call(t, e, withX("1")), e.LookUp(t.Context(), withX("1"))
		if got.Outcome != want || got.Unreachable != (want == notExecuted) || found.Outcome != unknown {
			t.Errorf("%s: got %+v and %+v", mark, got, found)
		}
	}
}

func TestAProxysOwnAnswerHasNoMeaning(t *testing.T) {
	rules := []Rule{
		{Status: []int{200}, As: succeeded},
		{Status: []int{500}, JSON: map[string]string{"code": "BUSY"}, As: notExecuted},
		{Status: []int{504}, Text: "Timeout", As: notExecuted},
		{Status: []int{404, 408, 429, 502, 503}, As: notExecuted},
	}
	for _, test := range []struct {
		status             int
		header, mark, body string
		want               transfer.Outcome
	}{
		{status: 502, want: unknown},
		{status: 503, want: unknown},
		{status: 408, want: unknown},
		{status: 504, body: "Gateway Timeout", want: unknown},
		{status: 404, header: "X-Squid-Error", mark: "ERR_ZERO_SIZE_OBJECT 0", want: unknown},
		{status: 200, header: "Proxy-Status", mark: "filter; error=http_request_denied", want: unknown},
		{status: 200, header: "Proxy-Status", mark: "gateway; error=connection_refused", want: unknown},
		{status: 502, header: "Proxy-Status", mark: "a; error=connection_read_timeout, b; error=connection_refused", want: unknown},
		{status: 200, header: "Proxy-Status", mark: "filter; next-hop=bank", want: succeeded},
		{status: 429, want: notExecuted},
		{status: 500, body: `{"code":"BUSY"}`, want: notExecuted},
	} {
		proxy := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if test.header != "" {
				w.Header().Set(test.header, test.mark)
			}
			w.WriteHeader(test.status)
			_, _ = io.WriteString(w, test.body)
			if test.body == "" {
				_, _ = io.WriteString(w, r.Header.Get("Proxy-Authorization"))
			}
		})
		e := build(t, Config{
			Proxy: strings.Replace(proxy, "//", "//me:s3cret@", 1), Outcomes: rules, Lookup: &Lookup{URL: "http://127.0.0.1:1/{key}", Outcomes: rules},
		})
		got, found := call(t, e, withX("1")), e.LookUp(t.Context(), withX("1"))
		if got.Outcome != test.want || found.Outcome != test.want || test.body == "" && string(got.Body) != "Basic ************" {
			t.Errorf("%+v: got %+v with %s, and %s", test, got, got.Body, found.Outcome)
		}
	}
}
