package executor

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/binlane/binlane/transfer"
)

const (
	succeeded   = transfer.OutcomeSucceeded
	accepted    = transfer.OutcomeAccepted
	rejected    = transfer.OutcomeRejected
	deferred    = transfer.OutcomeDeferred
	notExecuted = transfer.OutcomeNotExecuted
	unknown     = transfer.OutcomeUnknown

	okAnswer = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n{}"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m)
}

// withX returns values whose one field, x, is this JSON.
func withX(x string) Values {
	return Values{ID: "42", User: "7", Key: "payouts:42:1", Fields: json.RawMessage(`{"x": ` + x + `}`)}
}

// complete fills in what a test does not care about.
func complete(config Config) Config {
	if config.URL == "" {
		config.URL = "http://127.0.0.1:1/"
	}
	if config.Outcomes == nil {
		config.Outcomes = []Rule{{Status: []int{200}, As: succeeded}}
	}
	config.Fields = []string{"x"}
	config.Connections = max(config.Connections, 1)
	return config
}

// build returns an executor whose idle connections outlast the test, however slow the machine.
func build(t *testing.T, config Config) *Executor {
	t.Helper()
	e, err := New(complete(config))
	if err != nil {
		t.Fatal(err)
	}
	e.client.IdleLimit = time.Hour
	t.Cleanup(e.Close)
	return e
}

func call(t *testing.T, e *Executor, v Values) Answer {
	t.Helper()
	body, err := e.Body(v)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	return e.Call(ctx, v, body)
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}
