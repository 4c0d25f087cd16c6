// Package httpclient sends binlane's HTTP requests, and says whether a failed one may have arrived.
//
// Its invariants:
//
//   - One Send writes at most one request. Nothing here or beneath retries or follows a redirect.
//   - An error is a *NotSentError only if no connection was given any of the request.
//   - A connection is given a request only after the service has had time to refuse its client
//     certificate. Through an https or SOCKS proxy, net/http makes the handshake and does not wait.
//   - Errors hold no header value, URL path or query, or text of a request or an answer.
package httpclient

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/idna"

	"github.com/binlane/binlane/internal/platform/connect"
)

// headerLimit bounds an answer's headers, in bytes.
const headerLimit = 256 << 10

const userAgent = "binlane"

// Config describes the way to one service.
type Config struct {
	// Origin is an http or https URL, of which the scheme, host and port count.
	Origin *url.URL
	// TLS is nil for the system's authorities and no client certificate.
	TLS *tls.Config
	// Proxy is nil to go straight to the service.
	Proxy *url.URL
	// Connections is how many idle connections are kept, each for IdleLimit.
	Connections int
	IdleLimit   time.Duration
	// Name, URLKey and TLSKey are for messages, as in "the executor", "executor.url" and "executor.tls".
	Name, URLKey, TLSKey string
}

// Client sends requests to one service. It is safe for concurrent use.
type Client struct {
	Config
	transport *http.Transport // only dials
	dialer    *tlsDialer
	pool      pool
}

// New does not connect. Close the client when done.
func New(config Config) *Client {
	address := Address(config.Origin)
	host, _, _ := net.SplitHostPort(address)
	dialer := &tlsDialer{
		host:        host,
		address:     address,
		config:      config.TLS,
		longVerdict: longVerdict,
		peer: connect.Peer{
			Name:    config.Name + " at " + address,
			Section: config.TLSKey,
			Plain:   "write http:// in " + config.URLKey,
		},
	}
	// With HTTP/2, one dropped connection would put every request in flight in doubt.
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	transport := &http.Transport{
		Protocols:              &protocols,
		TLSClientConfig:        config.TLS,
		DisableCompression:     true,
		MaxResponseHeaderBytes: headerLimit,
	}
	if config.Proxy == nil || config.Proxy.Scheme == "http" && !config.Forwards() {
		dialer.proxy = config.Proxy
		transport.DialTLSContext = dialer.dial
	} else {
		transport.Proxy = http.ProxyURL(config.Proxy)
	}
	return &Client{Config: config, transport: transport, dialer: dialer}
}

// Address returns the host and port to dial for an http or https URL, or "" if either is not valid.
func Address(u *url.URL) string {
	port := cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil || number == 0 {
		return ""
	}
	host, err := idna.ToASCII(strings.ToLower(u.Hostname()))
	if err != nil || host == "" {
		return ""
	}
	return net.JoinHostPort(host, port)
}

// EnvironmentProxy returns the proxy that HTTP_PROXY, HTTPS_PROXY and NO_PROXY give for a URL, or nil.
func EnvironmentProxy(u *url.URL) *url.URL {
	proxy, _ := http.ProxyFromEnvironment(&http.Request{URL: u}) // fails only in a CGI program
	return proxy
}

// Request is what Send writes.
type Request struct {
	Method string
	// URL is at the client's origin.
	URL *url.URL
	// Header has binlane's own headers, and those that CheckHeader has accepted. Send adds to it.
	Header http.Header
	// Body gives Length bytes.
	Body   io.Reader
	Length int64
	// Connected, unless nil, is called once there is a connection. If it fails, nothing is sent.
	Connected func() error
}

func (r Request) build(ctx context.Context) *http.Request {
	if r.Header["User-Agent"] == nil {
		r.Header.Set("User-Agent", userAgent)
	}
	// net/http heeds Host and Connection only as fields.
	request := &http.Request{
		Method: r.Method,
		URL:    r.URL,
		Header: r.Header,
		Host:   r.Header.Get("Host"),
		Close:  r.Header.Get("Connection") != "",
	}
	if r.Length > 0 {
		request.Body = io.NopCloser(r.Body)
		request.ContentLength = r.Length
	}
	return request.WithContext(ctx)
}

// NotSentError is the failure of a request of which the service certainly has nothing.
type NotSentError struct{ error }

func (e *NotSentError) Unwrap() error { return e.error }

// Send writes one request, or none, and waits for its answer until ctx ends. After any error
// but a *NotSentError, the service may have the request.
func (c *Client) Send(ctx context.Context, request Request) (Answer, error) {
	conn, err := c.connection(ctx)
	if err != nil {
		return Answer{}, &NotSentError{err}
	}
	if request.Connected != nil {
		if err := request.Connected(); err != nil {
			discard(conn)
			return Answer{}, &NotSentError{err}
		}
	}
	response, err := conn.RoundTrip(request.build(ctx))
	if !ended(ctx) {
		c.dialer.answering.Store(err == nil)
	}
	if err != nil {
		discard(conn)
		return Answer{}, errors.New("no answer: " + describeFailure(ctx, err))
	}
	answer := readAnswer(ctx, response)
	answer.Author, answer.Unforwarded = c.authorOf(response), c.unforwarded(response)
	_ = response.Body.Close() // all that matters has been read
	if answer.Flaw == "" {
		c.pool.release(conn, c.Connections, c.IdleLimit)
	} else {
		discard(conn)
	}
	return answer, nil
}

// connection returns one that is not known to be closed. It writes no part of a request.
func (c *Client) connection(ctx context.Context) (*http.ClientConn, error) {
	if ended(ctx) {
		return nil, errors.New("the call's time was over before it began")
	}
	conn, found := c.pool.take()
	if !found {
		var err error
		conn, err = c.transport.NewClientConn(ctx, c.Origin.Scheme, c.dialer.address)
		if err != nil {
			// Dialling and TLS know the address and nothing else.
			return nil, cmp.Or(c.dialer.peer.Explain(err), err)
		}
	}
	if ended(ctx) {
		discard(conn)
		return nil, errors.New("the call's time ran out while connecting")
	}
	return conn, nil
}

// ended reads the clock as well as ctx, whose timer fires late in a process that was frozen.
func ended(ctx context.Context) bool {
	deadline, ok := ctx.Deadline()
	return ctx.Err() != nil || ok && !time.Now().Before(deadline)
}

// Close closes the idle connections. Requests in flight go on, and close theirs when they end.
func (c *Client) Close() { c.pool.close() }
