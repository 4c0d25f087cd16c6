package executor

import (
	"errors"
	"fmt"
	"maps"
	"mime"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

const keyHeader = "Idempotency-Key"

var (
	headerNamePattern = regexp.MustCompile("^[A-Za-z0-9!#$%&'*+.^_`|~-]+$")
	hostPattern       = regexp.MustCompile(`^[A-Za-z0-9._:\[\]-]+$`)
)

type headerTemplate struct {
	name  string
	value template
}

type headerTemplates []headerTemplate

func parseHeaders(headers map[string]string, fields []string) (headerTemplates, error) {
	var parsed headerTemplates
	for _, written := range slices.Sorted(maps.Keys(headers)) {
		name, text := http.CanonicalHeaderKey(written), headers[written]
		if slices.ContainsFunc(parsed, func(h headerTemplate) bool { return h.name == name }) {
			return nil, mistake("the header is set twice, since case does not matter in its name; keep one", "headers", written)
		}
		if problem := headerProblem(name, text); problem != "" {
			return nil, mistake(problem, "headers", written)
		}
		value, err := parseTemplate(text, fields, "headers", written)
		if err != nil {
			return nil, err
		}
		parsed = append(parsed, headerTemplate{name, value})
	}
	return parsed, nil
}

func headerProblem(name, text string) string {
	if !IsHeaderName(name) {
		return `this is not a header name; use letters, digits and "-", then a colon and a space`
	}
	if strings.ContainsFunc(text, isControl) {
		return "the value holds a line break or another control character; remove it (a secret read from a file often ends in one)"
	}
	switch name {
	case keyHeader:
		if text != "{key}" {
			return "binlane sets this header, and safe repeats depend on it; remove it ({key} works in any other header)"
		}
	case "Content-Type":
		if !isJSONType(text) {
			return "the body is always JSON in UTF-8; remove this header, or use application/json or a type that ends in +json"
		}
	case "Host":
		if !hostPattern.MatchString(text) {
			return "this is not a fixed host name; write a name and an optional port, without placeholders"
		}
	case "Connection":
		if !strings.EqualFold(text, "close") {
			return `binlane manages its connections; remove this header, or use "close" for a new connection per call`
		}
	case "Accept-Encoding", "Content-Encoding", "Content-Length", "Expect", "Te", "Trailer", "Transfer-Encoding", "Upgrade":
		return "this header changes how the call or its answer is transmitted; remove it"
	}
	return ""
}

func isJSONType(text string) bool {
	media, parameters, err := mime.ParseMediaType(text)
	charset := parameters["charset"]
	return err == nil && !strings.Contains(text, "{") &&
		(media == "application/json" || strings.HasSuffix(media, "+json")) &&
		(charset == "" || strings.EqualFold(charset, "utf-8"))
}

func isControl(r rune) bool {
	return r < ' ' && r != '\t' || r == 0x7f
}

func escapeHeader(text string) (string, error) {
	if strings.ContainsFunc(text, isControl) {
		return "", errors.New("holds a line break or another control character")
	}
	return text, nil
}

func (h headerTemplates) build(row row) (http.Header, error) {
	if row.Key == "" || strings.ContainsFunc(row.Key, isControl) {
		return nil, fmt.Errorf("cannot build the %s header: {key} is empty or holds a control character", keyHeader)
	}
	header := http.Header{
		"Content-Type": {"application/json"},
		"User-Agent":   {"binlane"},
		keyHeader:      {row.Key},
	}
	for _, t := range h {
		text, err := t.value.expand(row, escapeHeader)
		if err != nil {
			return nil, fmt.Errorf("cannot build the %s header: %w", t.name, err)
		}
		header[t.name] = []string{text}
	}
	return header, nil
}

// IsHeaderName reports whether HTTP allows the name for a header.
func IsHeaderName(name string) bool { return headerNamePattern.MatchString(name) }
