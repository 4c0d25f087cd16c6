package target

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"encoding/hex"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/binlane/binlane/internal/platform/connect"
)

// longestMessageID is what AMQP allows.
const longestMessageID = 255

// Endpoint is the way to a service or a broker.
type Endpoint struct {
	URL *url.URL
	// MovedFrom is nil, or a URL that the same receiver had before.
	MovedFrom *url.URL
	// TLS is nil for the system's authorities.
	TLS *tls.Config
	// Timeout bounds a call.
	Timeout time.Duration
}

// usualPorts has the port of each scheme.
var usualPorts = map[string]string{"http": "80", "https": "443", "amqp": "5672", "amqps": "5671", "redis": "6379", "rediss": "6379"}

// Address returns the host and the port.
func (e Endpoint) Address() string {
	return net.JoinHostPort(e.URL.Hostname(), cmp.Or(e.URL.Port(), usualPorts[e.URL.Scheme]))
}

// explain describes a call to a broker that got no answer. section is its key in the target.
func (e Endpoint) explain(ctx context.Context, err error, name, section string) error {
	name += " at " + e.Address()
	peer := connect.Peer{Name: name, Section: section + ".tls", Plain: "write " + e.plainScheme() + ":// in " + section + ".url"}
	if deadline, bounded := ctx.Deadline(); bounded && !time.Now().Before(deadline) {
		return fmt.Errorf("%s gave no answer in time: look at it, see that %s.url has the right port and scheme, or raise %[2]s.timeout", name, section)
	}
	if insecure := peer.Explain(err); insecure != nil {
		return insecure
	}
	// Any other error may quote what was sent or answered.
	cause := "it closed the connection, or speaks another protocol"
	if failure, ok := errors.AsType[*net.OpError](err); ok {
		cause = failure.Err.Error()
	}
	return fmt.Errorf("%s cannot be reached (%s): start it, or correct %s.url, whose scheme says whether TLS is used", name, cause, section)
}

func (e Endpoint) plainScheme() string {
	if e.URL.Scheme == "rediss" {
		return "redis"
	}
	return "amqp"
}

// identities are those of a receiver that is known by its address: at its URL, and at the one that it moved from.
type identities struct{ now, former string }

// identities takes what else tells receivers at one host apart, such as a path and a stream.
func (e Endpoint) identities(within func(*url.URL) []string) identities {
	identify := func(u *url.URL) string {
		host, port := strings.TrimSuffix(strings.ToLower(u.Hostname()), "."), strings.TrimLeft(u.Port(), "0")
		if host == "127.0.0.1" || host == "::1" {
			host = "localhost"
		}
		if port == usualPorts[u.Scheme] {
			port = ""
		}
		// It is a digest since a path may hold a secret.
		return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q", host, port, within(u))))
	}
	return identities{now: identify(e.URL), former: identify(cmp.Or(e.MovedFrom, e.URL))}
}

func (i identities) has(stored string) bool {
	return stored == "" || stored == i.now || stored == i.former
}

// Moved reports whether the progress was made at another service or broker. A copy has to be asked for that.
func (c Config) Moved(p Progress) bool {
	addressed, ok := c.kind().(interface{ identify() identities })
	return ok && !addressed.identify().has(p.Destination)
}

// receiver is what the destinations share that take messages, and keep no rows that binlane could know.
type receiver struct {
	identities
	// prefix makes an id unique to the route.
	prefix string
	outbox bool
}

func (t *Target) receiver(at identities) receiver {
	return receiver{identities: at, prefix: t.Pipeline + ":" + t.Feed.Name + ":", outbox: t.Outbox}
}

func (v receiver) recognize(_ context.Context, stored string) (identity string, same bool, err error) { //nolint:unparam // a copy can fail
	return v.now, v.has(stored), nil
}

func (receiver) prune(context.Context, string, []record) error { return nil }

// messageID is the same for each repeat of a record. A feed's goes by the bytes, which hold
// the version, since a receiver may refuse an id that comes again with others.
func (v receiver) messageID(r *record) string {
	if !v.outbox {
		sum := r.digest()
		return v.prefix + string(hex.AppendEncode(make([]byte, 0, 32), sum[:16]))
	}
	switch id := r.header("id"); {
	case len(id) == 0:
		return v.prefix + strconv.Itoa(r.Partition) + "-" + strconv.FormatInt(r.Offset, 10) + "-" + strconv.FormatInt(r.time.UnixMilli(), 10)
	case len(id) > longestMessageID:
		return fmt.Sprintf("%x", sha256.Sum256(id))
	default:
		return string(id)
	}
}

func (v receiver) contentType(r *record) string {
	if !v.outbox || gjson.ValidBytes(r.value) {
		return "application/json"
	}
	return "application/octet-stream"
}
