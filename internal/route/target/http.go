package target

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/binlane/binlane/internal/platform/httpclient"
)

// idleLimit may be long, since a request that crosses the server's close is only sent again.
const idleLimit = 30 * time.Second

// HTTP describes a service that takes one record in each request.
type HTTP struct {
	Endpoint
	Method      string
	Headers     http.Header
	MaxInFlight int
}

// credential matches the names of a query's parameters that say who calls, and not what is called.
var credential = regexp.MustCompile(`(?i)token|secret|pass|pwd|auth|credential|signature|(api|access|subscription).?key|^(key|sig|code|jwt)$`)

func (h *HTTP) identify() identities {
	return h.identities(func(u *url.URL) []string {
		query := u.Query()
		maps.DeleteFunc(query, func(name string, _ []string) bool { return credential.MatchString(name) })
		return []string{"http", strings.ToLower(h.Headers.Get("Host")), strings.TrimSuffix(u.Path, "/"), query.Encode()}
	})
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
	*HTTP
	receiver
	client *httpclient.Client
}

func (h *HTTP) open(t *Target) (destination, error) {
	return &service{h, t.receiver(h.identify()), h.Client()}, nil
}

func (s *service) manner() manner { return manner{calls: s.MaxInFlight, records: 1, byKey: true} }

func (s *service) deliver(ctx context.Context, records []*record) {
	for _, r := range records {
		r.err = s.call(ctx, r)
	}
}

// header gives an outbox's message its id, key and type, percent-encoded since they may hold any byte.
func (s *service) header(r *record) http.Header {
	id := s.messageID(r)
	header := http.Header{"Content-Type": {s.contentType(r)}, httpclient.KeyHeader: {id}}
	if !s.outbox {
		return header
	}
	header.Set(httpclient.KeyHeader, s.prefix+url.PathEscape(id))
	for name, value := range map[string]string{"Message-Id": id, "Message-Key": string(r.key), "Message-Type": string(r.header("type"))} {
		if value != "" {
			header.Set(name, url.PathEscape(value))
		}
	}
	return header
}

func (s *service) call(ctx context.Context, r *record) error {
	ctx, cancel := context.WithTimeout(ctx, s.Timeout)
	defer cancel()
	header, body := s.header(r), r.value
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

func (s *service) close() { s.client.Close() }
