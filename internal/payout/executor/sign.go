package executor

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha1" //nolint:gosec // as an HMAC it is sound, and older services ask for it
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"hash"
	"net/http"

	"github.com/binlane/binlane/internal/payout/template"
	"github.com/binlane/binlane/internal/platform/httpclient"
)

// Sign describes an HMAC that each request carries in a header.
type Sign struct {
	Header, Secret string
	// Message is the template of what is signed, and {body} if empty.
	Message string
	// Prefix is the template of what stands before the signature in the header.
	Prefix string
	// Algorithm, Encoding and SecretEncoding are hmac-sha256, hex and text if empty.
	Algorithm, Encoding, SecretEncoding string
}

var (
	signAlgorithms = map[string]func() hash.Hash{
		"hmac-sha256": sha256.New, "hmac-sha384": sha512.New384, "hmac-sha512": sha512.New, "hmac-sha1": sha1.New,
	}
	signEncodings = map[string]func([]byte) string{
		"hex":       hex.EncodeToString,
		"hex-upper": func(sum []byte) string { return fmt.Sprintf("%X", sum) },
		"base64":    base64.StdEncoding.EncodeToString,
		"base64url": base64.RawURLEncoding.EncodeToString,
	}
	secretEncodings = map[string]func(string) ([]byte, error){
		"text":   func(text string) ([]byte, error) { return []byte(text), nil }, //nolint:unparam // the others can fail
		"hex":    hex.DecodeString,
		"base64": base64.StdEncoding.DecodeString,
	}
)

type signer struct {
	header          string
	key             []byte
	message, prefix template.Template
	algorithm       func() hash.Hash
	encode          func([]byte) string
}

func parseSign(written *Sign, scope template.Scope) (s *signer, err error) {
	if written == nil {
		return nil, nil
	}
	s = &signer{
		header:    http.CanonicalHeaderKey(written.Header),
		algorithm: signAlgorithms[cmp.Or(written.Algorithm, "hmac-sha256")],
		encode:    signEncodings[cmp.Or(written.Encoding, "hex")],
	}
	decode := secretEncodings[cmp.Or(written.SecretEncoding, "text")]
	switch {
	case s.algorithm == nil || s.encode == nil || decode == nil:
		return nil, mistake("the algorithm or an encoding is not supported; remove it to use the default", "sign")
	case httpclient.CheckHeader(s.header, "") != nil || s.header == "Content-Type":
		return nil, mistake("this header cannot carry a signature; name one such as X-Signature", "sign", "header")
	case httpclient.HasControl(written.Prefix):
		return nil, mistake("the value holds a line break or another control character; remove it", "sign", "prefix")
	}
	if s.key, err = decode(written.Secret); err != nil {
		return nil, mistake("the secret is not in "+written.SecretEncoding+"; correct it, or sign.secret_encoding", "sign", "secret")
	}
	if s.prefix, err = parseTemplate(written.Prefix, scope, "sign", "prefix"); err != nil {
		return nil, discreet(err)
	}
	scope = scope.With(template.Body, template.Method, template.Path)
	if s.message, err = parseTemplate(cmp.Or(written.Message, "{body}"), scope, "sign", "message"); err != nil {
		return nil, discreet(err)
	}
	return s, nil
}

// admit refuses a request whose signature the service could not check.
func (s *signer) admit(e *endpoint) error {
	switch {
	case s == nil:
	case e.headers.has(s.header):
		return mistake("executor.sign sets one of these headers; remove it here", "headers")
	case s.message.Uses(template.Timestamp) && !s.prefix.Uses(template.Timestamp) && !e.uses(template.Timestamp):
		return mistake(`executor.sign.message has {timestamp}, but the service is not told it; add a header such as X-Timestamp: "{timestamp}"`, "headers")
	}
	return nil
}

// sign needs the row's Body and Timestamp.
func (s *signer) sign(request httpclient.Request, row Values) error {
	row.Method, row.Path = request.Method, request.URL.RequestURI()
	prefix, err := s.prefix.Expand(row, escapeHeader)
	if err != nil {
		return err
	}
	// Expand would refuse a message with a body that is itself near the limit.
	mac := hmac.New(s.algorithm, s.key)
	for i, p := range s.message.Placeholders {
		text, err := row.Text(p)
		if err != nil {
			return err
		}
		mac.Write([]byte(s.message.Literals[i] + text))
	}
	mac.Write([]byte(s.message.Literals[len(s.message.Placeholders)]))
	request.Header[s.header] = []string{prefix + s.encode(mac.Sum(nil))}
	return nil
}
