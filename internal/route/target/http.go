package target

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/binlane/binlane/internal/payout/executor"
)

// drainedBytes is how much of an answer is read, so that its connection can be used again.
const drainedBytes = 64 << 10

// HTTP describes a service that takes one record in each request.
type HTTP struct {
	URL, Method string
	Headers     map[string]string
	// TLS is nil for the system's authorities.
	TLS         *tls.Config
	Timeout     time.Duration
	MaxInFlight int
}

// aboutTheRecord are the statuses that give no reason to spare the service.
var aboutTheRecord = []int{http.StatusBadRequest, http.StatusConflict, http.StatusPreconditionFailed, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity}

type service struct {
	HTTP
	keyPrefix string
	// transport follows no redirect, and its errors hold no URL.
	transport *http.Transport
}

func newService(config HTTP, keyPrefix string) *service {
	return &service{config, keyPrefix, &http.Transport{
		Proxy: http.ProxyFromEnvironment, TLSClientConfig: config.TLS, MaxIdleConnsPerHost: config.MaxInFlight, IdleConnTimeout: 30 * time.Second,
	}}
}

func (s *service) manner() manner { return manner{calls: s.MaxInFlight, records: 1, byKey: true} }

func (s *service) deliver(ctx context.Context, records []*record) {
	for _, r := range records {
		r.err = s.call(ctx, r.value)
	}
}

func (s *service) call(ctx context.Context, body []byte) error {
	ctx, cancel := context.WithTimeout(ctx, s.Timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, s.Method, s.URL, bytes.NewReader(body))
	if err != nil {
		return errors.Unwrap(err)
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "binlane")
	for name, value := range s.Headers {
		request.Header.Set(name, value)
	}
	// The body holds the version. A service may refuse a key that comes again with other bytes.
	request.Header.Set("Idempotency-Key", fmt.Sprintf("%s%.16x", s.keyPrefix, sha256.Sum256(body)))
	response, err := s.transport.RoundTrip(request)
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("the service gave no answer within %s: look at it, or raise the target's timeout", s.Timeout)
	} else if err != nil {
		why, _, _ := strings.Cut(err.Error(), ` "`) // a malformed answer is quoted, and may echo the record
		return fmt.Errorf("the service cannot be called: start it, or correct the target's url and tls (%s)", why)
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, drainedBytes) // the status is all that counts
	if response.StatusCode/100 == 2 {
		return nil
	}
	if err = fmt.Errorf("the service answers with status %d", response.StatusCode); slices.Contains(aboutTheRecord, response.StatusCode) {
		return refusal{err}
	}
	return tooSoon{err, executor.RetryAfter(response.Header, time.Now())}
}

// prune does nothing: which rows a service has is not known.
func (s *service) prune(context.Context, string, []record) error { return nil }

func (s *service) close() { s.transport.CloseIdleConnections() }
