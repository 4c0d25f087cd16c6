package httpclient

import (
	"errors"
	"net/http"
	"regexp"
	"strings"
)

// KeyHeader carries the key by which a service knows a repeat.
const KeyHeader = "Idempotency-Key"

var (
	headerNamePattern = regexp.MustCompile("^[A-Za-z0-9!#$%&'*+.^_`|~-]+$")
	hostPattern       = regexp.MustCompile(`^[A-Za-z0-9._:\[\]-]+$`)
)

// CheckHeader is the policy for every header in the configuration: one that it accepts is sent as it is
// written. An error quotes neither the name nor the value.
func CheckHeader(name, value string) error {
	if !IsHeaderName(name) {
		return errors.New(`this is not a header name; use letters, digits and "-", then a colon and a space`)
	}
	if HasControl(value) {
		return errors.New("the value holds a line break or another control character; remove it (a secret read from a file often ends in one)")
	}
	switch http.CanonicalHeaderKey(name) {
	case KeyHeader:
		return errors.New("binlane sets this header, and safe repeats depend on it; remove it")
	case "Host":
		if !hostPattern.MatchString(value) {
			return errors.New("this is not a fixed host name; write a name and an optional port, without placeholders")
		}
	case "Connection":
		if !strings.EqualFold(value, "close") {
			return errors.New(`binlane manages its connections; remove this header, or use "close" for a new connection per call`)
		}
	case "Accept-Encoding", "Content-Encoding", "Content-Length", "Expect", "Te", "Trailer", "Transfer-Encoding", "Upgrade":
		return errors.New("this header changes how the call or its answer is transmitted; remove it")
	}
	return nil
}

// IsHeaderName reports whether HTTP allows the name for a header.
func IsHeaderName(name string) bool { return headerNamePattern.MatchString(name) }

// HasControl reports whether text holds a character that a header's value may not.
func HasControl(text string) bool {
	return strings.ContainsFunc(text, func(r rune) bool { return r < ' ' && r != '\t' || r == 0x7f })
}
