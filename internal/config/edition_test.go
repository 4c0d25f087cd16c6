package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func readEdition(t *testing.T, text string, forHandler bool) (*Edition, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "binlane.yaml")
	write(t, path, text)
	return Read(path, forHandler)
}

func TestAReloadTakesNothingThatChangesWhatACallMeans(t *testing.T) {
	const was = minimal + "  headers: {X-Token: old, X-Trace: '{key}'}\n  oauth2: {token_url: 'https://bank/token', client_id: a, client_secret: old}\n"
	for _, c := range []struct {
		from, to, ignored string
		keepsCredentials  bool
	}{
		{from: "X-Trace", to: "X-Time: '{timestamp}', X-Trace"},
		{from: "  url:", to: "  proxy: http://proxy:3128\n  sign: {header: X-Sig, secret: k, message: '{body}'}\n  url:"},
		{from: "name: payouts", to: "name: payouts\naudit: {every: 1h}", ignored: "audit.every"},
		{from: "[amount]", to: "[amount, fee]", ignored: "source.fields[1]"},
		{from: "s3cret", to: "other", ignored: "source.dsn"},
		{from: "bank/{id}", to: "other/{id}", ignored: "executor.url", keepsCredentials: true},
		{from: "200", to: "201", ignored: "executor.outcomes[0].status", keepsCredentials: true},
		{from: "  url:", to: "  idempotent: true\n  timeout: 1s\n  url:", ignored: "executor.idempotent executor.timeout", keepsCredentials: true},
		{from: "'{key}'", to: "none", ignored: "executor.headers.X-Trace", keepsCredentials: true},
		{from: "X-Trace", to: "host: other, X-Trace", ignored: "executor.headers.host", keepsCredentials: true},
	} {
		edition := must(readEdition(t, was, false))
		write(t, edition.path, strings.NewReplacer(c.from, c.to, "old", "new").Replace(was)+"  rate: 5\n")
		r, err := edition.Reload()
		if err != nil {
			t.Fatal(err)
		}
		e, secret := r.Executor, map[bool]string{true: "old", false: "new"}[c.keepsCredentials]
		if strings.Join(r.Ignored, " ") != c.ignored || e.Rate != 5 || e.HTTP.Headers["X-Token"] != secret || e.HTTP.OAuth2.ClientSecret != secret {
			t.Errorf("%s: it ignores %q, and has %+v", c.to, r.Ignored, e)
		}
		if e.Idempotent || e.Timeout != edition.Executor.Timeout || e.HTTP.URL != "http://bank/{id}" || len(e.HTTP.Fields) != 1 || edition.Executor.Rate != 0 {
			t.Errorf("%s changed the call: %+v", c.to, e)
		}
	}
}

func TestAReloadOfAnotherPipelinesFileFails(t *testing.T) {
	for text, want := range map[string]string{
		edit("payouts", "others"):                     "name has changed",
		withDestination:                               "source.columns.destination has changed",
		minimal[:strings.Index(minimal, "executor:")]: "has no executor",
		"": "does not exist",
	} {
		edition := must(readEdition(t, minimal, false))
		write(t, edition.path, text)
		if text == "" {
			_ = os.Remove(edition.path)
		}
		if _, err := edition.Reload(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAHandlersFileDescribesNoHTTPCall(t *testing.T) {
	without := minimal[:strings.Index(minimal, "executor:")]
	for _, section := range []string{"", "executor:", "executor: {}", "executor: {rate: 5, idempotent: true}"} {
		if e := must(readEdition(t, without+section, true)).Executor; !e.ForHandler() || e.MaxInFlight != 30 {
			t.Errorf("%q gave %+v", section, e)
		}
	}
	for _, key := range []string{"url", "outcomes", "headers", "lookup", "tls", "oauth2"} {
		text := without + "executor: {" + key + ": {}}"
		if _, err := readEdition(t, text, true); err == nil || !strings.Contains(err.Error(), "executor."+key+": this is for an HTTP service") {
			t.Errorf("%s gave %v", key, err)
		}
	}
	if _, err := readEdition(t, without+"executor: {method: PUT}", false); err == nil || !strings.Contains(err.Error(), "for a Go handler remove") {
		t.Errorf("a call without a URL gave %v", err)
	}
	if _, err := readEdition(t, without+"writeback: {claimed: , succeeded: DONE}", true); err == nil {
		t.Error("a writeback that init left open was dropped")
	}
}
