package admin

import (
	"net"
	"net/url"
)

// Link returns the page's address with the token in its fragment, which a browser sends to no server or proxy.
// If the process listens on every interface, the link names host.
func Link(listen, host, token string) string {
	bound, port, _ := net.SplitHostPort(listen) // a process has listened there, or the configuration has checked it
	if bound != "" && !net.ParseIP(bound).IsUnspecified() {
		host = bound
	}
	page := url.URL{Scheme: "http", Host: net.JoinHostPort(host, port), Path: "/"}
	return page.String() + "#token=" + url.QueryEscape(token)
}
