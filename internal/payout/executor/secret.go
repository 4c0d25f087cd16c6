package executor

import (
	"bytes"
	"cmp"
	"net/url"
	"os"
	"path/filepath"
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
)

// secrets are the pieces of a request's fixed text that may be credentials, longest first. A service
// may repeat them, as in "unknown token ...", and its answers are stored and shown.
type secrets [][]byte

// Secret is a text of the request, and the name that it stands under. That tells a credential from an identifier.
type Secret struct{ Name, Text string }

func credential(text string) Secret { return Secret{"credential", text} }

// VariableSecret returns the Secret of a ${NAME} or a ${file:PATH}. A file's folder says nothing of it.
func VariableSecret(name, text string) Secret { return Secret{filepath.Base(name), text} }

func secretsOf(config Config, proxy *url.URL, endpoints []*endpoint) (hidden, identifiers secrets) {
	texts := slices.Concat(config.Secrets, bodySecrets(config.Body, "", config.Files))
	var paths []string
	for _, e := range endpoints {
		texts = append(texts, e.namedTexts()...)
		paths = append(paths, e.url.path.Literals...)
	}
	if config.OAuth2 != nil {
		texts = append(texts, credential(config.OAuth2.ClientSecret))
	}
	if config.Sign != nil {
		texts = append(texts, credential(config.Sign.Secret))
	}
	if proxy != nil {
		password, _ := proxy.User.Password()
		texts = append(texts, credential(password), credential(httpclient.ProxyCredentials(proxy)))
	}
	for _, s := range texts {
		hidden = hidden.with(s.Text, shortestSecret)
	}
	segments := strings.ReplaceAll(strings.Join(paths, " "), "/", " ")
	return hidden.with(segments, shortestInPath), identifiersOf(texts)
}

// namedTexts returns the fixed texts of the headers and the query.
func (e *endpoint) namedTexts() (texts []Secret) {
	for _, h := range e.headers {
		if !slices.Contains(publicHeaders, h.name) {
			texts = append(texts, Secret{h.name, strings.Join(h.value.Literals, " ")})
		}
	}
	for pair := range strings.SplitSeq(strings.Join(e.url.query.Literals, " "), "&") {
		name, value, named := strings.Cut(pair, "=")
		if !named {
			name, value = "", pair
		}
		texts = append(texts, Secret{name, value})
	}
	return texts
}

// bodySecrets returns the values of a node's variables, each under its own name and its member's.
func bodySecrets(node Node, member string, files map[string]string) (texts []Secret) {
	switch node := node.(type) {
	case Object:
		for _, m := range node {
			texts = append(texts, bodySecrets(m.Value, m.Name, files)...)
		}
	case Array:
		for _, element := range node {
			texts = append(texts, bodySecrets(element, member, files)...)
		}
	case String:
		for _, name := range node.variables() {
			s := VariableSecret(name, cmp.Or(files[strings.TrimPrefix(name, FilePrefix)], os.Getenv(name)))
			texts = append(texts, Secret{member + " " + s.Name, s.Text})
		}
	}
	return texts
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
