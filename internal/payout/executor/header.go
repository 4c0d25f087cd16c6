package executor

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/binlane/binlane/internal/payout/template"
	"github.com/binlane/binlane/internal/platform/httpclient"
)

// quotedKey asks for the key as the IETF's draft writes it.
const quotedKey = `"{key}"`

type headerTemplate struct {
	name  string
	value template.Template
}

type headerTemplates []headerTemplate

func parseHeaders(headers map[string]string, format Format, scope template.Scope) (headerTemplates, error) {
	var parsed headerTemplates
	for _, written := range slices.Sorted(maps.Keys(headers)) {
		name, text := http.CanonicalHeaderKey(written), headers[written]
		if parsed.has(name) {
			return nil, mistake("the header is set twice, since case does not matter in its name; keep one", "headers", written)
		}
		if err := checkHeader(name, text, format); err != nil {
			return nil, mistake(err.Error(), "headers", written)
		}
		value, err := parseTemplate(text, scope, "headers", written)
		if err != nil {
			return nil, discreet(err)
		}
		parsed = append(parsed, headerTemplate{name, value})
	}
	return parsed, nil
}

func (h headerTemplates) has(name string) bool {
	return slices.ContainsFunc(h, func(t headerTemplate) bool { return t.name == name })
}

// checkHeader adds what is particular to a call to the policy for all headers.
func checkHeader(name, text string, format Format) error {
	switch {
	case name == httpclient.KeyHeader && (text == "{key}" || text == quotedKey):
		return nil
	case name == httpclient.KeyHeader:
		return errors.New(`binlane sets this header, and safe repeats depend on it; remove it, or write '"{key}"' to send the key in quotes`)
	case name == "Content-Type":
		return cmp.Or(format.checkContentType(text), httpclient.CheckHeader(name, text))
	}
	return httpclient.CheckHeader(name, text)
}

func quotesKey(headers map[string]string) bool {
	for name, text := range headers {
		if http.CanonicalHeaderKey(name) == httpclient.KeyHeader {
			return text == quotedKey
		}
	}
	return false
}

// keyHeader returns the header's value. In quotes it is a string of RFC 9651, which has only printable ASCII.
func keyHeader(key string, quoted bool) (string, error) {
	switch {
	case key == "" || httpclient.HasControl(key):
		return "", fmt.Errorf("cannot build the %s header: {key} is empty or holds a control character", httpclient.KeyHeader)
	case !quoted:
		return key, nil
	case strings.ContainsFunc(key, func(r rune) bool { return r < ' ' || r > '~' }):
		return "", fmt.Errorf("cannot build the %s header: in quotes, {key} may hold only printable ASCII", httpclient.KeyHeader)
	}
	return strconv.Quote(key), nil
}

func escapeHeader(text string) (string, error) {
	if httpclient.HasControl(text) {
		return "", errors.New("holds a line break or another control character")
	}
	return text, nil
}

func (h headerTemplates) build(row Values) (http.Header, error) {
	header := http.Header{}
	for _, t := range h {
		text, err := t.value.Expand(row, escapeHeader)
		if err != nil {
			return nil, fmt.Errorf("cannot build the %s header: %w", t.name, err)
		}
		header[t.name] = []string{text}
	}
	return header, nil
}
