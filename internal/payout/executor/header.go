package executor

import (
	"errors"
	"fmt"
	"maps"
	"mime"
	"net/http"
	"slices"
	"strings"

	"github.com/binlane/binlane/internal/payout/template"
	"github.com/binlane/binlane/internal/platform/httpclient"
)

type headerTemplate struct {
	name  string
	value template.Template
}

type headerTemplates []headerTemplate

func parseHeaders(headers map[string]string, scope template.Scope) (headerTemplates, error) {
	var parsed headerTemplates
	for _, written := range slices.Sorted(maps.Keys(headers)) {
		name, text := http.CanonicalHeaderKey(written), headers[written]
		if slices.ContainsFunc(parsed, func(h headerTemplate) bool { return h.name == name }) {
			return nil, mistake("the header is set twice, since case does not matter in its name; keep one", "headers", written)
		}
		if err := checkHeader(name, text); err != nil {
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

// checkHeader adds what is particular to a call to the policy for all headers.
func checkHeader(name, text string) error {
	switch {
	case name == httpclient.KeyHeader && text == "{key}":
		return nil // which it is anyway
	case name == "Content-Type" && !isJSONType(text):
		return errors.New("the body is always JSON in UTF-8; remove this header, or use application/json or a type that ends in +json")
	}
	return httpclient.CheckHeader(name, text)
}

func isJSONType(text string) bool {
	media, parameters, err := mime.ParseMediaType(text)
	charset := parameters["charset"]
	return err == nil && !strings.Contains(text, "{") &&
		(media == "application/json" || strings.HasSuffix(media, "+json")) &&
		(charset == "" || strings.EqualFold(charset, "utf-8"))
}

func escapeHeader(text string) (string, error) {
	if httpclient.HasControl(text) {
		return "", errors.New("holds a line break or another control character")
	}
	return text, nil
}

func (h headerTemplates) build(row Values) (http.Header, error) {
	if row.Key == "" || httpclient.HasControl(row.Key) {
		return nil, fmt.Errorf("cannot build the %s header: {key} is empty or holds a control character", httpclient.KeyHeader)
	}
	header := http.Header{
		"Content-Type":       {"application/json"},
		httpclient.KeyHeader: {row.Key},
	}
	for _, t := range h {
		text, err := t.value.Expand(row, escapeHeader)
		if err != nil {
			return nil, fmt.Errorf("cannot build the %s header: %w", t.name, err)
		}
		header[t.name] = []string{text}
	}
	return header, nil
}
