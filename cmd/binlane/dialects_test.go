package main

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/xml"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/dev/bank"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

// configureExecutor writes the configuration with this executor section in place of the stand-in bank's.
func (s *scene) configureExecutor(section string) {
	s.t.Helper()
	c := s.config()
	c.BankURL = ""
	s.writeConfig(c.YAML() + section)
}

func TestATokenExpiresUnderAHundredTransfers(t *testing.T) {
	t.Parallel()
	// The bank ends its token while each slot has a call on its way, so that they all get a 401.
	const slots = 30
	full := newGate(t)
	var arrived atomic.Int64
	s := newScene(t, setting{sections: []string{withMarks}, bank: bank.Options{TokenLife: time.Hour}})
	toBank := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: s.bank.Addr()})
	toBank.Transport = &http.Transport{DisableKeepAlives: true}
	way := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		arrived.Add(1)
		<-full.Done()
		toBank.ServeHTTP(w, r)
	}))
	t.Cleanup(way.Close)
	proxy := stacktest.ServeHTTPProxy(t, "me", password)
	s.executor = fmt.Sprintf(`proxy: %q, oauth2: {token_url: %q, client_id: %s, client_secret: "${SECRET}"}`, proxy.URL, s.bank.TokenURL(), bank.ClientID)

	s.configure("${SECRET}", password)
	wantWords(t, s.command(exitFailed, "check").Output(), "status 401, invalid_client", "executor.oauth2")
	s.configure("${SECRET}", bank.ClientSecret, "//me:", "//you:")
	wantWords(t, s.command(exitFailed, "check").Output(), "wants a user and password", "executor.proxy")
	s.configure("${SECRET}", bank.ClientSecret, s.bank.URL(), way.URL+"/transfers/{id}/execute")
	wantWords(t, s.command(0, "check").Output(), "issues a token", "executor_proxy")
	if calls := arrived.Load(); calls > 0 {
		t.Fatalf("check has made %d calls", calls)
	}

	p := s.serve("run")
	s.book("PREPARATION", spread(100, 100)...)
	stacktest.Eventually(t, "every slot to be taken", func() bool { return arrived.Load() == slots })
	s.bank.ExpireTokens()
	full.open()
	s.awaitPaid()
	s.awaitQuery("SELECT COUNT(*) FROM {table} WHERE status = 'DONE'", "100")

	refused := len(s.bank.Calls()) - 100
	if refused != slots || s.bank.Tokens() != 3 { // one of which was for check
		t.Errorf("%d calls got a 401, and the bank has issued %d tokens", refused, s.bank.Tokens())
	}
	if all := p.Log() + s.wholeState(); strings.Contains(all, bank.TokenPrefix) || strings.Contains(all, bank.ClientSecret) || strings.Contains(p.Log(), "doubt") || strings.Contains(p.Log(), "probes") {
		t.Errorf("the state has a secret, or the log has one or tells of a doubt or a breaker:\n%s", p.Log())
	}
}

func TestASignedSOAPServiceWithARotatingKey(t *testing.T) {
	t.Parallel()
	type order struct {
		ID      string `xml:"Body>Pay>Id"`
		Account string `xml:"Body>Pay>Account"`
		key     string
	}
	orders := make(chan order, 100)
	var secret atomic.Pointer[string]
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mac := hmac.New(sha256.New, []byte(*secret.Load()))
		fmt.Fprintf(mac, "%s.%s", r.Header.Get("X-Timestamp"), body)
		o := order{key: r.Header.Get("Idempotency-Key")}
		if r.Header.Get("X-Signature") != fmt.Sprintf("%x", mac.Sum(nil)) || xml.Unmarshal(body, &o) != nil {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		orders <- o
		result := "\xbc\xba\xb0\xf8" // 성공 in EUC-KR
		switch {
		case strings.HasSuffix(o.key, `:2:1"`):
			result = "BUSY"
		case o.ID == "3":
			result = "NO"
		}
		fmt.Fprintf(w, `<?xml version="1.0" encoding="EUC-KR"?><s:Envelope xmlns:s="urn:soap"><s:Body><Reply result="%s"/></s:Body></s:Envelope>`, result)
	}))
	t.Cleanup(service.Close)
	keyFile := filepath.Join(t.TempDir(), "key")
	rotate := func(text string) {
		secret.Store(&text)
		must(t, os.WriteFile(keyFile, []byte(text+"\n"), 0o600))
	}
	rotate(password + "-1")
	s := newScene(t, setting{sections: []string{withMarks}})
	s.configureExecutor(`
executor:
  url: ` + service.URL + `
  format: xml
  headers: {Content-Type: text/xml, X-Timestamp: "{timestamp}", Idempotency-Key: '"{key}"'}
  sign: {header: X-Signature, secret: "${file:` + keyFile + `}", message: "{timestamp}.{body}"}
  body: |
    <soap:Envelope xmlns:soap="urn:soap"><soap:Body>
      <Pay><Id>{id}</Id><Account>{fields.account_no}</Account></Pay>
    </soap:Body></soap:Envelope>
  outcomes:
    - {status: 200, xml: {Envelope.Body.Reply.@result: 성공}, as: succeeded}
    - {status: 200, xml: {Envelope.Body.Reply.@result: BUSY}, as: not_executed, new_key: true}
    - {status: 200, text: 'result="NO"', as: rejected}
`)
	const awkward = `</Account>&"`
	insert := func(id string) {
		s.exec("INSERT INTO {table} (id, user_id, status, account_no) VALUES (?, 7, 'PREPARATION', ?)", id, awkward)
	}
	p := s.serve("run")
	insert("1")
	s.awaitStatus("1", "DONE")

	must(t, os.Remove(keyFile))
	insert("2")
	s.awaitLog(p, "cannot read the file "+keyFile)
	rotate(password + "-2")
	insert("3")
	s.awaitStatus("3", "FAILED")
	s.awaitStatus("2", "DONE")
	for _, attempt := range []string{"1:1", "2:1", "2:2", "3:1"} {
		if got, want := <-orders, (order{attempt[:1], awkward, `"` + s.name + ":" + attempt + `"`}); got != want {
			t.Errorf("the service got %+v, want %+v", got, want)
		}
	}
	if len(orders) > 0 || strings.Contains(s.wholeState(), password) {
		t.Errorf("the service got %d more calls, or the state has the key", len(orders))
	}
}

func TestACallInDoubtIsRepeatedInTheFormatThatItHad(t *testing.T) {
	t.Parallel()
	requests := make(chan string, 100)
	var mended atomic.Bool
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if !mended.Load() {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		requests <- r.Header.Get("Content-Type") + " " + string(body)
		_, _ = io.WriteString(w, "APPROVED 17\r\n")
	}))
	t.Cleanup(service.Close)
	s := newScene(t, setting{sections: []string{withMarks}})
	const section = `executor: {url: %q, format: %s, idempotent: true, timeout: 2s, body: {no: "{id}", memo: "a&b c"}, outcomes: [{status: 200, text: ^APPROVED, as: succeeded}]}`

	s.configureExecutor(fmt.Sprintf(section, service.URL, "json"))
	p := s.serve("run")
	ids := s.insert("PREPARATION", 7, 7)
	s.awaitEntries(ids[0], "in_doubt")
	s.stop(p)
	mended.Store(true)
	s.configureExecutor(fmt.Sprintf(section, service.URL, "form"))
	s.serve("run")
	s.awaitStatus(ids[1], "DONE")
	for _, want := range []string{`application/json {"no":"` + ids[0] + `","memo":"a&b c"}`, "application/x-www-form-urlencoded no=" + ids[1] + "&memo=a%26b+c"} {
		if got := <-requests; got != want {
			t.Errorf("the service got %s, want %s", got, want)
		}
	}
}
