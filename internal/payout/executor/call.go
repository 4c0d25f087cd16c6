package executor

import (
	"bytes"
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/platform/httpclient"
	"github.com/binlane/binlane/transfer"
)

// excerptLimit is how much of a body an Answer keeps, in bytes.
const excerptLimit = 2 << 10

// Answer is what one call or lookup came to.
type Answer struct {
	Outcome transfer.Outcome
	// Status is the HTTP status, or 0 if none arrived.
	Status int
	// Body is the first 2 KB of the answer, with secrets masked. It need not be valid UTF-8.
	Body []byte
	// Result is a Values.Answer with those of Config.Keep that the answer has, or nil. Secrets are masked. A text over
	// 2 KB is left out, but the whole text is cut. If the outcome is accepted, it also has what the lookup needs.
	Result []byte
	// NewKey means that the call was not executed, and that the service would give the same answer to the same key.
	NewKey bool
	// RetryAfter is the wait that the answer asked for, at most an hour, or 0.
	RetryAfter time.Duration
	// Unreachable means that no connection was made for a call. The outcome is then not_executed.
	Unreachable bool
	// Insecure means that TLS was why. Cause then has the fix.
	Insecure bool
	// Handled means that a Handler gave it, which has no status.
	Handled bool
	// Cause says what happened, in words that are safe to log.
	Cause string
}

// Call sends one request, or none, and waits for its answer until ctx ends. The body is what Body
// gave, perhaps in an earlier process; the URL and the headers are built from v.
func (e *Executor) Call(ctx context.Context, v Values, stored []byte) Answer {
	row, err := v.Compact()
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
	request.Body = bytes.NewReader(body)
	request.Length = int64(len(body))
	answer, err := e.send(ctx, request, hidden)
	if err != nil {
		answer = notSent(err.Error())
		answer.Unreachable, answer.Insecure = true, errors.Is(err, connect.ErrSecurity)
	}
	return answer
}

// send fails only if no connection was given any of the request.
func (e *endpoint) send(ctx context.Context, request httpclient.Request, hidden secrets) (Answer, error) {
	answer, err := e.client.Send(ctx, request)
	if _, unsent := errors.AsType[*httpclient.NotSentError](err); unsent {
		return Answer{}, err
	}
	// From here on the service may have the request, and only a rule can say that it was not executed.
	if err != nil {
		return Answer{Outcome: transfer.OutcomeUnknown, Cause: err.Error()}, nil //nolint:nilerr // no answer is an outcome
	}
	d := &document{Answer: answer}
	found, cause := e.judge(d)
	if cause == "" {
		cause = "status " + strconv.Itoa(answer.Status)
	}
	return Answer{
		Outcome:    found.outcome,
		NewKey:     found.newKey,
		Result:     result(e.kept, d, found.outcome, hidden),
		Status:     answer.Status,
		Body:       hidden.excerpt(answer.Body),
		RetryAfter: answer.RetryAfter,
		Cause:      cause,
	}, nil
}

func notSent(reason string) Answer {
	return Answer{Outcome: transfer.OutcomeNotExecuted, Cause: "not sent: " + reason}
}
