// Package oauth gets bearer tokens by OAuth2's client credentials grant. Its errors hold no secret, and no text of an answer.
package oauth

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/binlane/binlane/internal/platform/httpclient"
)

// earliestRenewal bounds how long before its end a token is renewed, which is otherwise a quarter of its life.
const earliestRenewal = time.Minute

// Credentials describe a grant.
type Credentials struct {
	TokenURL, ClientID, ClientSecret string
	Scopes                           []string
	// Params are more values for the token's request, such as audience.
	Params map[string]string
}

// OwnParams are the values of a token's request that Params must not have.
var OwnParams = []string{"scope", "client_id", "client_secret"}

// ErrRefused means that the token endpoint has answered, and that asking again will not help.
var ErrRefused = errors.New("the token endpoint gave no token")

// refusals are the codes of RFC 6749. Any other text of an answer might repeat the secret.
var refusals = []string{"invalid_request", "invalid_client", "invalid_grant", "unauthorized_client", "unsupported_grant_type", "invalid_scope"}

// Grant fetches tokens.
type Grant struct {
	config clientcredentials.Config
	client *httpclient.Client
}

// NewGrant takes a client for the origin of the token's URL.
func NewGrant(c Credentials, client *httpclient.Client) *Grant {
	params := url.Values{}
	for name, value := range c.Params {
		params.Set(name, value)
	}
	return &Grant{clientcredentials.Config{TokenURL: c.TokenURL, ClientID: c.ClientID, ClientSecret: c.ClientSecret, Scopes: c.Scopes, EndpointParams: params}, client}
}

// Token is an access token. Its times are zero if the endpoint has given no lifetime.
type Token struct {
	Text            string
	RenewAt, Expiry time.Time
}

// Fetch avoids the library's errors, which quote the URL and the answer.
func (g *Grant) Fetch(ctx context.Context) (Token, error) {
	fetched, err := g.config.Token(context.WithValue(ctx, oauth2.HTTPClient, &http.Client{Transport: g.client}))
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return Token{}, fmt.Errorf("cannot get a token: %w", failure.Err)
	}
	refusal, answered := errors.AsType[*oauth2.RetrieveError](err)
	switch {
	case answered && (refusal.Response.StatusCode >= http.StatusInternalServerError || refusal.Response.StatusCode == http.StatusTooManyRequests):
		return Token{}, fmt.Errorf("cannot get a token: status %d", refusal.Response.StatusCode)
	case answered && slices.Contains(refusals, refusal.ErrorCode):
		return Token{}, fmt.Errorf("%w: status %d, %s", ErrRefused, refusal.Response.StatusCode, refusal.ErrorCode)
	case answered:
		return Token{}, fmt.Errorf("%w: status %d", ErrRefused, refusal.Response.StatusCode)
	case err != nil || httpclient.HasControl(fetched.AccessToken):
		return Token{}, fmt.Errorf("%w: its answer has no access_token that a header can carry", ErrRefused)
	}
	token := Token{Text: fetched.AccessToken}
	if life := time.Until(fetched.Expiry); life > 0 {
		token.Expiry, token.RenewAt = fetched.Expiry, fetched.Expiry.Add(-min(life/4, earliestRenewal))
	}
	return token, nil
}

// Close closes the client.
func (g *Grant) Close() { g.client.Close() }
