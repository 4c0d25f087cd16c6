package bank

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"
	"time"
)

// The one client of a bank that issues tokens.
const (
	ClientID     = "binlane"
	ClientSecret = "bank-client-secret"
)

// TokenPrefix begins every token, so that a test can look for one where none may be.
const TokenPrefix = "bank-token-"

// TokenURL returns the value for binlane's executor.oauth2.token_url.
func (b *Bank) TokenURL() string { return "http://" + b.addr + "/token" }

// ExpireTokens ends every token now, before the time that its client was told.
func (b *Bank) ExpireTokens() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for token := range b.tokens {
		b.tokens[token] = time.Time{}
	}
}

// Tokens returns the number of tokens issued so far.
func (b *Bank) Tokens() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.tokens)
}

func (b *Bank) serveToken(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	if id, secret, _ := r.BasicAuth(); id != ClientID || secret != ClientSecret || r.PostFormValue("grant_type") != "client_credentials" {
		w.WriteHeader(http.StatusUnauthorized)
		_, _ = fmt.Fprint(w, `{"error":"invalid_client"}`) // a caller that has left changes nothing
		return
	}
	token := TokenPrefix + rand.Text()
	b.mu.Lock()
	b.tokens[token] = time.Now().Add(b.options.TokenLife)
	b.mu.Unlock()
	_, _ = fmt.Fprintf(w, `{"access_token":%q,"token_type":"Bearer","expires_in":%d}`, token, wholeSeconds(b.options.TokenLife))
}

// admits reports whether a request has a live token, or needs none.
func (b *Bank) admits(r *http.Request) bool {
	if b.options.TokenLife == 0 {
		return true
	}
	token, isBearer := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	b.mu.Lock()
	defer b.mu.Unlock()
	return isBearer && time.Now().Before(b.tokens[token])
}
