package executor

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/binlane/binlane/internal/platform/oauth"
)

const (
	// fetchPause is how long a failure stands for all callers, so that a wrong secret does not flood the endpoint.
	fetchPause = time.Second
	// longestFetch is for a caller without a deadline.
	longestFetch = time.Minute
)

// A token's honoured and refused are guarded by its cache.
type token struct {
	text string
	// secrets are the service's with this token and the one before, of whose calls a lookup may tell.
	secrets secrets
	// renewAt and expiry are zero if the endpoint has given no lifetime.
	renewAt, expiry time.Time
	// honoured and refused mean that the service has given some request with it another status than 401, and 401.
	honoured, refused bool
	// suspect means that the token before was only ever refused.
	suspect bool
}

func (t *token) usable(now time.Time) bool {
	return t != nil && !t.refused && (t.expiry.IsZero() || now.Before(t.expiry))
}

// A tokenCache gives all callers one token, and has at most one fetch out. The library's own
// cannot be told of a 401, ignores its callers' deadlines, and would renew a short-lived token at each call.
type tokenCache struct {
	grant   *oauth.Grant
	secrets secrets

	mu       sync.Mutex
	token    *token
	fetching chan struct{} // closed when the fetch has ended
	failure  error
	failedAt time.Time
}

// get waits only if there is no usable token.
func (c *tokenCache) get(ctx context.Context) (*token, error) {
	t, fetching, err := c.look(ctx)
	if t != nil || err != nil {
		return t, err
	}
	ctx, cancel := preparing(ctx)
	defer cancel()
	select {
	case <-fetching:
	case <-ctx.Done():
		return nil, errors.New("the token endpoint has not answered yet")
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.failure != nil {
		return nil, c.failure
	}
	return c.token, nil
}

// look begins a fetch if one is due. It returns a token, or else the fetch to wait for, or else the last one's failure.
func (c *tokenCache) look(ctx context.Context) (*token, <-chan struct{}, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	usable := c.token.usable(now)
	due := !usable || !c.token.renewAt.IsZero() && now.After(c.token.renewAt)
	if due && c.fetching == nil && (c.failure == nil || now.Sub(c.failedAt) >= fetchPause) {
		deadline, bounded := ctx.Deadline()
		if !bounded {
			deadline = now.Add(longestFetch)
		}
		c.fetching = make(chan struct{})
		go c.renew(deadline)
	}
	switch {
	case usable:
		return c.token, nil, nil
	case c.fetching != nil:
		return nil, c.fetching, nil
	}
	return nil, nil, c.failure
}

// renew outlives the caller that began it, since others wait for it too.
func (c *tokenCache) renew(deadline time.Time) {
	ctx, cancel := context.WithDeadline(context.Background(), deadline)
	defer cancel()
	fetched, err := c.grant.Fetch(ctx)

	c.mu.Lock()
	defer c.mu.Unlock()
	close(c.fetching)
	c.fetching, c.failure, c.failedAt = nil, err, time.Now()
	if err != nil {
		return
	}
	next := &token{text: fetched.Text, secrets: c.secrets.withToken(fetched.Text), renewAt: fetched.RenewAt, expiry: fetched.Expiry}
	if c.token != nil {
		next.secrets = next.secrets.withToken(c.token.text)
		next.suspect = c.token.refused && !c.token.honoured
	}
	c.token = next
}

// hear notes the status that a request with t got. It reports whether that is an ordinary expiry,
// and not the 401 of a service that takes no token at all.
func (c *tokenCache) hear(t *token, status int) (expired bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if status != http.StatusUnauthorized {
		t.honoured = true
		return false
	}
	t.refused = true
	return t.honoured || !t.suspect
}
