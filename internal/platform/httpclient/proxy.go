package httpclient

import (
	"bufio"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"
)

// ErrProxyCredentials is a proxy's 407.
var ErrProxyCredentials = errors.New("it wants a user and password, or other ones")

// proxyErrorPattern finds the parameter by which a Proxy-Status header (RFC 9209) tells of a proxy's own failure.
var proxyErrorPattern = regexp.MustCompile(`;\s*error=`)

// unreachedPattern finds the errors in Proxy-Status and X-Squid-Error that mean no connection to the service.
var unreachedPattern = regexp.MustCompile(`^ERR_(CONNECT|DNS)_FAIL\b|;\s*error=(dns_(error|timeout)|connection_(refused|timeout)|destination_ip_(prohibited|unroutable))\b`)

// Author says who may have made an answer.
type Author int

// The authors.
const (
	// Service is that of every answer that no proxy has forwarded. For a forwarded one, it is the likely one.
	Service Author = iota
	// Either is that of a status which a proxy also gives after the request has reached the service.
	Either
	// Proxy is that of an answer which a proxy has marked as its own.
	Proxy
)

// Forwards reports whether a proxy reads the requests, and so can answer them. In a tunnel it cannot.
func (c Config) Forwards() bool { return c.Proxy != nil && c.Origin.Scheme == "http" }

func (c Config) authorOf(response *http.Response) Author {
	switch {
	case !c.Forwards():
		return Service
	case response.Header.Get("X-Squid-Error") != "", proxyErrorPattern.MatchString(proxyStatus(response)):
		return Proxy
	case response.StatusCode >= http.StatusInternalServerError, response.StatusCode == http.StatusRequestTimeout:
		return Either
	}
	return Service
}

// unforwarded returns why a proxy says that it has not passed a request on, or nil.
func (c Config) unforwarded(response *http.Response) error {
	switch {
	case !c.Forwards():
	case response.StatusCode == http.StatusProxyAuthRequired:
		return fmt.Errorf("the proxy at %s answered with status 407: %w", Address(c.Proxy), ErrProxyCredentials)
	case unreached(response):
		return fmt.Errorf("the proxy at %s made no connection to %s", Address(c.Proxy), Address(c.Origin))
	}
	return nil
}

// unreached reports whether a failure to connect is all that happened. Beside a success or another error, it may be that of one try among several.
func unreached(response *http.Response) bool {
	marks := response.Header.Get("X-Squid-Error") + "," + proxyStatus(response)
	failures := len(proxyErrorPattern.FindAllString(marks, -1)) + len(response.Header.Values("X-Squid-Error"))
	return response.StatusCode >= http.StatusInternalServerError && failures == len(unreachedPattern.FindAllString(marks, -1)) && failures > 0
}

func proxyStatus(response *http.Response) string {
	return strings.Join(response.Header.Values("Proxy-Status"), ",")
}

// ProxyCredentials returns a proxy's user and password as they are sent, or "".
func ProxyCredentials(proxy *url.URL) string {
	if proxy.User == nil {
		return ""
	}
	password, _ := proxy.User.Password()
	return base64.StdEncoding.EncodeToString([]byte(proxy.User.Username() + ":" + password))
}

// A refusedTunnel is the status with which a proxy has answered CONNECT.
type refusedTunnel int

func (r refusedTunnel) Error() string { return fmt.Sprintf("it answered with status %d", int(r)) }

// tunnel returns a connection to address through an http proxy. net/http's own would make the
// handshake too, and would not wait for the verdict on a client certificate.
func tunnel(ctx context.Context, proxy *url.URL, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", Address(proxy))
	if err != nil {
		return nil, fmt.Errorf("cannot reach the proxy at %s: %w", Address(proxy), err)
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	err = askForTunnel(conn, proxy, address)
	if !stop() {
		err = errors.New("it did not answer in time")
	}
	if err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("the proxy at %s made no connection to %s: %w", Address(proxy), address, err)
	}
	return conn, nil
}

func askForTunnel(conn net.Conn, proxy *url.URL, address string) error {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{"User-Agent": {userAgent}}}
	if credentials := ProxyCredentials(proxy); credentials != "" {
		request.Header.Set("Proxy-Authorization", "Basic "+credentials)
	}
	if request.Write(conn) != nil {
		return errors.New("it closed the connection")
	}
	// In TLS the client speaks first, so the buffer takes nothing of the tunnel's.
	response, err := http.ReadResponse(bufio.NewReader(io.LimitReader(conn, headerLimit)), request) //nolint:bodyclose // the body is the tunnel
	switch {
	case err != nil:
		return errors.New("it closed the connection or did not speak HTTP/1.1")
	case response.StatusCode == http.StatusProxyAuthRequired:
		return ErrProxyCredentials
	case response.StatusCode/100 != 2:
		return refusedTunnel(response.StatusCode)
	}
	return nil
}

// greetProxy tries the credentials for a proxy that forwards, with a request that never reaches the service.
// Many allow tunnels only to port 443, so any other refusal says nothing.
func (c *Client) greetProxy(ctx context.Context) error {
	conn, err := tunnel(ctx, c.Proxy, c.dialer.address)
	if _, refused := errors.AsType[refusedTunnel](err); refused {
		return nil
	}
	if err == nil {
		_ = conn.Close()
	}
	return err
}
