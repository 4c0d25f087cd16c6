package target

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

func parseURL(t *testing.T, text string) *url.URL {
	t.Helper()
	u, err := url.Parse(text)
	must(t, err)
	return u
}

func endpoint(t *testing.T, text string) Endpoint {
	t.Helper()
	return Endpoint{URL: parseURL(t, text), Timeout: time.Minute}
}

func openService(t *testing.T, h HTTP) *service {
	t.Helper()
	to, err := h.open(&Target{})
	must(t, err)
	return to.(*service)
}

func TestAConfiguredHostIsSent(t *testing.T) {
	t.Parallel()
	received := make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		received <- r.Host + " " + r.UserAgent() + " " + r.Header.Get("Content-Type")
	}))
	defer server.Close()
	s := openService(t, HTTP{Endpoint: endpoint(t, server.URL), Method: http.MethodPost, Headers: http.Header{"Host": {"crm.internal"}}})
	defer s.close()
	must(t, s.call(t.Context(), &record{value: []byte("{}")}))
	equal(t, "the request", <-received, "crm.internal binlane application/json")
}

func TestAConnectionThatGoesSilentIsReplaced(t *testing.T) {
	t.Parallel()
	var first atomic.Pointer[string]
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		if !first.CompareAndSwap(nil, &r.RemoteAddr) && *first.Load() == r.RemoteAddr {
			<-r.Context().Done()
		}
	}))
	// HTTP/2 is on offer, and with it a request that is given up leaves its connection in use.
	server.EnableHTTP2, server.TLS = true, &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
	server.StartTLS()
	defer server.Close()
	at := endpoint(t, server.URL)
	at.TLS = &tls.Config{RootCAs: x509.NewCertPool()}
	at.TLS.RootCAs.AddCert(server.Certificate())
	s, r := openService(t, HTTP{Endpoint: at, Method: http.MethodPost, MaxInFlight: 1}), &record{value: []byte("{}")}
	defer s.close()
	must(t, s.call(t.Context(), r))
	s.Timeout = time.Second
	says(t, s.call(t.Context(), r), "no answer within")
	s.Timeout = time.Minute
	must(t, s.call(t.Context(), r))
}

func TestAFailedCallSaysWhyWithoutTheRecordOrTheURL(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch r.URL.Path {
		case "/moved":
			http.Redirect(w, r, "/", http.StatusTemporaryRedirect)
		case "/refuses":
			http.Error(w, string(body), http.StatusBadRequest)
		case "/stalls":
			<-r.Context().Done()
		case "/echoes":
			if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
				_, _ = fmt.Fprintf(conn, "%s\r\n\r\n", body)
				_ = conn.Close()
			}
		}
	}))
	defer server.Close()
	for address, c := range map[string]struct {
		timeout time.Duration
		words   string
		refusal bool
	}{
		server.URL + "/moved":                        {time.Minute, "status 307", false},
		server.URL + "/refuses":                      {time.Minute, "status 400", true},
		server.URL + "/stalls":                       {time.Millisecond, "no answer within 1ms", false},
		server.URL + "/echoes":                       {time.Minute, "did not speak HTTP", false},
		"http://" + stacktest.ClosedAddress(t) + "/": {time.Minute, "cannot be called", false},
	} {
		s := openService(t, HTTP{Endpoint: Endpoint{URL: parseURL(t, address+"?token="+secret), Timeout: c.timeout}, Method: http.MethodPost, MaxInFlight: 1})
		err := s.call(t.Context(), &record{value: []byte(secret)})
		s.close()
		says(t, err, c.words)
		equal(t, address+": a refusal", isRefusal(err), c.refusal)
	}
}
