package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"

	"github.com/binlane/binlane/internal/payout/template"
	"github.com/binlane/binlane/internal/platform/httpclient"
	"github.com/binlane/binlane/transfer"
)

// Lookup describes the GET that asks what became of a call.
type Lookup struct {
	// URL is a template. It or Headers must use {key}, {id} or {answer.PATH}.
	URL string
	// Headers maps names to templates. If it is nil, a lookup with the call's scheme, host and
	// port takes the call's headers, and any other has none: a token goes to no other host unasked.
	Headers map[string]string
	// Outcomes give answers their meaning. The first rule that matches wins.
	Outcomes []Rule
}

type lookup struct {
	endpoint
	namesKey bool
}

// parseLookup gives a mistake's path from the lookup's own section.
func (s *service) parseLookup(config Config) (l *lookup, err error) {
	l = &lookup{endpoint: endpoint{method: http.MethodGet, rulesKey: "executor.lookup.outcomes"}}
	scope := requestScope(config.Fields).With(template.Answer)
	if l.url, err = parseURL(config.Lookup.URL, scope); err != nil {
		return nil, err
	}
	if err = l.url.admit(config.TLS); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(config.Lookup.Headers)) {
		if onlyForCalls(http.CanonicalHeaderKey(name)) {
			return nil, mistake("a lookup never carries this header, lest the service take it for a call; "+
				"remove it ({key} works in the URL and in any other header)", "headers", name)
		}
	}
	if l.headers, err = parseHeaders(config.Lookup.Headers, s.envelope.format, scope); err != nil {
		return nil, err
	}
	if l.rules, err = parseRules(config.Lookup.Outcomes); err != nil {
		return nil, err
	}
	if err = requirePaid(l.rules, transfer.OutcomeSucceeded); err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(l.rules, func(r rule) bool { return r.newKey }); i >= 0 {
		return nil, mistake("only the answer to a call can ask for a new key; remove new_key", "outcomes", strconv.Itoa(i), "new_key")
	}
	// The call's headers come later, and so do not count: a {key} in one may be only for tracing.
	l.namesKey = l.uses(template.Key) || l.uses(template.Answer)
	if !l.namesKey && !l.uses(template.ID) {
		return nil, mistake("the lookup does not say which call it asks about; put {key}, {id} or {answer.PATH} in its URL, or in lookup.headers", "url")
	}
	sameOrigin := l.url.sameOrigin(s.url)
	if sameOrigin && s.method == http.MethodGet && l.url.path.Equal(s.url.path) && l.url.query.Equal(s.url.query) {
		return nil, mistake("this is the request that executes a transfer, so a lookup would pay again; name a URL that only reports", "url")
	}
	if sameOrigin && config.Lookup.Headers == nil {
		l.headers = slices.DeleteFunc(slices.Clone(s.headers), func(h headerTemplate) bool { return onlyForCalls(h.name) })
	}
	l.client = s.newClient(config, l.url, "the executor", "executor.lookup.url")
	if sameOrigin {
		l.signer = s.signer
	}
	if sameOrigin && s.tokens != nil && !l.headers.has("Authorization") {
		l.tokens = s.tokens
		err = l.admitToken()
	}
	return l, cmp.Or(err, l.signer.admit(&l.endpoint), l.admitProxy())
}

// onlyForCalls names what a lookup must not carry. A service that honours the key could replay or record it.
func onlyForCalls(header string) bool {
	return header == httpclient.KeyHeader || header == "Content-Type"
}

func (l *lookup) answerPaths() []string {
	if l == nil {
		return nil
	}
	return template.AnswerPaths(l.templates()...)
}

// LookupPaths returns the paths that a lookup uses of the answer that accepted the call.
func (e *Executor) LookupPaths() []string { return e.lookup.answerPaths() }

// LookupNeedsAnswer reports whether a lookup uses the answer that accepted the call, and so is not sent without it.
func (e *Executor) LookupNeedsAnswer() bool { return len(e.lookup.answerPaths()) > 0 }

// LookupNamesKey reports whether a lookup asks about one attempt, by {key} or {answer.PATH} in its URL or its own
// headers. If not, its answer may be about any attempt of the transfer.
func (e *Executor) LookupNamesKey() bool { return e.lookup != nil && e.lookup.namesKey }

// LookUp sends one GET, or none, and waits for its answer until ctx ends. Only a rule gives it an
// outcome: a lookup that fails says nothing about the call, and is unknown.
func (e *Executor) LookUp(ctx context.Context, v Values) Answer {
	var answer Answer
	s, err := e.current(ctx)
	if err == nil {
		answer, err = s.lookup.ask(ctx, v)
	}
	if err != nil {
		return Answer{Outcome: transfer.OutcomeUnknown, Cause: "the lookup was not sent: " + err.Error()}
	}
	return answer
}

func (l *lookup) ask(ctx context.Context, v Values) (Answer, error) {
	if l == nil {
		return Answer{}, errors.New("executor.lookup is not set")
	}
	row, err := v.Compact()
	if err != nil {
		return Answer{}, err
	}
	for _, t := range l.templates() {
		for _, p := range t.Placeholders {
			// "?job=" might well list all jobs.
			if text, err := row.Text(p); p.Kind == template.Answer && err == nil && text == "" {
				return Answer{}, fmt.Errorf("%s is empty", p)
			}
		}
	}
	bearer, hidden, err := l.credentials(ctx)
	if err != nil {
		return Answer{}, err
	}
	request, err := l.request(row)
	if err != nil {
		return Answer{}, err
	}
	request.Header.Set("Cache-Control", "no-cache") // a stored "not found" would pay twice
	return l.send(ctx, request, bearer, hidden)
}
