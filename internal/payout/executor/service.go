package executor

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/binlane/binlane/internal/payout/template"
	"github.com/binlane/binlane/internal/platform/httpclient"
	"github.com/binlane/binlane/transfer"
)

// idleLimit is how long a connection may rest and still be used. A call that crosses the server's
// close is in doubt, so this stays well under the shortest common keep-alive time (Gunicorn's 2 s).
const idleLimit = 500 * time.Millisecond

// A service is one Config, parsed. Its own endpoint is the call's.
type service struct {
	endpoint
	envelope envelope
	body     bodyTemplate
	lookup   *lookup
	proxy    *url.URL
	// inherited are those of its secrets that only earlier services had, oldest first.
	inherited secrets
}

// An endpoint is one kind of request, and what its answers mean.
type endpoint struct {
	method  string
	url     urlTemplate
	headers headerTemplates
	rules   []rule
	// rulesKey is where the rules stand in the configuration file.
	rulesKey string
	kept     []keptPath
	client   *httpclient.Client
	// secrets are masked in answers. The identifiers among them may stand in a Result.
	secrets, identifiers secrets
	// signer and tokens may be nil.
	signer *signer
	tokens *tokenCache
}

func newService(config Config) (*service, error) {
	s := &service{}
	var err error
	if s.proxy, err = parseProxy(config.Proxy); err != nil {
		return nil, err
	}
	if err = s.parseCall(config); err != nil {
		return nil, err
	}
	if err = s.parseCredentials(config); err != nil {
		return nil, err
	}
	endpoints := []*endpoint{&s.endpoint}
	if config.Lookup != nil {
		if s.lookup, err = s.parseLookup(config); err != nil {
			if wrong, ok := errors.AsType[*ConfigError](err); ok {
				wrong.Path = slices.Insert(wrong.Path, 0, "lookup")
			}
			return nil, err
		}
		endpoints = append(endpoints, &s.lookup.endpoint)
	}
	kept, err := parseKept(config.Keep, s.lookup.answerPaths())
	if err != nil {
		return nil, err
	}
	for _, e := range endpoints {
		e.kept = kept
	}
	s.mask(secretsOf(config, s.proxy, endpoints)) // a lookup may tell of a call's headers and body
	return s, nil
}

func (s *service) parseCall(config Config) (err error) {
	s.method, s.rulesKey = cmp.Or(config.Method, http.MethodPost), "executor.outcomes"
	if !slices.Contains([]string{http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete, http.MethodGet}, s.method) {
		return mistake("this method is not supported; use POST, PUT, PATCH, DELETE or GET", "method")
	}
	s.envelope = envelope{format: cmp.Or(config.Format, JSON), quotedKey: quotesKey(config.Headers)}
	dialect, known := dialects[s.envelope.format]
	if !known {
		return mistake("this format is not supported; use json, form or xml", "format")
	}
	if s.url, err = parseURL(config.URL, requestScope(config.Fields)); err != nil {
		return err
	}
	if err = s.url.admit(config.TLS); err != nil {
		return err
	}
	if s.headers, err = parseHeaders(config.Headers, s.envelope.format, requestScope(config.Fields)); err != nil {
		return err
	}
	if s.body, err = dialect.parse(config.Body, rowScope(config.Fields)); err != nil {
		return err
	}
	if s.rules, err = parseRules(config.Outcomes); err != nil {
		return err
	}
	s.client = s.newClient(config, s.url, "the executor", "executor.url")
	return cmp.Or(requirePaid(s.rules, transfer.OutcomeSucceeded, transfer.OutcomeAccepted), s.admitProxy())
}

func (s *service) parseCredentials(config Config) (err error) {
	if s.signer, err = parseSign(config.Sign, requestScope(config.Fields)); err != nil {
		return err
	}
	if err = s.signer.admit(&s.endpoint); err != nil || config.OAuth2 == nil {
		return err
	}
	const taken = "executor.oauth2 sets the Authorization header; "
	if s.headers.has("Authorization") {
		return mistake(taken+"remove it here", "headers", "Authorization")
	}
	if s.signer != nil && s.signer.header == "Authorization" {
		return mistake(taken+"name another", "sign", "header")
	}
	s.tokens = &tokenCache{}
	if s.tokens.grant, err = s.parseGrant(config); err != nil {
		return err
	}
	return s.admitToken(transfer.OutcomeNotExecuted)
}

// newClient needs the call's URL and the proxy.
func (s *service) newClient(config Config, u urlTemplate, name, urlKey string) *httpclient.Client {
	secured := config.TLS
	if secured != nil && !strings.EqualFold(u.origin.Hostname(), s.url.origin.Hostname()) {
		secured = secured.Clone()
		secured.ServerName = "" // which is the call's host's
	}
	return httpclient.New(httpclient.Config{
		Origin: u.origin, TLS: secured, Proxy: s.proxy, Connections: config.Connections, IdleLimit: idleLimit,
		Name: name, URLKey: urlKey, TLSKey: "executor.tls",
	})
}

func (s *service) close() {
	s.client.Close()
	if s.lookup != nil {
		s.lookup.client.Close()
	}
	if s.tokens != nil {
		s.tokens.grant.Close()
	}
}

// callRequest builds all of a call but its body and its token.
func (s *service) callRequest(row Values, wrapping envelope) (httpclient.Request, error) {
	key, err := keyHeader(row.Key, wrapping.quotedKey)
	if err != nil {
		return httpclient.Request{}, err
	}
	request, err := s.request(row)
	if err != nil {
		return httpclient.Request{}, err
	}
	request.Header[httpclient.KeyHeader] = []string{key}
	if request.Header["Content-Type"] == nil || wrapping.format != s.envelope.format {
		request.Header["Content-Type"] = []string{dialects[wrapping.format].contentType}
	}
	return request, nil
}

// request builds what a call and a lookup have in common. It reads the clock once, for the URL, the headers and the signature.
func (e *endpoint) request(row Values) (httpclient.Request, error) {
	row.Timestamp = time.Now().Unix()
	target, err := e.url.build(row)
	if err != nil {
		return httpclient.Request{}, fmt.Errorf("cannot build the URL: %w", err)
	}
	header, err := e.headers.build(row)
	if err != nil {
		return httpclient.Request{}, err
	}
	request := httpclient.Request{Method: e.method, URL: target, Header: header}
	if e.signer == nil {
		return request, nil
	}
	if err := e.signer.sign(request, row); err != nil {
		return httpclient.Request{}, fmt.Errorf("cannot build the signature: %w", err)
	}
	return request, nil
}

func (e *endpoint) templates() []template.Template {
	all := []template.Template{e.url.path, e.url.query}
	for _, h := range e.headers {
		all = append(all, h.value)
	}
	return all
}

func (e *endpoint) uses(kind template.Kind) bool {
	return slices.ContainsFunc(e.templates(), func(t template.Template) bool { return t.Uses(kind) })
}
