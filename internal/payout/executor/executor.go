// Package executor makes the HTTP call that executes a transfer, and says what the call came to.
//
// Its invariants:
//
//   - One Call writes at most one request. Nothing here or beneath retries or follows a redirect.
//   - Without a matching rule, a call is not_executed only if the request was never handed to a
//     connection, if a proxy says that it did not pass it on, or if an OAuth2 token got a 401. Every other failure is unknown.
//   - A status that a proxy may give after the service has the request gets no meaning by itself.
//   - A token and a signature go only to the call's scheme, host and port.
//   - A lookup carries no body and no Idempotency-Key. Without a matching rule it is always unknown.
//   - An answer that cannot be read never gets a meaning that reading it could have changed.
//   - Templates are parsed in New, and when a file changes. Text from a row is escaped, and never parsed as a template.
//   - Errors and causes hold no row value, header value, URL path or query, or text of an answer.
//     What is kept of an answer has the secrets of the headers, the URL and the body masked.
//   - A body that is given out to be stored holds the names of variables, and never their values.
//     It also has its format and the form of its key, so that a repeat is the same under any configuration.
package executor

import (
	"crypto/tls"
	"fmt"
	"slices"
	"strings"

	"github.com/binlane/binlane/internal/payout/template"
	"github.com/binlane/binlane/internal/platform/secretfile"
)

// Config describes the call.
type Config struct {
	// URL is a template. Placeholders may stand in its path and query.
	URL string
	// Method is POST if empty.
	Method string
	// Headers maps names to templates.
	Headers map[string]string
	// Format is JSON if empty.
	Format Format
	// Body is the template of the body, or nil for JSON's default body. A form's is an Object, and XML's a String.
	Body Node
	// Outcomes give answers their meaning. The first rule that matches wins.
	Outcomes []Rule
	// Lookup is nil if the service cannot be asked about a call.
	Lookup *Lookup
	// OAuth2 and Sign may be nil. They count for a lookup too, if it has the call's scheme, host and port.
	OAuth2 *OAuth2
	Sign   *Sign
	// Proxy is the URL of an HTTP proxy for all requests, or "".
	Proxy string
	// Files has the text of each file that this Config was made from, by its path. When one has changed, Reread
	// gives the Config for the new texts. Fields, Keep and Connections stay as they were.
	Files  map[string]string
	Reread func(files map[string]string) (Config, error)
	// Fields are the names that {fields.NAME} may use.
	Fields []string
	// Keep lists the paths whose texts Answer.Result is to have, with "" for the whole text. The lookup's own need not be listed.
	Keep []string
	// Secrets are more texts to mask in answers, as a header's value is.
	Secrets []Secret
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
	// service is the first. It answers what no file can change.
	*service
	config   Config
	files    *secretfile.Watch
	rotation rotation
}

// New checks config and prepares its templates, without connecting. An error is a *ConfigError.
func New(config Config) (*Executor, error) {
	s, err := newService(config)
	if err != nil {
		return nil, err
	}
	return &Executor{service: s, config: config, files: secretfile.NewWatch(config.Files), rotation: rotation{texts: config.Files, service: s}}, nil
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
	if _, err := e.callRequest(row, e.envelope); err != nil {
		return nil, err
	}
	body, err := e.body(e.envelope.append(make([]byte, 0, len(row.Fields)+bodyAllowance)), row)
	if err != nil {
		return nil, fmt.Errorf("cannot build the body: %w", err)
	}
	if len(body) > template.Limit {
		return nil, fmt.Errorf("its body would be over %d MB", template.Limit>>20)
	}
	return body, nil
}
