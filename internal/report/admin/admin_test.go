package admin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"
	"go.uber.org/goleak"

	"github.com/binlane/binlane/internal/platform/health"
	"github.com/binlane/binlane/internal/report/status"
	"github.com/binlane/binlane/internal/report/trace"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// reports counts what it is asked. A trace of the id "slow" lasts until its context ends.
type reports struct{ statuses, traces atomic.Int32 }

func (r *reports) Status(context.Context) (status.Report, error) {
	r.statuses.Add(1)
	return status.Report{Pipeline: "payouts"}, nil
}

func (r *reports) History(context.Context) (status.History, error) { return status.History{}, nil }

func (r *reports) Trace(ctx context.Context, id string, report func(context.Context) (status.Report, error)) (*trace.Trace, error) {
	r.traces.Add(1)
	if id == "slow" {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	_, err := report(ctx)
	return &trace.Trace{TransferID: id}, err
}

func (r *reports) User(context.Context, string, func(context.Context) (status.Report, error)) (*trace.User, error) {
	return nil, errors.New("no ledger")
}

func (r *reports) Search(context.Context, string) (*trace.Matches, error) {
	return nil, context.DeadlineExceeded
}

const token, bearer = "s3cret:x", "Bearer s3cret:x"

func config(address string) Config {
	metrics := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { answer(w, http.StatusOK, "metrics") })
	return Config{Address: address, Token: func() string { return token }, Board: health.NewBoard(zerolog.Nop()), Metrics: metrics, Reports: &reports{}}
}

func ask(h http.Handler, method, target, authorization string) *httptest.ResponseRecorder {
	request, response := httptest.NewRequest(method, target, nil), httptest.NewRecorder()
	request.Header.Set("Authorization", authorization)
	h.ServeHTTP(response, request)
	return response
}

func start(t *testing.T, c Config) *Server {
	t.Helper()
	server, err := Start(c)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	return server
}

func TestReadinessFollowsTheBoardAndLivenessDoesNot(t *testing.T) {
	c := config("127.0.0.1:0")
	server := start(t, c)
	get := func(path, want string) {
		t.Helper()
		response, err := http.Get("http://" + server.Addr() + path)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		if got := fmt.Sprintf("%d %s", response.StatusCode, body); err != nil || got != want {
			t.Errorf("%s: got %q, %v, want %q", path, got, err, want)
		}
		if kind := response.Header.Get("Content-Type"); !strings.HasPrefix(kind, "text/plain") {
			t.Errorf("%s is served as %s", path, kind)
		}
	}
	get("/readyz", "200 ready\n")
	c.Board.Report("relay", errors.New("<html> a gap"))
	c.Board.Pending("consumer", "joining")
	get("/readyz", "503 consumer: joining\nrelay: <html> a gap\n")
	get("/healthz", "200 ok\n")
	get("/metrics", "200 metrics\n")
}

func TestAnAddressIsTakenUntilClose(t *testing.T) {
	server := start(t, config("127.0.0.1:0"))
	if _, err := Start(config(server.Addr())); err == nil || !strings.Contains(err.Error(), "admin.listen") {
		t.Errorf("got %v, want the key to change", err)
	}
	for range 20 {
		server.Close()
		server = start(t, config(server.Addr()))
	}
}

func TestWhoMaySeeRowValues(t *testing.T) {
	const basic = "Basic YW55b25lOnMzY3JldDp4" // anyone:s3cret:x
	for _, c := range []struct {
		token, host, authorization string
		want                       int
	}{
		{token, "127.0.0.1:1", "", 401},
		{token, "localhost", "", 401},
		{token, "proxy.example", bearer, 200},
		{token, "pod.example", "bearer " + token, 200},
		{token, "pod.example", basic, 200},
		{token, "localhost", token, 401},
		{token, "localhost", "Bearer s3cret", 401},
		{token, "localhost", bearer + "x", 401},
		{"", "localhost", "", 401},
		{"", "localhost", "Bearer ", 401},
		{"", "localhost", "Basic Og==", 401}, // an empty name and password
		{"", "localhost", bearer, 503},
	} {
		served := config("")
		served.Token = func() string { return c.token }
		h := routes(served)
		for _, path := range []string{"/api/status", "/api/trace?id=1&token=" + token} {
			got := ask(h, "GET", "http://"+c.host+path, c.authorization)
			if body := got.Body.String(); got.Code != c.want || c.want != 200 && !strings.Contains(body, "binlane page") || strings.Contains(body, token) {
				t.Errorf("%+v: %s gives %d %.100s", c, path, got.Code, body)
			}
			if asks := strings.HasPrefix(got.Header().Get("WWW-Authenticate"), "Basic "); asks != (c.want == 401) {
				t.Errorf("%+v: %s asks a browser for the token: %t", c, path, asks)
			}
		}
		for _, path := range []string{"/", "/page/app.js", "/healthz", "/readyz", "/metrics"} {
			if got := ask(h, "GET", "http://"+c.host+path, ""); got.Code != 200 {
				t.Errorf("%+v: %s gives %d", c, path, got.Code)
			}
		}
	}
}

func TestALinkNamesAnAddressThatCanBeOpened(t *testing.T) {
	for listen, want := range map[string]string{
		"[::1]:7071": "[::1]:7071", "192.0.2.1:7070": "192.0.2.1:7070", "localhost:7070": "localhost:7070",
		":7070": "db1:7070", "[::]:7070": "db1:7070", "0.0.0.0:7070": "db1:7070",
	} {
		if got := pageURL(listen, "db1", "a&b"); got != "http://"+want+"/#token=a%26b" {
			t.Errorf("%s gives %s", listen, got)
		}
	}
}

func TestRoutes(t *testing.T) {
	h := routes(config(""))
	for request, want := range map[string]string{
		"GET /":                             "200 text/html",
		"GET /?transfer=1":                  "200 text/html",
		"GET /page/":                        "404",
		"GET /api/trace?id=%3Cb%3E":         `200 application/json {"transfer_id":"\u003cb\u003e"`,
		"GET /api/trace?id=":                `200 application/json {"transfer_id":""`,
		"GET /api/trace":                    "400",
		"GET /api/trace?id=1&id=2":          "400",
		"GET /api/trace?id=%zz":             "400",
		"GET /api/user?id=7":                `503 application/json {"error":"no ledger"}`,
		"GET /api/search?id=7":              `503 application/json {"error":"the databases did not answer within 10s`,
		"POST /api/status":                  "405",
		"DELETE /api/trace?id=1":            "405",
		"GET /api/trace?id=" + longID + "x": "400",
	} {
		method, path, _ := strings.Cut(request, " ")
		response := ask(h, method, "http://localhost"+path, bearer)
		if got := fmt.Sprint(response.Code, " ", response.Header().Get("Content-Type"), " ", response.Body); !strings.HasPrefix(got, want) {
			t.Errorf("%.50s gives %.100s, want %s", request, got, want)
		}
		if policy := response.Header().Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
			t.Errorf("%.50s has the policy %q", request, policy)
		}
	}
}

var longID = strings.Repeat("x", 1020)

func TestAnyNumberOfRequestsCostLittle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := config("")
		h, asked := routes(c), c.Reports.(*reports)
		var requests sync.WaitGroup
		var refused atomic.Int32
		for range 20 {
			requests.Go(func() { ask(h, "GET", "http://localhost/api/status", bearer) })
			requests.Go(func() { ask(h, "GET", "http://localhost/api/trace?id=1", bearer) })
		}
		requests.Wait()
		if asked.statuses.Load() != 1 {
			t.Errorf("the status was read %d times at one moment", asked.statuses.Load())
		}

		asked.traces.Store(0)
		began := time.Now()
		for range 20 {
			requests.Go(func() {
				if ask(h, "GET", "http://localhost/api/trace?id=slow", bearer).Code == http.StatusTooManyRequests {
					refused.Add(1)
				}
			})
		}
		requests.Wait()
		if asked.traces.Load() != mostSearches || refused.Load() != 20-mostSearches || time.Since(began) != reportTime {
			t.Errorf("%d searches ran for %s, and %d were refused", asked.traces.Load(), time.Since(began), refused.Load())
		}
		if code := ask(h, "GET", "http://localhost/api/trace?id=1", bearer).Code; code != 200 || asked.statuses.Load() != 2 {
			t.Errorf("a later search gives %d, after %d statuses", code, asked.statuses.Load())
		}
	})
}
