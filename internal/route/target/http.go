package target

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/binlane/binlane/internal/platform/httpclient"
)

// idleLimit may be long, since a request that crosses the server's close is only sent again.
const idleLimit = 30 * time.Second

// HTTP describes a service that takes one record in each request.
type HTTP struct {
	URL     *url.URL
	Method  string
	Headers http.Header
	// TLS is nil for the system's authorities.
	TLS         *tls.Config
	Timeout     time.Duration
	MaxInFlight int
}

// Client returns a new client for the service.
func (h HTTP) Client() *httpclient.Client {
	return httpclient.New(httpclient.Config{
		Origin: h.URL, TLS: h.TLS, Proxy: httpclient.EnvironmentProxy(h.URL), Connections: h.MaxInFlight, IdleLimit: idleLimit,
		Name: "the service", URLKey: "http.url", TLSKey: "http.tls",
	})
}

// aboutTheRecord are the statuses that give no reason to spare the service.
var aboutTheRecord = []int{http.StatusBadRequest, http.StatusConflict, http.StatusPreconditionFailed, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity}

type service struct {
	HTTP
	keyPrefix string
	client    *httpclient.Client
}

func newService(config HTTP, keyPrefix string) *service {
	return &service{config, keyPrefix, config.Client()}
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
	header := http.Header{
		"Content-Type": {"application/json"},
		// The body holds the version. A service may refuse a key that comes again with other bytes.
		httpclient.KeyHeader: {fmt.Sprintf("%s%.16x", s.keyPrefix, sha256.Sum256(body))},
	}
	maps.Copy(header, s.Headers)
	answer, err := s.client.Send(ctx, httpclient.Request{
		Method: s.Method, URL: s.URL, Header: header, Body: bytes.NewReader(body), Length: int64(len(body)),
	})
	switch {
	case err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded):
		return fmt.Errorf("the service gave no answer within %s: look at it, or raise the target's timeout", s.Timeout)
	case err != nil:
		return fmt.Errorf("the service cannot be called: start it, or correct the target's url and tls (%s)", err.Error())
	case answer.Status/100 == 2:
		return nil
	}
	err = fmt.Errorf("the service answers with status %d", answer.Status)
	if slices.Contains(aboutTheRecord, answer.Status) {
		return refusal{err}
	}
	return tooSoon{err, answer.RetryAfter}
}

// prune does nothing: which rows a service has is not known.
func (s *service) prune(context.Context, string, []record) error { return nil }

func (s *service) close() { s.client.Close() }
