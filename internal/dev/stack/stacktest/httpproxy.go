package stacktest

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
)

// HTTPProxy is an egress proxy on loopback. It forwards http requests and makes tunnels, only to 127.0.0.1.
type HTTPProxy struct {
	// URL has the user and the password.
	URL string

	mu      sync.Mutex
	methods []string
}

// ServeHTTPProxy starts one that wants this user and password, until the test ends.
func ServeHTTPProxy(t testing.TB, user, password string) *HTTPProxy {
	t.Helper()
	p := &HTTPProxy{}
	forwarder := &httputil.ReverseProxy{Rewrite: func(*httputil.ProxyRequest) {}, Transport: &http.Transport{DisableKeepAlives: true}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		given := &http.Request{Header: http.Header{"Authorization": r.Header["Proxy-Authorization"]}}
		if u, secret, _ := given.BasicAuth(); u != user || secret != password {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		p.mu.Lock()
		p.methods = append(p.methods, r.Method)
		p.mu.Unlock()
		switch {
		case !strings.HasPrefix(r.Host, "127.0.0.1:"):
			w.WriteHeader(http.StatusForbidden)
		case r.Method == http.MethodConnect:
			makeTunnel(w, r)
		default:
			forwarder.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	p.URL = (&url.URL{Scheme: "http", User: url.UserPassword(user, password), Host: server.Listener.Addr().String()}).String()
	return p
}

// Methods returns those of the requests that had the right password, in order.
func (p *HTTPProxy) Methods() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.methods)
}

func makeTunnel(w http.ResponseWriter, r *http.Request) {
	service, err := new(net.Dialer).DialContext(r.Context(), "tcp", r.Host)
	if err != nil {
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	defer service.Close()
	client, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer client.Close()
	// Either side's end closes both, and a failure shows there.
	_, _ = io.WriteString(client, "HTTP/1.1 200 Connection established\r\n\r\n")
	go func() {
		_, _ = io.Copy(service, client)
		_ = service.Close()
	}()
	_, _ = io.Copy(client, service)
}
