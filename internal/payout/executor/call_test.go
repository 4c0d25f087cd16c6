package executor

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/transfer"
)

func TestRequestOnTheWire(t *testing.T) {
	type request struct {
		Method, URI, Host, Body string
		Header                  http.Header
	}
	received := make(chan request, 1)
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		received <- request{r.Method, r.RequestURI, r.Host, string(body), r.Header}
		_, _ = io.WriteString(w, "paid")
	})
	e := build(t, Config{
		URL:     url + "/이체/{fields.x}/execute?memo={fields.x}&user={user}",
		Headers: map[string]string{"x-memo": "{id}: {fields.x}", "Host": "bank.internal"},
	})

	// The body is the claim's, not one built afresh.
	answer := e.Call(t.Context(), withX(`"a/b c?&=#%{id}"`), []byte(`{"saved":1}`))

	if diff := cmp.Diff(Answer{Outcome: succeeded, Status: 200, Body: []byte("paid"), Cause: "status 200"}, answer); diff != "" {
		t.Fatal(diff)
	}
	want := request{
		Method: "POST",
		URI:    "/%EC%9D%B4%EC%B2%B4/a%2Fb%20c%3F&=%23%25%7Bid%7D/execute?memo=a%2Fb%20c%3F%26%3D%23%25%7Bid%7D&user=7",
		Host:   "bank.internal",
		Body:   `{"saved":1}`,
		Header: http.Header{
			"Content-Length": {"11"}, "Content-Type": {"application/json"}, "Idempotency-Key": {"payouts:42:1"},
			"User-Agent": {"binlane"}, "X-Memo": {"42: a/b c?&=#%{id}"},
		},
	}
	if diff := cmp.Diff(want, <-received); diff != "" {
		t.Error(diff)
	}
}

// The service takes the second request of a connection and drops it: the case in which
// http.Transport sends the request again.
func TestDroppedCallIsNotSentAgain(t *testing.T) {
	for _, method := range []string{"POST", "PUT", "PATCH", "DELETE", "GET"} {
		for name, body := range map[string]string{"body": "{}", "no body": ""} {
			t.Run(method+" with "+name, func(t *testing.T) {
				var requests, connections atomic.Int32
				address := stacktest.ServeRaw(t, func(w stacktest.Wire) {
					connections.Add(1)
					for w.Receive() && requests.Add(1) != 2 {
						w.Send(okAnswer)
					}
				})
				e := build(t, Config{URL: "http://" + address, Method: method})

				first := e.Call(t.Context(), withX("1"), []byte(body))
				second := e.Call(t.Context(), withX("1"), []byte(body))

				if first.Outcome != succeeded || second.Outcome != unknown || second.Unreachable {
					t.Errorf("got %+v, then %+v; want succeeded, then unknown", first, second)
				}
				if requests.Load() != 2 || connections.Load() != 1 {
					t.Errorf("two calls made %d requests on %d connections", requests.Load(), connections.Load())
				}
			})
		}
	}
}

func TestRedirectIsNotFollowed(t *testing.T) {
	for _, status := range []int{301, 302, 303, 307, 308} {
		var requests atomic.Int32
		url := serve(t, func(w http.ResponseWriter, r *http.Request) {
			requests.Add(1)
			http.Redirect(w, r, "/elsewhere", status)
		})
		answer := call(t, build(t, Config{URL: url}), withX("1"))
		if answer.Outcome != unknown || answer.Status != status || requests.Load() != 1 {
			t.Errorf("status %d: got %+v after %d requests", status, answer, requests.Load())
		}
	}
}

func TestTLS(t *testing.T) {
	var requests, protocol atomic.Int64
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		protocol.Store(int64(r.ProtoMajor))
	}))
	server.TLS = &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()

	answer := call(t, build(t, Config{URL: server.URL}), withX("1"))
	if answer.Outcome != notExecuted || !answer.Unreachable || !strings.Contains(answer.Cause, "certificate") || requests.Load() != 0 {
		t.Errorf("untrusted certificate: got %+v after %d requests", answer, requests.Load())
	}

	roots := x509.NewCertPool()
	roots.AddCert(server.Certificate())
	e := build(t, Config{URL: server.URL, TLS: &tls.Config{RootCAs: roots}})
	if answer := call(t, e, withX("1")); answer.Outcome != succeeded || protocol.Load() != 1 {
		t.Errorf("trusted certificate: got %+v over HTTP/%d", answer, protocol.Load())
	}
}

func TestRefusedConnectionIsNotExecuted(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	server.Close()
	answer := call(t, build(t, Config{URL: server.URL + "/secret/{id}?token=secret"}), withX("1"))
	if answer.Outcome != notExecuted || !answer.Unreachable || answer.Status != 0 {
		t.Errorf("got %+v", answer)
	}
	if !strings.Contains(answer.Cause, "refused") || strings.Contains(answer.Cause, "secret") {
		t.Errorf("cause: %s", answer.Cause)
	}
}

// overdue is a context in a process that has just been thawed: past its deadline, and not yet done.
type overdue struct{ context.Context }

func (overdue) Deadline() (time.Time, bool) { return time.Unix(1, 0), true }

func TestNothingIsSentLateOrMalformed(t *testing.T) {
	var requests atomic.Int32
	e := build(t, Config{URL: serve(t, func(http.ResponseWriter, *http.Request) { requests.Add(1) }) + "/{fields.x}"})
	call(t, e, withX("1")) // leaves a connection ready
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()

	for name, answer := range map[string]Answer{
		"cancelled": e.Call(cancelled, withX("1"), nil),
		"overdue":   e.Call(overdue{t.Context()}, withX("1"), nil),
		"NULL":      e.Call(t.Context(), withX("null"), nil),
	} {
		if answer.Outcome != notExecuted || answer.Unreachable != (name != "NULL") {
			t.Errorf("%s: got %+v", name, answer)
		}
	}
	if requests.Load() != 1 {
		t.Errorf("%d requests arrived, want only the first", requests.Load())
	}
}

func TestGivingUp(t *testing.T) {
	tests := []struct {
		name, scheme string
		want         transfer.Outcome
	}{
		{"during the TLS handshake", "https", notExecuted},
		{"after the request was sent", "http", unknown},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			address := stacktest.ServeRaw(t, func(w stacktest.Wire) {
				_, _ = w.Reader.ReadByte()
				cancel()
				_, _ = io.Copy(io.Discard, w.Reader)
			})
			answer := build(t, Config{URL: test.scheme + "://" + address}).Call(ctx, withX("1"), []byte("{}"))
			if answer.Outcome != test.want || answer.Unreachable != (test.want == notExecuted) {
				t.Errorf("got %+v, want %s", answer, test.want)
			}
		})
	}
}

func TestDeadlineEndsAStalledAnswer(t *testing.T) {
	address := stacktest.ServeRaw(t, func(w stacktest.Wire) {
		w.Receive()
		w.Send("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n{")
		w.Receive()
	})
	e := build(t, Config{URL: "http://" + address, Outcomes: []Rule{{Status: []int{200}, JSON: map[string]string{"ok": "true"}, As: succeeded}}})
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	if answer := e.Call(ctx, withX("1"), nil); answer.Outcome != unknown || !strings.Contains(answer.Cause, "the deadline passed") {
		t.Errorf("got %+v", answer)
	}
}

func TestBrokenAnswers(t *testing.T) {
	const answerLimit = 1 << 20
	const paid = `{"code":"0000","memo":"secret"}`
	large := paid + strings.Repeat(" ", answerLimit)
	sized := func(status string, length int, body string) string {
		return "HTTP/1.1 " + status + "\r\nContent-Length: " + strconv.Itoa(length) + "\r\n\r\n" + body
	}
	tests := []struct {
		name, raw string
		want      transfer.Outcome
		cause     string
	}{
		{"whole", sized("200 OK", len(paid), paid), succeeded, "status 200"},
		{"after 100 Continue", "HTTP/1.1 100 Continue\r\n\r\n" + sized("200 OK", len(paid), paid), succeeded, "status 200"},
		{"at the limit", sized("200 OK", answerLimit, large[:answerLimit]), succeeded, "status 200"},
		{"over the limit", sized("200 OK", len(large), large), unknown, "larger than 1 MB"},
		{"nothing", "", unknown, "closed the connection"},
		{"not HTTP", "secret\r\n\r\n", unknown, "did not speak HTTP"},
		{"bad header", "HTTP/1.1 200 OK\r\nsecret\r\n\r\n", unknown, "did not speak HTTP"},
		{"short of its length", sized("200 OK", len(paid)+1, paid), unknown, "cut short"},
		{"short of its last chunk", "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\n{}\r\n", unknown, "cut short"},
		{"short without a length", "HTTP/1.0 200 OK\r\n\r\n" + paid[:12], unknown, "not valid JSON"},
		{"short, but the status decides", sized("429 Busy", 99, "secret"), notExecuted, "status 429"},
		{"upgrade", "HTTP/1.1 101 Switching\r\nConnection: Upgrade\r\nUpgrade: x\r\n\r\n", unknown, "status 101"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			address := stacktest.ServeRaw(t, func(w stacktest.Wire) {
				w.Receive()
				w.Send(test.raw)
			})
			answer := call(t, build(t, Config{URL: "http://" + address + "/secret", Outcomes: []Rule{
				{Status: []int{200}, JSON: map[string]string{"code": "0000"}, As: succeeded},
				{Status: []int{200, 429}, As: notExecuted},
			}}), withX("1"))
			if answer.Outcome != test.want || answer.Unreachable || len(answer.Body) > 2048 {
				t.Errorf("got %s, unreachable %t, %d bytes; want %s", answer.Outcome, answer.Unreachable, len(answer.Body), test.want)
			}
			if !strings.Contains(answer.Cause, test.cause) || strings.Contains(answer.Cause, "secret") {
				t.Errorf("cause %q, want %q and no secret", answer.Cause, test.cause)
			}
		})
	}
}

func TestRetryAfter(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "3")
		w.WriteHeader(http.StatusTooManyRequests)
	})
	if answer := call(t, build(t, Config{URL: url}), withX("1")); answer.RetryAfter != 3*time.Second {
		t.Errorf("got %+v", answer)
	}
}

func TestConcurrentCallsGetTheirOwnAnswers(t *testing.T) {
	const workers, calls = 8, 100
	var requests, connections atomic.Int32
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		_, _ = io.WriteString(w, r.Header.Get("Idempotency-Key"))
	}))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	server.Start()
	defer server.Close()
	e := build(t, Config{URL: server.URL, Connections: workers})

	var group sync.WaitGroup
	for worker := range workers {
		group.Go(func() {
			for i := range calls {
				key := strconv.Itoa(worker*calls + i)
				if answer := e.Call(t.Context(), Values{Key: key}, []byte("{}")); answer.Outcome != succeeded || string(answer.Body) != key {
					t.Errorf("call %s: got %+v", key, answer)
				}
			}
		})
	}
	group.Wait()
	// net/http gives up a connection whose writer is slow to report, so a busy machine makes a few more.
	if requests.Load() != workers*calls || connections.Load() > 4*workers {
		t.Errorf("%d calls made %d requests on %d connections", workers*calls, requests.Load(), connections.Load())
	}
}
