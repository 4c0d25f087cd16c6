// Package executor makes the HTTP call that executes a transfer, and says what the call came to.
//
// Its invariants:
//
//   - One Call writes at most one request. Nothing here or beneath retries or follows a redirect.
//   - Without a matching rule, a call is not_executed only if the request was never handed to a
//     connection. Every other failure is unknown.
//   - A lookup carries no body and no Idempotency-Key. Without a matching rule it is always unknown.
//   - An answer that cannot be read never gets a meaning that reading it could have changed.
//   - Templates are parsed once, in New. Text from a row is escaped, and never parsed as a template.
//   - Errors and causes hold no row value, header value, URL path or query, or text of an answer.
//     What is kept of an answer has the secrets of the headers, the URL and the body masked.
//   - A body that is given out to be stored holds the names of variables, and never their values.
package executor

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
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

// Config describes the call.
type Config struct {
	// URL is a template. Placeholders may stand in its path and query.
	URL string
	// Method is POST if empty.
	Method string
	// Headers maps names to templates.
	Headers map[string]string
	// Body is the template of the JSON body, or nil for the default body.
	Body Node
	// Outcomes give answers their meaning. The first rule that matches wins.
	Outcomes []Rule
	// Lookup is nil if the service cannot be asked about a call.
	Lookup *Lookup
	// Fields are the names that {fields.NAME} may use.
	Fields []string
	// Keep lists the paths whose texts Answer.Result is to have, with "" for the whole text. The lookup's own need not be listed.
	Keep []string
	// Secrets are more texts to mask in answers, as a header's value is.
	Secrets []string
	// TLS is for https, and nil for the system's authorities and no client certificate.
	TLS *tls.Config
	// Connections is the number of idle connections to keep. With 0, each call makes its own.
	Connections int
}

// ConfigError is a mistake in a Config.
type ConfigError struct {
	// Path leads to the mistake by the configuration file's keys and by list indexes, as in
	// {"outcomes", "2", "status"}.
	Path []string
	// Placeholder is the placeholder at fault, if there is one and it cannot be part of a header's secret.
	Placeholder string
	// Problem gives the cause and the fix. It quotes nothing from the Config.
	Problem string
}

func (e *ConfigError) Error() string {
	where := strings.Join(e.Path, ".")
	if e.Placeholder != "" {
		return fmt.Sprintf("%s: %q: %s", where, e.Placeholder, e.Problem)
	}
	return where + ": " + e.Problem
}

func mistake(problem string, path ...string) error {
	return &ConfigError{Path: slices.Clone(path), Problem: problem}
}

// Executor calls one service. It is safe for concurrent use.
type Executor struct {
	endpoint
	body   bodyTemplate
	lookup *lookup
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
	secrets  secrets
}

// New checks config and prepares its templates, without connecting. An error is a *ConfigError.
func New(config Config) (*Executor, error) {
	e := &Executor{endpoint: endpoint{method: config.Method, rulesKey: "executor.outcomes"}}
	switch config.Method {
	case "":
		e.method = http.MethodPost
	case http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete, http.MethodGet:
	default:
		return nil, mistake("this method is not supported; use POST, PUT, PATCH, DELETE or GET", "method")
	}
	var err error
	scope := rowScope(config.Fields)
	if e.url, err = parseURL(config.URL, scope); err != nil {
		return nil, err
	}
	if err = e.url.admit(config.TLS); err != nil {
		return nil, err
	}
	if e.headers, err = parseHeaders(config.Headers, scope); err != nil {
		return nil, err
	}
	if e.body, err = parseBody(config.Body, scope); err != nil {
		return nil, err
	}
	if e.rules, err = parseRules(config.Outcomes); err != nil {
		return nil, err
	}
	if err = requirePaid(e.rules, transfer.OutcomeSucceeded, transfer.OutcomeAccepted); err != nil {
		return nil, err
	}
	if config.Lookup != nil {
		if e.lookup, err = e.parseLookup(config); err != nil {
			if wrong, ok := errors.AsType[*ConfigError](err); ok {
				wrong.Path = slices.Insert(wrong.Path, 0, "lookup")
			}
			return nil, err
		}
	}
	if e.kept, err = parseKept(config.Keep, e.lookup.answerPaths()); err != nil {
		return nil, err
	}
	e.client = newClient(e.url, "executor.url", config.TLS, config.Connections)
	e.secrets = secretsOf(config, &e.endpoint)
	if e.lookup != nil {
		e.lookup.kept = e.kept
		// A lookup may tell of a call's headers and body.
		e.lookup.secrets = secretsOf(config, &e.endpoint, &e.lookup.endpoint)
	}
	return e, nil
}

// bodyAllowance is what a body usually has beside its fields. A call keeps the whole buffer for as long as it runs.
const bodyAllowance = 256

// Body returns the body of the call for v, in the form to store: Call puts the values of its variables in.
// Equal values give equal bytes. It also fails if the URL or a header cannot be built from v, so that
// the caller learns this before it claims the transfer.
func (e *Executor) Body(v Values) ([]byte, error) {
	row, err := v.Compact()
	if err != nil {
		return nil, err
	}
	if _, err := e.request(row); err != nil {
		return nil, err
	}
	body, err := e.body(make([]byte, 0, len(row.Fields)+bodyAllowance), row)
	if err != nil {
		return nil, fmt.Errorf("cannot build the body: %w", err)
	}
	if len(body) > template.Limit {
		return nil, fmt.Errorf("its body would be over %d MB", template.Limit>>20)
	}
	return body, nil
}

// request builds all of the request but its body.
func (e *endpoint) request(row Values) (httpclient.Request, error) {
	target, err := e.url.build(row)
	if err != nil {
		return httpclient.Request{}, fmt.Errorf("cannot build the URL: %w", err)
	}
	header, err := e.headers.build(row)
	if err != nil {
		return httpclient.Request{}, err
	}
	return httpclient.Request{Method: e.method, URL: target, Header: header}, nil
}

func newClient(u urlTemplate, urlKey string, config *tls.Config, connections int) *httpclient.Client {
	return httpclient.New(httpclient.Config{
		Origin: u.origin, TLS: config, Connections: connections, IdleLimit: idleLimit,
		Name: "the executor", URLKey: urlKey, TLSKey: "executor.tls",
	})
}

// Greet tries TLS at the call's address and then at any other of the lookup's, and sends no request.
func (e *Executor) Greet(ctx context.Context) []httpclient.Greeting {
	greetings := []httpclient.Greeting{e.client.Greet(ctx)}
	if e.lookup != nil && !e.lookup.url.sameOrigin(e.url) {
		greetings = append(greetings, e.lookup.client.Greet(ctx))
	}
	return greetings
}

// Close closes the idle connections. Calls in flight go on, and close theirs when they end.
func (e *Executor) Close() {
	e.client.Close()
	if e.lookup != nil {
		e.lookup.client.Close()
	}
}
