package httpclient

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strconv"
	"time"
)

const (
	// bodyLimit is the largest body of an answer that is read, in bytes.
	bodyLimit = 1 << 20
	// retryAfterLimit keeps a mistaken header from stopping the requests for days.
	retryAfterLimit = time.Hour
)

// Answer is what a service said to a request.
type Answer struct {
	Status      int
	ContentType string
	Body        []byte
	Author      Author
	// Unforwarded is why a proxy says that the service has none of the request, or nil.
	Unforwarded error
	// Flaw is why Body is not all of the body, or "".
	Flaw string
	// RetryAfter is the wait that the answer asks for, at most an hour, or 0.
	RetryAfter time.Duration
}

func readAnswer(ctx context.Context, response *http.Response) Answer {
	answer := Answer{Status: response.StatusCode, ContentType: response.Header.Get("Content-Type"), RetryAfter: retryAfter(response.Header, time.Now())}
	if response.StatusCode == http.StatusSwitchingProtocols {
		// This body is the bare connection, and reading it would ignore ctx.
		answer.Flaw = "the service switched protocols"
		return answer
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, bodyLimit+1))
	answer.Body = body
	switch {
	case err != nil:
		answer.Flaw = "the answer was cut short: " + describeFailure(ctx, err)
	case len(body) > bodyLimit:
		answer.Flaw = "the answer is larger than 1 MB"
	}
	return answer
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

// retryAfter returns how long an answer asks its caller to wait, or 0.
func retryAfter(header http.Header, now time.Time) time.Duration {
	text := header.Get("Retry-After")
	if text == "" {
		return 0
	}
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
