package admin

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"net/http"
	"strings"
)

var (
	errTokenUnknown = errors.New("this process has no token yet: /readyz says why if it cannot read its state, and otherwise binlane page does")
	errTokenNeeded  = errors.New("this needs the token, which binlane page prints: send it in the header Authorization: Bearer TOKEN")
)

// requireToken trusts no address and no Host header, since every local user and any proxy can reach loopback.
func requireToken(token func() string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		given, want := givenToken(r), token()
		switch {
		case given != "" && want == "":
			refuse(w, http.StatusServiceUnavailable, errTokenUnknown)
		case given == "" || !sameToken(given, want):
			w.Header().Set("WWW-Authenticate", challenge(r))
			refuse(w, http.StatusUnauthorized, errTokenNeeded)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func givenToken(r *http.Request) string {
	scheme, rest, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(rest)
	}
	_, password, _ := r.BasicAuth()
	return password
}

// sameToken compares digests, so that the time tells neither the token nor its length.
func sameToken(given, want string) bool {
	x, y := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(want))
	return subtle.ConstantTimeCompare(x[:], y[:]) == 1
}

// challenge spares the page's script the browser's own prompt, which would come back with each poll. The page asks by itself.
func challenge(r *http.Request) string {
	if r.Header.Get("X-Requested-With") != "" {
		return `Bearer realm="binlane"`
	}
	return `Basic realm="binlane: any user name, and the token as the password"`
}
