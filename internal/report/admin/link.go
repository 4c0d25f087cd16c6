package admin

import (
	"net"
	"net/url"
	"os"

	"github.com/binlane/binlane/internal/report/status"
)

const loopback = "127.0.0.1"

// Access says where the web page is served, and what opens it.
type Access struct {
	Token string `json:"token"`
	Links []Link `json:"links"`
}

// Link is one address of the page.
type Link struct {
	URL string `json:"url"`
	// Process is nil if none is known to be alive.
	Process *status.Process `json:"process"`
}

// AccessTo has a link to each live process, or to listen if there is none.
func AccessTo(live []status.Process, listen, token string) Access {
	if len(live) == 0 {
		return Access{token, []Link{{URL: pageURL(listen, loopback, token)}}}
	}
	access := Access{Token: token}
	here, _ := os.Hostname() // without it, links name each process's host
	for _, process := range live {
		host := process.Host
		if host == here {
			host = loopback // a container's name means nothing outside it, and a forwarded port is on loopback
		}
		access.Links = append(access.Links, Link{pageURL(process.Admin, host, token), &process})
	}
	return access
}

// pageURL has the token in its fragment, which a browser sends to no server or proxy.
// If the process listens on every interface, it names host.
func pageURL(listen, host, token string) string {
	bound, port, _ := net.SplitHostPort(listen) // a process has listened there, or the configuration has checked it
	if bound != "" && !net.ParseIP(bound).IsUnspecified() {
		host = bound
	}
	page := url.URL{Scheme: "http", Host: net.JoinHostPort(host, port), Path: "/"}
	return page.String() + "#token=" + url.QueryEscape(token)
}
