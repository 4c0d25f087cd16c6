package executor

import (
	"errors"
	"net/http"
	"slices"
	"strconv"

	"github.com/binlane/binlane/internal/platform/oauth"
	"github.com/binlane/binlane/transfer"
)

// OAuth2 describes the client credentials grant that gives requests their bearer token.
type OAuth2 = oauth.Credentials

// ErrTokenRefused means that the token endpoint has answered, and that asking again will not help.
var ErrTokenRefused = oauth.ErrRefused

func (s *service) parseGrant(config Config) (*oauth.Grant, error) {
	written := *config.OAuth2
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
	for name := range written.Params {
		if slices.Contains(oauth.OwnParams, name) {
			return nil, mistake("this has a key of its own in executor.oauth2; set it there", "oauth2", "params", name)
		}
	}
	written.TokenURL = target.String()
	return oauth.NewGrant(written, s.newClient(config, u, "the token endpoint", "executor.oauth2.token_url")), nil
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
