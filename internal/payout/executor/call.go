package executor

import (
	"bytes"
	"context"
	"errors"
	"net/http"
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
	// Result is a Values.Answer with those of Config.Keep that the answer has, or nil. A text that is over 2 KB, is garbled
	// or holds a credential is null. If the outcome is accepted, it also has what the lookup needs.
	Result []byte
	// NewKey means that the call was not executed, and that the service would give the same answer to the same key.
	NewKey bool
	// TokenExpired means that a token's ordinary end was why a call was not executed. It says nothing of the service's health.
	TokenExpired bool
	// RetryAfter is the wait that the answer asked for, at most an hour, or 0.
	RetryAfter time.Duration
	// Unreachable means that no call can be sent now, for want of a connection, a token or a file. The outcome is then not_executed.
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
	s, err := e.current(ctx)
	if err != nil {
		return unreachable(err)
	}
	row, err := v.Compact()
	if err != nil {
		return notSent(err)
	}
	wrapping, stored, err := openEnvelope(stored)
	if err != nil {
		return notSent(err)
	}
	body, values, err := e.expandVariables(ctx, stored, dialects[wrapping.format].escape)
	if err != nil {
		return notSent(err)
	}
	bearer, hidden, err := s.credentials(ctx)
	if err != nil {
		return unreachable(err)
	}
	// Calls that waited together would leave together, above the rate or into a window.
	if !v.SendBy.IsZero() && time.Now().After(v.SendBy) {
		return notSent(errors.New("its time passed while it waited for a token or a file"))
	}
	row.Body = body
	request, err := s.callRequest(row, wrapping)
	if err != nil {
		return notSent(err)
	}
	request.Body = bytes.NewReader(body)
	request.Length = int64(len(body))
	// A stored body may have a variable that the configuration has lost since.
	answer, err := s.send(ctx, request, bearer, hidden.with(strings.Join(values, " "), shortestSecret))
	if err != nil {
		return unreachable(err)
	}
	// By HTTP's definition, a request that gets 401 has not been applied. Some calls will cross their token's end.
	if bearer != nil && answer.Status == http.StatusUnauthorized && answer.Outcome == transfer.OutcomeUnknown {
		answer.Outcome, answer.Cause = transfer.OutcomeNotExecuted, "status 401, so the service did not take the token"
	}
	return answer
}

// credentials returns the token to send, if there is one, and the secrets to mask.
func (e *endpoint) credentials(ctx context.Context) (*token, secrets, error) {
	if e.tokens == nil {
		return nil, e.secrets, nil
	}
	bearer, err := e.tokens.get(ctx)
	if err != nil {
		return nil, nil, err
	}
	return bearer, bearer.secrets, nil
}

// send fails only if the service has been given none of the request.
func (e *endpoint) send(ctx context.Context, request httpclient.Request, bearer *token, hidden secrets) (Answer, error) {
	if bearer != nil {
		request.Header.Set("Authorization", "Bearer "+bearer.text)
	}
	answer, err := e.client.Send(ctx, request)
	if _, unsent := errors.AsType[*httpclient.NotSentError](err); unsent {
		return Answer{}, err
	}
	// From here on the service may have the request, and only a rule can say that it was not executed.
	if err != nil {
		return Answer{Outcome: transfer.OutcomeUnknown, Cause: err.Error()}, nil //nolint:nilerr // no answer is an outcome
	}
	if answer.Unforwarded != nil {
		return Answer{}, answer.Unforwarded
	}
	d := &document{Answer: answer}
	found, cause := e.judge(d)
	if cause == "" {
		cause = "status " + strconv.Itoa(answer.Status)
	}
	return Answer{
		Outcome:      found.outcome,
		Status:       answer.Status,
		Body:         hidden.excerpt(answer.Body),
		Result:       result(e.kept, d, found.outcome, hidden, e.identifiers, bearer),
		NewKey:       found.newKey,
		TokenExpired: bearer != nil && e.tokens.hear(bearer, answer.Status),
		RetryAfter:   answer.RetryAfter,
		Cause:        cause,
	}, nil
}

func notSent(reason error) Answer {
	return Answer{Outcome: transfer.OutcomeNotExecuted, Cause: "not sent: " + reason.Error()}
}

func unreachable(reason error) Answer {
	answer := notSent(reason)
	answer.Unreachable, answer.Insecure = true, errors.Is(reason, connect.ErrSecurity)
	return answer
}
