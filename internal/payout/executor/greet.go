package executor

import (
	"context"

	"github.com/binlane/binlane/internal/platform/httpclient"
)

// Greet tries the proxy and TLS at the call's address and then at any other of the lookup's, and sends the service no request.
func (e *Executor) Greet(ctx context.Context) []httpclient.Greeting {
	greetings := []httpclient.Greeting{e.client.Greet(ctx)}
	if e.lookup != nil && !e.lookup.url.sameOrigin(e.url) {
		greetings = append(greetings, e.lookup.client.Greet(ctx))
	}
	return greetings
}

// TryToken asks for a token, and drops it. It needs Config.OAuth2.
func (e *Executor) TryToken(ctx context.Context) error {
	_, err := e.tokens.grant.Fetch(ctx)
	return err
}
