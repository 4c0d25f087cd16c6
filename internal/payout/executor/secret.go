package executor

import (
	"bytes"
	"os"
	"regexp"
	"slices"
	"strings"
)

const (
	// shortestSecret keeps words such as "Bearer" and "v2" readable.
	shortestSecret = 8
	// shortestInPath does that for the ordinary words of a path.
	shortestInPath = 20
)

var (
	publicHeaders = []string{"Accept", "Accept-Language", "Cache-Control", "Connection", "Content-Type", "Host", "User-Agent"}
	// unescapedPattern matches the stretches of a secret that stay the same in JSON, in HTML and in a URL.
	unescapedPattern = regexp.MustCompile(`[A-Za-z0-9_.-]+`)
	queryNamePattern = regexp.MustCompile(`(^|&)[^&=]*=`)
)

// secrets are the pieces of a request's fixed text that may be credentials, longest first. A service
// may repeat them, as in "unknown token ...", and its answers are stored and shown.
type secrets [][]byte

func secretsOf(config Config, endpoints ...*endpoint) (s secrets) {
	for _, e := range endpoints {
		for _, h := range e.headers {
			if !slices.Contains(publicHeaders, h.name) {
				s = s.with(strings.Join(h.value.literals, " "), shortestSecret)
			}
		}
		s = s.with(queryNamePattern.ReplaceAllString(strings.Join(e.url.query.literals, " "), " "), shortestSecret)
		s = s.with(strings.ReplaceAll(strings.Join(e.url.path.literals, " "), "/", " "), shortestInPath)
	}
	s = s.with(strings.Join(config.Secrets, " "), shortestSecret)
	if config.Body != nil {
		for _, name := range config.Body.variables() {
			s = s.with(os.Getenv(name), shortestSecret)
		}
	}
	return s
}

// with returns the secrets and those of text, and leaves s as it is.
func (s secrets) with(text string, shortest int) secrets {
	for _, piece := range slices.Concat(strings.Fields(text), unescapedPattern.FindAllString(text, -1)) {
		if len(piece) >= shortest && !slices.ContainsFunc(s, func(known []byte) bool { return string(known) == piece }) {
			s = append(slices.Clone(s), []byte(piece))
			slices.SortStableFunc(s, func(a, b []byte) int { return len(b) - len(a) })
		}
	}
	return s
}

// excerpt returns a copy of the start of an answer, with an asterisk for each byte of a secret.
func (s secrets) excerpt(text []byte) []byte {
	for _, secret := range s {
		// A secret that the limit would cut is masked too.
		if text = text[:min(len(text), excerptLimit+len(secret))]; bytes.Contains(text, secret) {
			text = bytes.ReplaceAll(text, secret, bytes.Repeat([]byte("*"), len(secret)))
		}
	}
	return bytes.Clone(text[:min(len(text), excerptLimit)])
}
