package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net/http"
	"os"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/binlane/binlane/internal/dev/bank"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/pipeline"
	"github.com/binlane/binlane/transfer"
)

const (
	// asHost makes the test binary run as a Go team's program, whose handler calls the bank at this URL.
	asHost    = "BINLANE_TEST_AS_HOST"
	hostAdmin = "BINLANE_TEST_HOST_ADMIN"
)

func runAsHost(bankURL string) {
	_ = os.Setenv(hostAdmin, os.Args[len(os.Args)-1])
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	err := pipeline.Run(ctx, "", func(ctx context.Context, call pipeline.Call) (transfer.Outcome, error) {
		body := fmt.Sprintf(`{"transfer_id":%q,"user_id":%q,"fields":%s}`, call.ID, call.User, call.Fields)
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.Replace(bankURL, "{id}", call.ID, 1), io.NopCloser(strings.NewReader(body)))
		if err != nil {
			return "", err
		}
		request.Header.Set("Idempotency-Key", call.Key)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return "", err
		}
		return transfer.OutcomeSucceeded, response.Body.Close()
	})
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

// forHandler takes the HTTP call out of the scene's configuration.
func (s *scene) forHandler(listen string) {
	s.t.Helper()
	c := s.config()
	c.BankURL = ""
	c.Sections = append(slices.Clone(c.Sections), "executor: {"+s.executor+"}", "admin: {listen: '"+listen+"'}")
	s.writeConfig(c.YAML())
}

func TestAHandlerPaysNoCancelledRowAndNothingTwiceAcrossAKill(t *testing.T) {
	t.Parallel()
	g := newGate(t)
	s := newScene(t, setting{bank: g.holding("1", bank.Pay()), executor: "timeout: 3s", sections: []string{withMarks}})
	wantWords(t, pipeline.Run(t.Context(), s.program.Config, func(context.Context, pipeline.Call) (transfer.Outcome, error) { return "", nil }).Error(),
		"executor.url: this is for an HTTP service")
	s.forHandler("${" + hostAdmin + "}")
	s.program.Env = append(s.program.Env, hostAdmin+"=127.0.0.1:0")
	s.watchRaces() // only the test binary can be the host
	host := s.program
	host.Env = append(slices.Clone(host.Env), asHost+"="+s.bank.URL())
	wantWords(t, s.command(exitUsage, "run").Log(), "pipeline.Run")
	wantWords(t, s.command(0, "check").Output(), "a Go program's handler")

	p := s.watch(host.Serve())
	s.awaitReady(p)
	s.book("PREPARATION", 7)
	s.awaitCall("1")
	cancelled := s.insert("PREPARATION", 7)[0]
	s.awaitEntries(cancelled, "waiting")
	s.move(cancelled, "CANCELLED")
	s.book("PREPARATION", 7)
	s.awaitStatus(s.book("PREPARATION", 8)[0], "DONE")
	p.Kill()
	g.open()

	p = s.watch(host.Serve())
	s.awaitReady(p)
	s.command(0, "replay", "--from", "earliest")
	s.awaitCount("transfer_id = '1' AND state = 'in_doubt'", "1")
	wantWords(t, s.command(0, "trace", "1").Output(), "binlane resolve")
	s.command(0, "resolve", "1", "--as", "succeeded")
	s.drain(7, 8)
	s.wantCalls("1", 1)
	s.wantCalls(cancelled, 0)
	s.awaitStatus("1", "DONE")
	s.awaitStatusText(0, "0 of 30")
	s.stop(p)
}

// sharedLog is a log that a test reads while it is written.
type sharedLog struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *sharedLog) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(line)
}

func (l *sharedLog) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

// handle runs the scene's pipeline in this process, until the test ends.
func (s *scene) handle(handler pipeline.Handler) *sharedLog {
	s.t.Helper()
	s.forHandler("127.0.0.1:0")
	logged, ended := &sharedLog{}, make(chan error, 1)
	go func() {
		ended <- pipeline.Options{Logger: slog.New(slog.NewTextHandler(logged, nil))}.Run(s.t.Context(), s.program.Config, handler)
	}()
	s.t.Cleanup(func() {
		if err := <-ended; err != nil || strings.Contains(logged.String(), account) || s.t.Failed() {
			s.t.Errorf("the pipeline ended with %v, and logged:\n%s", err, logged)
		}
	})
	stacktest.Eventually(s.t, "the pipeline to begin", func() bool { return strings.Contains(logged.String(), "began a new pipeline") })
	return logged
}

func TestAHandlerThatIgnoresItsContextKeepsItsUserAndItsSlot(t *testing.T) {
	t.Parallel()
	g := newGate(t)
	s := newScene(t, setting{executor: "timeout: 1s, idempotent: true, max_in_flight: 2", sections: []string{withMarks}})
	var calls sharedLog
	logged := s.handle(func(_ context.Context, call pipeline.Call) (transfer.Outcome, error) {
		_, _ = fmt.Fprint(&calls, call.ID, " ")
		if call.ID == "1" || call.ID == "4" {
			<-g.Done()
		}
		return transfer.OutcomeSucceeded, nil
	})
	s.insert("PREPARATION", 7, 7)
	stacktest.Eventually(t, "a repeat to be kept back", func() bool {
		return strings.Contains(calls.String(), "1 1") || strings.Contains(logged.String(), "run on past executor.timeout") &&
			strings.Contains(s.command(0, "trace", "1").Output(), "an earlier call of its user has not returned")
	})
	s.awaitStatus(s.insert("PREPARATION", 8)[0], "DONE")
	s.insert("PREPARATION", 8)
	s.awaitEntries("4", "in_doubt")
	s.insert("PREPARATION", 9)
	s.awaitEntries("5", "waiting")
	if got := calls.String(); got != "1 3 4 " {
		t.Errorf("while two calls hang, the handler was called for %s", got)
	}

	g.open()
	s.awaitQuery("SELECT COUNT(*) FROM {table} WHERE status = 'DONE'", "5")
	if got := calls.String(); len(strings.Fields(got)) != 5 {
		t.Errorf("the handler was called for %s", got)
	}
}

func TestAHandlersFailureIsADoubtThatShowsNoValue(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{executor: "timeout: 10s"})
	logged := s.handle(func(_ context.Context, call pipeline.Call) (transfer.Outcome, error) {
		switch call.ID {
		case "1":
			return transfer.OutcomeSucceeded, errors.New(string(call.Fields))
		case "2":
			panic(string(call.Fields))
		}
		return transfer.OutcomeNotExecuted, nil
	})
	s.insert("PREPARATION", 1, 2)
	s.awaitCount("state = 'in_doubt'", "2")
	listed := s.command(0, "list").Output()
	wantWords(t, listed, "the handler returned an error", "the handler panicked with a string at handler_test.go:")
	if strings.Contains(listed, account) {
		t.Errorf("the ledger has a row's value:\n%s", listed)
	}

	s.insert("PREPARATION", 3, 4, 5, 6, 7)
	stacktest.Eventually(t, "refusals to trip the breaker", func() bool { return strings.Contains(logged.String(), "check=breaker") })
}

func TestAHandlersAnswerReachesTheRow(t *testing.T) {
	t.Parallel()
	const set = `, set: {succeeded: {bank_ref: "{answer.ref}"}, rejected: {bank_ref: "{answer}"}}}`
	s := newScene(t, setting{executor: "timeout: 1m", sections: []string{strings.TrimSuffix(withMarks, "}") + set}})
	s.exec("ALTER TABLE {table} ADD bank_ref VARCHAR(20)")
	s.handle(func(ctx context.Context, call pipeline.Call) (transfer.Outcome, error) {
		switch call.ID {
		case "1":
			pipeline.SetAnswer(ctx, []byte(`{"ref":"R1"}`))
		case "2":
			pipeline.SetAnswer(ctx, []byte("no funds"))
			return transfer.OutcomeRejected, nil
		}
		return transfer.OutcomeSucceeded, nil
	})
	s.insert("PREPARATION", 1, 2, 3)
	s.awaitQuery("SELECT GROUP_CONCAT(CONCAT_WS('|', status, bank_ref) ORDER BY id) FROM {table}", "DONE|R1,FAILED|no funds,DONE")
}
