package export

import (
	"crypto/sha256"
	"encoding/base64"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func TestAnUploadIsRepeatedUntilItIsTaken(t *testing.T) {
	t.Parallel()
	b, text := batchOf(t, "rent")
	sum := sha256.Sum256([]byte(text))
	_, key := b.encoded()
	var tries atomic.Int32
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		got := []string{r.Method, r.Host, r.RequestURI, string(body)}
		for _, name := range []string{"Content-Type", "Content-Digest", "Idempotency-Key", "Binlane-Count", "Authorization"} {
			got = append(got, r.Header.Get(name))
		}
		want := "PUT files.internal /in?a=b " + text + " text/csv; charset=utf-8 sha-256=:" + base64.StdEncoding.EncodeToString(sum[:]) + ": " + key + " 1 Bearer t"
		if strings.Join(got, " ") != want || r.ContentLength != b.Bytes {
			t.Errorf("the request is %q, of length %d", got, r.ContentLength)
		}
		switch tries.Add(1) {
		case 1:
			panic(http.ErrAbortHandler)
		case 2:
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	defer server.Close()
	s := Settings{Timeout: time.Minute, RetryFor: time.Minute, HTTP: HTTP{
		Method: "PUT", Idempotent: true, Headers: http.Header{"Authorization": {"Bearer t"}, "Host": {"files.internal"}}, TLS: server.Client().Transport.(*http.Transport).TLSClientConfig,
	}}
	to, err := ParseDestination(server.URL+"/in?a=b", s, false)
	must(t, err)
	var pauses []time.Duration
	must(t, b.Deliver(t.Context(), to, s, func(_ error, pause time.Duration) { pauses = append(pauses, pause) }))
	if len(pauses) != 2 || pauses[1] != time.Second {
		t.Errorf("the pauses were %v", pauses)
	}
}

func TestATryThatOutlastsRetryForIsFollowedByAnother(t *testing.T) {
	t.Parallel()
	var tries atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		if tries.Add(1) == 1 {
			<-r.Context().Done()
		}
	}))
	defer server.Close()
	b, _ := batchOf(t, "rent")
	_, err := deliver(t, b, server.URL, Settings{Timeout: 3 * time.Second, RetryFor: 2500 * time.Millisecond, HTTP: HTTP{Method: "PUT", Idempotent: true}}, false)
	must(t, err)
}

func TestAFailedUploadSaysWhyAndHidesItsURL(t *testing.T) {
	t.Parallel()
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		switch strings.TrimPrefix(r.URL.Path, "/s3cret/") {
		case "moved":
			http.Redirect(w, r, "/", http.StatusTemporaryRedirect)
		case "denied":
			http.Error(w, "s3cret", http.StatusForbidden)
		case "busy":
			w.Header().Set("Retry-After", "3600")
			w.WriteHeader(http.StatusTooManyRequests)
		case "hangs":
			<-r.Context().Done()
		}
	})
	plain, secured := httptest.NewServer(handler), httptest.NewUnstartedServer(handler)
	defer plain.Close()
	secured.Config.ErrorLog = log.New(io.Discard, "", 0)
	secured.StartTLS()
	defer secured.Close()
	b, _ := batchOf(t, "rent")
	for out, want := range map[string]string{
		plain.URL + "/s3cret/moved": "status 307", plain.URL + "/s3cret/denied": "status 403", plain.URL + "/s3cret/busy": "status 429",
		plain.URL + "/s3cret/hangs": "export.timeout", secured.URL + "/s3cret/": "export.http.tls",
	} {
		s := Settings{HTTP: HTTP{Method: "POST", Idempotent: true}}
		if want == "export.timeout" {
			s.Timeout = 50 * time.Millisecond
		}
		retries, err := deliver(t, b, out, s, false)
		wantError(t, err, want)
		if retries > 0 || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%v, after %d retries", err, retries)
		}
	}
}
