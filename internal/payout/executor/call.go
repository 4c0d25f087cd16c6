package executor

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/transfer"
)

const (
	// answerLimit is the largest body that rules can look into, in bytes.
	answerLimit = 1 << 20
	// excerptLimit is how much of a body an Answer keeps, in bytes.
	excerptLimit = 2 << 10
	// retryAfterLimit keeps a mistaken header from parking a lane for days.
	retryAfterLimit = time.Hour
)

// Answer is what one call or lookup came to.
type Answer struct {
	Outcome transfer.Outcome
	// Status is the HTTP status, or 0 if none arrived.
	Status int
	// Body is the first 2 KB of the answer, with secrets masked. It need not be valid UTF-8.
	Body []byte
	// RetryAfter is the wait that the answer asked for, at most an hour, or 0.
	RetryAfter time.Duration
	// Unreachable means that no connection was made for a call. The outcome is then not_executed.
	Unreachable bool
	// Insecure means that TLS was why. Cause then has the fix.
	Insecure bool
	// Cause says what happened, in words that are safe to log.
	Cause string
}

// Call sends one request, or none, and waits for its answer until ctx ends. The body is what Body
// gave, perhaps in an earlier process; the URL and the headers are built from v.
func (e *Executor) Call(ctx context.Context, v Values, stored []byte) Answer {
	row, err := newRow(v)
	if err != nil {
		return notSent(err.Error())
	}
	request, err := e.request(row)
	if err != nil {
		return notSent(err.Error())
	}
	body, values, err := expandVariables(stored)
	if err != nil {
		return notSent(err.Error())
	}
	// A stored body may have a variable that the configuration has lost since.
	hidden := e.secrets.with(strings.Join(values, " "), shortestSecret)
	if len(body) > 0 {
		request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	}
	answer, err := e.send(ctx, request, hidden)
	if err != nil {
		answer = notSent(err.Error())
		answer.Unreachable, answer.Insecure = true, errors.Is(err, connect.ErrSecurity)
	}
	return answer
}

// send fails only if no connection was given any of the request.
func (e *endpoint) send(ctx context.Context, request *http.Request, hidden secrets) (Answer, error) {
	if ended(ctx) {
		return Answer{}, errors.New("the call's time was over before it began")
	}
	conn, err := e.pool.take(ctx)
	if err != nil {
		return Answer{}, err // from dialling or TLS, which know the address and nothing else
	}
	if ended(ctx) {
		discard(conn)
		return Answer{}, errors.New("the call's time ran out while connecting")
	}

	// From here on the service may have the request, and only a rule can say that it was not executed.
	response, err := conn.RoundTrip(request.WithContext(ctx))
	if !ended(ctx) {
		e.pool.welcome.Store(err == nil)
	}
	if err != nil {
		discard(conn)
		return Answer{Outcome: transfer.OutcomeUnknown, Cause: "no answer: " + describeFailure(ctx, err)}, nil
	}
	text, flaw := readBody(ctx, response)
	_ = response.Body.Close() // all that matters has been read
	if flaw == "" {
		e.pool.release(conn)
	} else {
		discard(conn)
	}

	outcome, cause := e.judge(response.StatusCode, text, flaw)
	if cause == "" {
		cause = "status " + strconv.Itoa(response.StatusCode)
	}
	return Answer{
		Outcome:    outcome,
		Status:     response.StatusCode,
		Body:       hidden.excerpt(text),
		RetryAfter: RetryAfter(response.Header, time.Now()),
		Cause:      cause,
	}, nil
}

func notSent(reason string) Answer {
	return Answer{Outcome: transfer.OutcomeNotExecuted, Cause: "not sent: " + reason}
}

// ended reads the clock as well as ctx, whose timer fires late in a process that was frozen.
func ended(ctx context.Context) bool {
	deadline, ok := ctx.Deadline()
	return ctx.Err() != nil || ok && !time.Now().Before(deadline)
}

// readBody returns the answer's body, and a flaw if that is not all of it.
func readBody(ctx context.Context, response *http.Response) (text []byte, flaw string) {
	if response.StatusCode == http.StatusSwitchingProtocols {
		// This body is the bare connection, and reading it would ignore ctx.
		return nil, "the service switched protocols"
	}
	text, err := io.ReadAll(io.LimitReader(response.Body, answerLimit+1))
	switch {
	case err != nil:
		return text, "the answer was cut short: " + describeFailure(ctx, err)
	case len(text) > answerLimit:
		return text, "the answer is larger than 1 MB"
	default:
		return text, ""
	}
}

// describeFailure avoids err's own text, in which net/http quotes what it could not parse.
func describeFailure(ctx context.Context, err error) string {
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return "the deadline passed"
	}
	if ctx.Err() != nil {
		return "the call was cancelled"
	}
	if failure, ok := errors.AsType[*net.OpError](err); ok {
		return "the connection failed (" + failure.Err.Error() + ")"
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return "the service closed the connection"
	}
	return "the service closed the connection or did not speak HTTP/1.1"
}

// RetryAfter returns how long an answer asks its caller to wait, or 0.
func RetryAfter(header http.Header, now time.Time) time.Duration {
	text := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(text, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		return min(time.Duration(seconds)*time.Second, retryAfterLimit) //nolint:gosec // 32 bits of seconds fit
	}
	until, err := http.ParseTime(text)
	if err != nil {
		return 0
	}
	// The date is by the service's clock, which may differ from ours.
	if sent, err := http.ParseTime(header.Get("Date")); err == nil {
		now = sent
	}
	return min(max(until.Sub(now), 0), retryAfterLimit)
}
