package httpclient

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

const okAnswer = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n{}"

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func parse(t *testing.T, text string) *url.URL {
	t.Helper()
	u, err := url.Parse(text)
	must(t, err)
	return u
}

// build returns a client whose idle connection outlasts the test, however slow the machine.
func build(t *testing.T, origin string, config Config) *Client {
	t.Helper()
	config.Origin = parse(t, origin)
	config.Connections, config.IdleLimit = 1, time.Hour
	config.Name, config.URLKey, config.TLSKey = "the service", "the.url", "the.tls"
	c := New(config)
	t.Cleanup(c.Close)
	return c
}

// post fails unless the answer has status 200.
func post(t *testing.T, c *Client, more http.Header) error {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	header := http.Header{}
	maps.Copy(header, more)
	answer, err := c.Send(ctx, Request{Method: http.MethodPost, URL: c.Origin, Header: header, Body: strings.NewReader("{}"), Length: 2})
	if err == nil && answer.Status != http.StatusOK {
		return errors.New(http.StatusText(answer.Status))
	}
	return err
}

func notSent(err error) bool {
	_, ok := errors.AsType[*NotSentError](err)
	return ok
}

func TestAddress(t *testing.T) {
	for text, want := range map[string]string{
		"http://Bank/a": "bank:80", "https://my_bank": "my_bank:443", "http://[::1]:8": "[::1]:8", "https://은행.test": "xn--zs5b84x.test:443",
		"http://bank:0": "", "http://bank:65536": "", "http://:80": "",
	} {
		if got := Address(parse(t, text)); got != want {
			t.Errorf("%s: got %q", text, got)
		}
	}
}

func TestARequestGoesThroughTheProxy(t *testing.T) {
	service := httptest.NewTLSServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer service.Close()
	asked := make(chan string, 1)
	proxy := parse(t, "http://"+stacktest.ServeRaw(t, func(w stacktest.Wire) {
		request, err := http.ReadRequest(w.Reader)
		if err != nil {
			return
		}
		asked <- request.Method + " " + request.RequestURI
		if request.Method != http.MethodConnect {
			_, _ = io.Copy(io.Discard, request.Body)
			w.Send(okAnswer)
			return
		}
		tunnel, err := net.Dial("tcp", service.Listener.Addr().String())
		if err != nil {
			return
		}
		defer tunnel.Close()
		w.Send("HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(w, tunnel) }()
		_, _ = io.Copy(tunnel, w.Reader)
	}))
	address := stacktest.ClosedAddress(t) // which only the proxy gets past
	trusting := &tls.Config{RootCAs: service.Client().Transport.(*http.Transport).TLSClientConfig.RootCAs}
	for origin, want := range map[string]string{"http://" + address + "/in": "POST http://" + address + "/in", "https://" + address + "/in": "CONNECT " + address} {
		must(t, post(t, build(t, origin, Config{Proxy: proxy, TLS: trusting}), nil))
		if got := <-asked; got != want {
			t.Errorf("the proxy got %s, want %s", got, want)
		}
	}
	wantNotSent(t, post(t, build(t, "https://"+address, Config{Proxy: proxy}), nil), "the.tls.ca_file")
}

func TestRetryAfter(t *testing.T) {
	now := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	date := func(offset time.Duration) string { return now.Add(offset).Format(http.TimeFormat) }
	tests := []struct {
		retryAfter, date string
		want             time.Duration
	}{
		{"", "", 0},
		{"7", "", 7 * time.Second},
		{"-7", "", 0},
		{"soon", "", 0},
		{"86400", "", time.Hour},
		{"99999999999999999999999", "", time.Hour},
		{date(time.Minute), "", time.Minute},
		{date(-time.Minute), "", 0},
		{date(48 * time.Hour), "", time.Hour},
		{date(-9 * time.Minute), date(-10 * time.Minute), time.Minute},
	}
	for _, test := range tests {
		if got := retryAfter(http.Header{"Retry-After": {test.retryAfter}, "Date": {test.date}}, now); got != test.want {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}
