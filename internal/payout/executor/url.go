package executor

import (
	"crypto/tls"
	"errors"
	"net/url"
	"regexp"
	"strings"
	"unicode"

	"github.com/binlane/binlane/internal/payout/template"
	"github.com/binlane/binlane/internal/platform/httpclient"
)

var (
	// urlPattern captures a URL's scheme, authority, path and query.
	urlPattern = regexp.MustCompile(`^((?i)https?)://([^/?]*)([^?]*)(?:\?(.*))?$`)
	// notURLText matches what may not stand unescaped in a path or a query.
	notURLText = regexp.MustCompile(`[^A-Za-z0-9._~!$&'()*+,;=:@/?%\[\]-]+`)
)

type urlTemplate struct {
	origin      *url.URL
	path, query template.Template
}

func parseURL(text string, scope template.Scope) (urlTemplate, error) {
	fail := func(problem string) (urlTemplate, error) { return urlTemplate{}, mistake(problem, "url") }
	if strings.ContainsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }) {
		return fail("the URL holds a space or a line break; remove it, or write %20 for a space")
	}
	parts := urlPattern.FindStringSubmatch(text)
	switch {
	case parts == nil:
		return fail("the URL has no usable scheme; start it with http:// or https://")
	case strings.Contains(parts[2], "{"):
		return fail("a placeholder may not stand in the host; move it to the path or the query")
	case strings.Contains(parts[2], "@"):
		return fail("a user and password in the URL are not sent; put them in an Authorization header")
	case strings.Contains(text, "#"):
		return fail(`what follows "#" in a URL is never sent; remove it, or write %23`)
	}
	origin, err := url.Parse(parts[1] + "://" + parts[2])
	if err != nil || httpclient.Address(origin) == "" {
		return fail("the host or its port is not valid; write it as in http://payments.internal:8080/execute")
	}
	u := urlTemplate{origin: origin}
	if u.path, err = parseURLPart(parts[3], scope); err != nil {
		return urlTemplate{}, err
	}
	if u.query, err = parseURLPart(parts[4], scope); err != nil {
		return urlTemplate{}, discreet(err)
	}
	return u, nil
}

// admit refuses a URL that would leave the settings unused.
func (u urlTemplate) admit(config *tls.Config) error {
	if config != nil && u.origin.Scheme != "https" {
		return mistake("executor.tls is set, but this URL would be called without TLS; start it with https://, or remove executor.tls", "url")
	}
	return nil
}

func (u urlTemplate) sameOrigin(other urlTemplate) bool {
	return u.origin.Scheme == other.origin.Scheme && httpclient.Address(u.origin) == httpclient.Address(other.origin)
}

func parseURLPart(text string, scope template.Scope) (template.Template, error) {
	t, err := parseTemplate(text, scope, "url")
	if err != nil {
		return template.Template{}, err
	}
	for i, literal := range t.Literals {
		if _, err := url.PathUnescape(literal); err != nil {
			return template.Template{}, mistake(`a "%" is not followed by two hex digits; write %25 for a literal one`, "url")
		}
		// Given one unescaped character, net/url encodes the whole path afresh, and a value's %2F
		// becomes a real slash.
		t.Literals[i] = notURLText.ReplaceAllStringFunc(literal, url.PathEscape)
	}
	return t, nil
}

func (u urlTemplate) build(row Values) (*url.URL, error) {
	rawPath, err := u.path.Expand(row, escapePath)
	if err != nil {
		return nil, err
	}
	query, err := u.query.Expand(row, escapeQuery)
	if err != nil {
		return nil, err
	}
	path, err := url.PathUnescape(rawPath)
	if err != nil {
		return nil, errors.New("its path is not validly escaped")
	}
	return &url.URL{Scheme: u.origin.Scheme, Host: u.origin.Host, Path: path, RawPath: rawPath, RawQuery: query}, nil
}

func escapePath(text string) (string, error) {
	if text == "" {
		return "", errors.New("is empty, which would change the path")
	}
	// Some proxies decode %2F before they resolve dots, so escaping does not make "../x" safe.
	for step := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '/' || r == '\\' }) {
		if step == "." || step == ".." {
			return "", errors.New("holds a dot segment, which would change the path")
		}
	}
	return url.PathEscape(text), nil
}

// escapeQuery writes a space as %20, which unlike "+" means the same to every server.
func escapeQuery(text string) (string, error) {
	return strings.ReplaceAll(url.QueryEscape(text), "+", "%20"), nil
}
