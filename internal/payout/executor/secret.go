package executor

import (
	"bytes"
	"cmp"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/binlane/binlane/internal/platform/httpclient"
)

const (
	// shortestSecret keeps words such as "Bearer" and "v2" readable.
	shortestSecret = 8
	// shortestInPath does that for the ordinary words of a path.
	shortestInPath = 20
)

var (
	publicHeaders = []string{"Accept", "Accept-Language", "Cache-Control", "Connection", "Content-Type", "Host", "Soapaction", "User-Agent"}
	// unescapedPattern matches the stretches of a secret that stay the same in JSON, in HTML and in a URL.
	unescapedPattern = regexp.MustCompile(`[A-Za-z0-9_.-]+`)
	queryNamePattern = regexp.MustCompile(`(^|&)[^&=]*=`)
)

// secrets are the pieces of a request's fixed text that may be credentials, longest first. A service
// may repeat them, as in "unknown token ...", and its answers are stored and shown.
type secrets [][]byte

func secretsOf(config Config, proxy *url.URL, endpoints []*endpoint) secrets {
	texts := slices.Clone(config.Secrets)
	var paths []string
	for _, e := range endpoints {
		for _, h := range e.headers {
			if !slices.Contains(publicHeaders, h.name) {
				texts = append(texts, h.value.Literals...)
			}
		}
		texts = append(texts, queryNamePattern.ReplaceAllString(strings.Join(e.url.query.Literals, " "), " "))
		paths = append(paths, e.url.path.Literals...)
	}
	if config.Body != nil {
		for _, name := range config.Body.variables() {
			texts = append(texts, os.Getenv(name), config.Files[strings.TrimPrefix(name, FilePrefix)])
		}
	}
	if config.OAuth2 != nil {
		texts = append(texts, config.OAuth2.ClientSecret)
	}
	if config.Sign != nil {
		texts = append(texts, config.Sign.Secret)
	}
	if proxy != nil {
		password, _ := proxy.User.Password()
		texts = append(texts, password, httpclient.ProxyCredentials(proxy))
	}
	segments := strings.ReplaceAll(strings.Join(paths, " "), "/", " ")
	return secrets{}.with(strings.Join(texts, " "), shortestSecret).with(segments, shortestInPath)
}

// with returns the secrets and those of text, and leaves s as it is.
func (s secrets) with(text string, shortest int) secrets {
	all := slices.Clip(s)
	for _, piece := range slices.Concat(strings.Fields(text), unescapedPattern.FindAllString(text, -1)) {
		if len(piece) >= shortest {
			all = append(all, []byte(piece))
		}
	}
	if len(all) == len(s) {
		return s // which other calls are reading
	}
	slices.SortFunc(all, func(a, b []byte) int { return cmp.Or(len(b)-len(a), bytes.Compare(a, b)) })
	return slices.CompactFunc(all, bytes.Equal)
}

// withToken is with, but a token is a secret however short it is.
func (s secrets) withToken(text string) secrets {
	return s.with(text, min(shortestSecret, len(text)))
}

// excerpt returns a copy of the start of an answer, with an asterisk for each byte of a secret.
func (s secrets) excerpt(text []byte) []byte {
	for _, secret := range s {
		// A secret that the limit would cut is masked too.
		text = text[:min(len(text), excerptLimit+len(secret))]
		if bytes.Contains(text, secret) {
			text = bytes.ReplaceAll(text, secret, bytes.Repeat([]byte("*"), len(secret)))
		}
	}
	return bytes.Clone(text[:min(len(text), excerptLimit)])
}
