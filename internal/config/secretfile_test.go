package config

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/binlane/binlane/internal/payout/executor"
	"github.com/binlane/binlane/transfer"
)

func TestAFileStandsWhereAVariableDoes(t *testing.T) {
	dir := t.TempDir()
	write(t, dir+"/password", "\ufeffp$a#s@s${HOME}\r\n")
	write(t, dir+"/seven", "7\n")
	write(t, dir+"/lines", "s3cret\nmore\n")
	write(t, dir+"/empty", "")
	write(t, dir+"/large", strings.Repeat("x", 60_000))
	loadBeside := func(text string) (*Config, error) {
		write(t, dir+"/binlane.yaml", text)
		return Load(dir + "/binlane.yaml")
	}

	c := must(loadBeside(edit("s3cret", "${file:password}") + "  max_in_flight: ${file:" + dir + "/seven}"))
	if c.Source.DSN.Passwd != "p$a#s@s${HOME}" || c.Executor.MaxInFlight != 7 || c.Executor.HTTP.Files != nil {
		t.Errorf("got %q, %d and %v", c.Source.DSN.Passwd, c.Executor.MaxInFlight, c.Executor.HTTP.Files)
	}
	for text, want := range map[string]string{
		"  headers: {A: '${file:gone}'}":                       ":12: executor.headers.A: cannot read the file " + filepath.Join(dir, "gone") + ": no such file",
		"  headers: {A: '${file:empty}'}":                      "empty is empty; put the value alone in that file",
		"  sign: {header: A, secret: '${file:lines}'}":         ":12: executor.sign.secret: the value holds a line break or another control character; remove it, here or from the file",
		"  timeout: ${file:password}":                          "the value from the file is not a duration",
		"  timeout: ${file:}":                                  "does not start a variable",
		"  proxy: " + strings.Repeat("${file:large}", 20):      "over 1 MB",
		"  oauth2: {client_id: a, client_secret: s3cret,more}": "what follows the comma is not a valid key",
	} {
		if _, err := loadBeside(minimal + text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestTheExecutorFollowsItsFiles(t *testing.T) {
	requests := make(chan string, 10)
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		request := r.URL.RawQuery + " " + r.Header.Get("X-Token") + " " + string(body)
		requests <- request
		if r.Header.Get("X-Token") == "revoked" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		_, _ = io.WriteString(w, request+" first{secret}")
	}))
	defer service.Close()
	// Kubernetes writes a new folder, and swaps the link to it.
	dir := t.TempDir()
	deliver := func(text string) {
		version := t.TempDir()
		write(t, version+"/token", text)
		if os.Symlink(version, dir+"/next") != nil || os.Rename(dir+"/next", dir+"/data") != nil {
			t.Fatal("cannot swap the link")
		}
	}
	deliver("first{secret}\n")
	write(t, dir+"/key", "query-secret")
	write(t, dir+"/binlane.yaml", edit("http://bank/{id}", service.URL+"/?k=${file:key}")+
		"  headers: {X-Token: '${file:data/token}'}\n  format: form\n  body: {t: '${file:data/token}'}")
	t.Chdir(dir)
	e := must(executor.New(must(Load("binlane.yaml")).Executor.HTTP))
	defer e.Close()
	t.Chdir(t.TempDir())
	values := executor.Values{Key: "k"}
	stored := must(e.Body(values))
	if strings.Contains(string(stored), "first") {
		t.Errorf("stored %q", stored)
	}
	want := func(outcome transfer.Outcome, request string) executor.Answer {
		t.Helper()
		answer, got := e.Call(t.Context(), values, stored), ""
		if len(requests) > 0 {
			got = <-requests
		}
		if answer.Outcome != outcome || got != request || answer.Unreachable != (request == "") {
			t.Errorf("got %+v for %q, want %s for %q", answer, got, outcome, request)
		}
		return answer
	}

	want(transfer.OutcomeSucceeded, "k=query-secret first{secret} t=first%7Bsecret%7D")
	deliver("second-secret")
	if answer := want(transfer.OutcomeSucceeded, "k=query-secret second-secret t=second-secret"); strings.Contains(string(answer.Body), "secret") {
		t.Errorf("kept %s", answer.Body)
	}
	for _, unusable := range []string{"", "two\nlines"} {
		deliver(unusable)
		want(transfer.OutcomeNotExecuted, "")
	}
	deliver("revoked")
	want(transfer.OutcomeUnknown, "k=query-secret revoked t=revoked")
	if err := os.Remove(dir + "/key"); err != nil {
		t.Fatal(err)
	}
	want(transfer.OutcomeNotExecuted, "")
	write(t, dir+"/key", "back")
	deliver("third")
	want(transfer.OutcomeSucceeded, "k=back third t=third")
}

func TestAResultKeepsIdentifiersAndNoCredentials(t *testing.T) {
	const short, long = "M1234567", "0b9f6c1e-5a7d-4c1b-9e0f-3d2a1b4c5d6e"
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"short":"`+short+`-17","long":"`+long+`-17"}`)
	}))
	defer service.Close()
	t.Setenv("SHOP", short)
	t.Setenv("API_KEY", short)
	t.Setenv("MERCHANT_ID", long)
	dir := t.TempDir()
	write(t, dir+"/merchant_id", long)
	write(t, dir+"/token", short)
	for _, test := range []struct{ path, more, leftOut string }{
		{more: "headers: {X-Shop: '${SHOP}', X-Merchant-Id: " + long + "}"},
		{more: "headers: {X-Shop: '${SHOP}', X-Api-Key: " + long + "}", leftOut: "long"},
		{more: "headers: {Authorization: Bearer " + short + "}", leftOut: "short"},
		{more: "headers: {X-Merchant-Key: " + short + "}", leftOut: "short"},
		{more: "headers: {X-Bank: " + long + "}", leftOut: "long"},
		{more: "headers: {X-Merchant: '${SHOP}', Authorization: '${SHOP}:" + long + "'}", leftOut: "long"},
		{more: "headers: {X-Shop: '${SHOP}'}\n  sign: {header: X-S, secret: '${SHOP}'}", leftOut: "short"},
		{more: "body: {shop: '${SHOP}', to: ['${MERCHANT_ID}']}"},
		{more: "body: {a: '${file:" + dir + "/merchant_id}', b: '${file:" + dir + "/token}'}", leftOut: "short"},
		{more: "body: {login: {password: '${SHOP}'}}", leftOut: "short"},
		{path: "/${SHOP}/${MERCHANT_ID}"},
		{path: "/${API_KEY}", leftOut: "short"},
		{path: "/" + long, leftOut: "long"},
		{path: "/?mid=" + long + "&no={id}&key=${SHOP}", leftOut: "short"},
	} {
		call := must(load(t, edit("http://bank/{id}", service.URL+test.path)+"  "+test.more)).Executor.HTTP
		call.Keep = []string{"short", "long"}
		e := must(executor.New(call))
		values := executor.Values{ID: "1", Key: "k"}
		got := e.Call(t.Context(), values, must(e.Body(values))).Result
		e.Close()
		want := map[string]string{"short": `"` + short + `-17"`, "long": `"` + long + `-17"`}
		want[test.leftOut] = "null"
		if string(got) != `{"long":`+want["long"]+`,"short":`+want["short"]+`}` {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}

func TestCredentials(t *testing.T) {
	got := must(load(t, minimal+`  proxy: http://me:pw@proxy:3128
  oauth2: {token_url: "http://auth/token", client_id: me, client_secret: s, scopes: pay read, params: {audience: bank}}
  sign: {header: X-S, secret: ff, secret_encoding: hex, message: "{id}\n{body}", prefix: "HMAC ", algorithm: HMAC-SHA512, encoding: base64}
`)).Executor.HTTP
	diff := cmp.Diff(&executor.OAuth2{
		TokenURL: "http://auth/token", ClientID: "me", ClientSecret: "s", Scopes: []string{"pay", "read"}, Params: map[string]string{"audience": "bank"},
	}, got.OAuth2) + cmp.Diff(&executor.Sign{
		Header: "X-S", Secret: "ff", SecretEncoding: "hex", Message: "{id}\n{body}", Prefix: "HMAC ", Algorithm: "hmac-sha512", Encoding: "base64",
	}, got.Sign)
	if diff != "" || got.Proxy != "http://me:pw@proxy:3128" {
		t.Errorf("the proxy is %s\n%s", got.Proxy, diff)
	}
}
