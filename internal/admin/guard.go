package admin

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"net"
	"net/http"
	"net/url"
	"strings"
)

var errNoToken = errors.New("this address is not on loopback, so only /healthz, /readyz and /metrics are served: set admin.token to open the page")

// guard decides who may see transfers.
type guard struct {
	token    string
	loopback bool
	// host is the name that the address was given by.
	host string
}

func newGuard(c Config, bound net.Addr) guard {
	host, _, _ := net.SplitHostPort(c.Address)
	return guard{token: c.Token, loopback: bound.(*net.TCPAddr).IP.IsLoopback(), host: host}
}

func (g guard) closed() error {
	if g.token == "" && !g.loopback {
		return errNoToken
	}
	return nil
}

func (g guard) protect(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case g.closed() != nil:
			answer(w, http.StatusForbidden, g.closed().Error())
		case g.token != "" && !g.admits(r):
			w.Header().Set("WWW-Authenticate", `Basic realm="binlane: any user name, and admin.token as the password"`)
			answer(w, http.StatusUnauthorized, "give admin.token: in a browser as the password, with any user name, or else in the header Authorization: Bearer TOKEN")
		case g.token == "" && !g.ownHost(r.Host):
			answer(w, http.StatusForbidden, "without a token the page answers only as localhost or a loopback address: use that, or set admin.token")
		case g.token == "" && (r.Header.Get("Forwarded") != "" || r.Header.Get("X-Forwarded-For") != ""):
			answer(w, http.StatusForbidden, "this request came through a proxy, which would show the page to all who reach it: set admin.token")
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// admits compares digests, so that the time tells neither the token nor its length.
func (g guard) admits(r *http.Request) bool {
	_, given, _ := r.BasicAuth()
	if scheme, rest, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		given = strings.TrimSpace(rest)
	}
	have, want := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(g.token))
	return subtle.ConstantTimeCompare(have[:], want[:]) == 1
}

// ownHost refuses a site whose name was made to resolve to this machine, and whose script could then read the page.
func (g guard) ownHost(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	return net.ParseIP(host).IsLoopback() || strings.EqualFold(host, "localhost") || strings.EqualFold(host, g.host)
}
