package executor

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/binlane/binlane/internal/platform/httpclient"
	"github.com/binlane/binlane/transfer"
)

// OAuth2 describes the client credentials grant that gives requests their bearer token.
type OAuth2 struct {
	TokenURL, ClientID, ClientSecret string
	Scopes                           []string
	// Params are more values for the token's request, such as audience.
	Params map[string]string
}

// ErrTokenRefused means that the token endpoint has answered, and that asking again will not help.
var ErrTokenRefused = errors.New("the token endpoint gave no token")

// tokenErrors are the codes of RFC 6749. Any other text of an answer might repeat the secret.
var tokenErrors = []string{"invalid_request", "invalid_client", "invalid_grant", "unauthorized_client", "unsupported_grant_type", "invalid_scope"}

// A grant fetches tokens.
type grant struct {
	credentials clientcredentials.Config
	client      *httpclient.Client
}

func (s *service) parseGrant(config Config) (*grant, error) {
	written := config.OAuth2
	u, err := parseURL(written.TokenURL, rowScope(nil))
	if err == nil {
		err = u.admit(config.TLS)
	}
	if err == nil && len(u.path.Placeholders)+len(u.query.Placeholders) > 0 {
		err = mistake("one token serves all transfers, so its URL cannot hold a placeholder; remove it")
	}
	if wrong, ok := errors.AsType[*ConfigError](err); ok {
		return nil, mistake(wrong.Problem, "oauth2", "token_url")
	}
	target, err := u.build(Values{})
	if err != nil {
		return nil, err
	}
	g := &grant{client: s.newClient(config, u, "the token endpoint", "executor.oauth2.token_url")}
	g.credentials = clientcredentials.Config{
		TokenURL: target.String(), ClientID: written.ClientID, ClientSecret: written.ClientSecret, Scopes: written.Scopes, EndpointParams: url.Values{},
	}
	for name, value := range written.Params {
		if name == "scope" || name == "client_id" || name == "client_secret" {
			return nil, mistake("this has a key of its own in executor.oauth2; set it there", "oauth2", "params", name)
		}
		g.credentials.EndpointParams.Set(name, value)
	}
	return g, nil
}

// admitToken refuses a rule that would give an expired token's 401 a meaning, other than one of those allowed.
func (e *endpoint) admitToken(allowed ...transfer.Outcome) error {
	for i, r := range e.rules {
		if slices.Contains(r.statuses, http.StatusUnauthorized) && !slices.Contains(allowed, r.outcome) {
			return mistake("with executor.oauth2, a 401 only says that the token has expired; remove 401 from this rule", "outcomes", strconv.Itoa(i), "status")
		}
	}
	return nil
}

// fetch avoids the library's errors, which quote the URL and the answer.
func (g *grant) fetch(ctx context.Context) (*oauth2.Token, error) {
	token, err := g.credentials.Token(context.WithValue(ctx, oauth2.HTTPClient, &http.Client{Transport: g.client}))
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, fmt.Errorf("cannot get a token: %w", failure.Err)
	}
	refusal, answered := errors.AsType[*oauth2.RetrieveError](err)
	switch {
	case answered && (refusal.Response.StatusCode >= http.StatusInternalServerError || refusal.Response.StatusCode == http.StatusTooManyRequests):
		return nil, fmt.Errorf("cannot get a token: status %d", refusal.Response.StatusCode)
	case answered && slices.Contains(tokenErrors, refusal.ErrorCode):
		return nil, fmt.Errorf("%w: status %d, %s", ErrTokenRefused, refusal.Response.StatusCode, refusal.ErrorCode)
	case answered:
		return nil, fmt.Errorf("%w: status %d", ErrTokenRefused, refusal.Response.StatusCode)
	case err != nil || httpclient.HasControl(token.AccessToken):
		return nil, fmt.Errorf("%w: its answer has no access_token that a header can carry", ErrTokenRefused)
	}
	return token, nil
}
