package executor

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/platform/connect"
)

var loopback = stack.Subject{Name: "server", Hosts: []string{"127.0.0.1"}}

func secured(t *testing.T, settings connect.TLS) *tls.Config {
	t.Helper()
	config, err := settings.Load()
	if err != nil {
		t.Fatal(err)
	}
	return config
}

func wantNotSent(t *testing.T, answer Answer, words string) {
	t.Helper()
	if answer.Outcome != notExecuted || !answer.Unreachable || !answer.Insecure || !strings.Contains(answer.Cause, words) {
		t.Errorf("got %+v, want it not sent, with %q", answer, words)
	}
}

func TestWhichServersAreTrusted(t *testing.T) {
	authority, stranger := stacktest.Authority(t, "ca"), stacktest.Authority(t, "other")
	middle := stacktest.Issue(t, authority, stack.Subject{Name: "middle", Authority: true})
	chained := stacktest.Issue(t, middle, stack.Subject{Name: "nameless"})
	chained.Certificate.Certificate = append(chained.Certificate.Certificate, middle.Leaf.Raw)
	named := stacktest.Issue(t, authority, stack.Subject{Name: "named", Hosts: []string{"bank.test"}})
	expired := stacktest.Issue(t, authority, stack.Subject{Name: "expired", Hosts: loopback.Hosts, Left: -time.Hour})
	old := stacktest.Issue(t, authority, stack.Subject{Name: "old", Authority: true, Left: -time.Hour})
	own := authority.CertFile
	for _, c := range []struct {
		server   stack.Certificate
		settings connect.TLS
		version  uint16
		want     string
	}{
		{server: named, settings: connect.TLS{CAFile: own, ServerName: "bank.test"}},
		{server: chained, settings: connect.TLS{CAFile: own, AnyName: true}},
		{server: named, settings: connect.TLS{CAFile: own}, want: "IP SANs): set executor.tls.server_name"},
		{server: chained, settings: connect.TLS{CAFile: own}, want: "executor.tls.verify_name to false"},
		{server: chained, settings: connect.TLS{CAFile: stranger.CertFile, AnyName: true}, want: "unknown authority"},
		{server: expired, settings: connect.TLS{CAFile: own}, want: "has expired"},
		{server: expired, settings: connect.TLS{CAFile: own, AnyName: true}, want: "has expired"},
		{server: stacktest.Issue(t, authority, stack.Subject{Name: "early", Left: 400 * 24 * time.Hour}), settings: connect.TLS{CAFile: own}, want: "is before"},
		{server: stacktest.Issue(t, old, loopback), settings: connect.TLS{CAFile: old.CertFile}, want: "executor.tls.ca_file"},
		{server: named, version: tls.VersionTLS11, want: "turn on TLS 1.2"},
	} {
		url, requests := stacktest.ServeTLS(t, &tls.Config{Certificates: []tls.Certificate{c.server.Certificate}, MinVersion: c.version, MaxVersion: c.version}, nil)
		e := build(t, Config{URL: url, TLS: secured(t, c.settings), Lookup: &Lookup{URL: url + "/{key}", Outcomes: []Rule{{Status: []int{200}, As: succeeded}}}})
		answer, found := call(t, e, withX("1")), e.LookUp(t.Context(), withX("1"))
		if c.want == "" {
			if answer.Outcome != succeeded || found.Outcome != succeeded {
				t.Errorf("%+v: got %+v and %+v", c.settings, answer, found)
			}
			continue
		}
		wantNotSent(t, answer, c.want)
		if found.Outcome != unknown || !strings.Contains(found.Cause, c.want) || requests.Load() != 0 {
			t.Errorf("%s: the lookup got %+v, after %d requests", c.want, found, requests.Load())
		}
	}
}

func TestALookupOnAnotherHostIsVerifiedAndGreetedByItself(t *testing.T) {
	authority := stacktest.Authority(t, "ca")
	url, _ := stacktest.ServeTLS(t, &tls.Config{Certificates: []tls.Certificate{stacktest.Issue(t, authority, stack.Subject{Name: "s", Hosts: []string{"bank.test"}}).Certificate}}, nil)
	e := build(t, Config{
		URL: url, TLS: secured(t, connect.TLS{CAFile: authority.CertFile, ServerName: "bank.test"}),
		Lookup: &Lookup{URL: strings.Replace(url, "127.0.0.1", "localhost", 1) + "/{key}", Outcomes: []Rule{{Status: []int{200}, As: succeeded}}},
	})
	if g := e.Greet(t.Context()); len(g) != 2 || g[0].Err != nil || !errors.Is(g[1].Err, connect.ErrSecurity) || !strings.Contains(g[1].Err.Error(), "not localhost") {
		t.Errorf("got %+v", g)
	}
}

func TestARenewedClientCertificateIsTakenUpOnceItIsWhole(t *testing.T) {
	authority := stacktest.Authority(t, "ca")
	first, second := stacktest.Issue(t, authority, stack.Subject{Name: "first"}), stacktest.Issue(t, authority, stack.Subject{Name: "second"})
	config := secured(t, connect.TLS{CertFile: first.CertFile, KeyFile: first.KeyFile})
	for _, step := range [][3]string{{second.CertFile, first.CertFile, "first"}, {second.KeyFile, first.KeyFile, "second"}} {
		if err := os.Rename(step[0], step[1]); err != nil {
			t.Fatal(err)
		}
		if got := connect.ClientCertificate(config).Subject.CommonName; got != step[2] {
			t.Errorf("after %s was renewed, %s is offered", step[1], got)
		}
	}
}

func TestWhatIsKeptOfAnAnswerHasNoSecret(t *testing.T) {
	const hook = "T0aaaaaaaaaaaaaaaaaaaaaaaa"
	var answer string
	url := serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, answer) })
	rules := []Rule{{Status: []int{200}, JSON: map[string]string{"a": "p@ss#w0rd!"}, As: succeeded}}
	e := build(t, Config{
		URL: url + "/transfers/" + hook + "?transfer_id={id}&access_key=query-s3cret", Outcomes: rules,
		Headers: map[string]string{"Authorization": "Bearer abcdefgh/ijklmnop+q=", "X-Pass": "p@ss#w0rd!", "Accept": "application/json"},
		Lookup:  &Lookup{URL: url + "/{key}", Headers: map[string]string{"X-Key": "lookup-s3cret"}, Outcomes: rules},
	})
	padding := strings.Repeat(" ", excerptLimit-4)
	for given, want := range map[string]string{
		"Bearer abcdefgh/ijklmnop+q=":                        "Bearer ********************",
		`"abcdefgh\/ijklmnop\u002bq="`:                       `"********\/********\u002bq="`,
		"/transfers/" + hook:                                 "/transfers/" + strings.Repeat("*", len(hook)),
		"transfer_id=42&access_key=query-s3cret application": "transfer_id=42&access_key=************ application",
		padding + "query-s3cret":                             padding + "****",
		`{"a":"p@ss#w0rd!"}`:                                 `{"a":"**********"}`,
	} {
		answer = given
		for _, got := range []Answer{call(t, e, withX("1")), e.LookUp(t.Context(), withX("1"))} {
			if string(got.Body) != want || (got.Outcome == succeeded) != (given[0] == '{') {
				t.Errorf("%q is kept as %q, and is %s", given, got.Body, got.Outcome)
			}
		}
	}
	answer = "lookup-s3cret"
	if got := e.LookUp(t.Context(), withX("1")); strings.Contains(fmt.Sprintf("%s %s", got.Body, got.Cause), "s3cret") {
		t.Errorf("got %+v", got)
	}
}
