package oauth

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/url"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/platform/httpclient"
)

const (
	// fetchPause is how long a failure or a refused token stands for all connections, so that a wrong secret or audience does not flood the endpoint.
	fetchPause   = time.Second
	fetchTimeout = 10 * time.Second
)

// KafkaTokens gives the connections to Kafka one token, and renews it in the background while it still holds.
// One without a lifetime is not kept, since a broker would have to refuse it first.
type KafkaTokens struct {
	grant   *Grant
	fetches singleflight.Group

	mu        sync.Mutex
	token     Token
	fetchedAt time.Time
	failure   error
	failedAt  time.Time
}

// NewKafkaTokens takes the credentials' URL as parsed, and its TLS, which may be nil. It keeps no connection open.
func NewKafkaTokens(c Credentials, origin *url.URL, secured *tls.Config) *KafkaTokens {
	return &KafkaTokens{grant: NewGrant(c, httpclient.New(httpclient.Config{
		Origin: origin, TLS: secured, Proxy: httpclient.EnvironmentProxy(origin),
		Name: "the token endpoint", URLKey: "kafka.sasl.oauth2.token_url", TLSKey: "kafka.sasl.oauth2.tls",
	}))}
}

// Get waits only if there is no token that holds.
func (k *KafkaTokens) Get(ctx context.Context) (string, error) {
	k.mu.Lock()
	token := k.token
	k.mu.Unlock()
	if time.Now().Before(token.RenewAt) {
		return token.Text, nil
	}
	renewed := k.fetches.DoChan("", func() (any, error) { return k.renew() })
	if time.Until(token.Expiry) > token.Expiry.Sub(token.RenewAt)/4 {
		return token.Text, nil
	}
	select {
	case result := <-renewed:
		text, _ := result.Val.(string)
		return text, result.Err
	case <-ctx.Done():
		return "", fmt.Errorf("%w (%w)", connect.ErrNoToken, ctx.Err())
	}
}

// renew outlives the connection that began it, since others wait for it too. Only it uses the failure.
func (k *KafkaTokens) renew() (string, error) {
	if time.Since(k.failedAt) < fetchPause {
		return "", k.failure
	}
	ctx, cancel := context.WithTimeout(context.Background(), fetchTimeout)
	defer cancel()
	token, err := k.grant.Fetch(ctx)
	switch {
	case err == nil:
		k.mu.Lock()
		defer k.mu.Unlock()
		k.token, k.fetchedAt = token, time.Now()
		return token.Text, nil
	case errors.Is(err, ErrRefused):
		err = connect.Insecure("%v: correct kafka.sasl.oauth2", err)
	case !errors.Is(err, connect.ErrSecurity):
		err = fmt.Errorf("%w (%w)", connect.ErrNoToken, err)
	}
	k.failure, k.failedAt = err, time.Now()
	return "", err
}

// Drop forgets a token that a broker has refused, unless it is too new to be worth replacing.
func (k *KafkaTokens) Drop(text string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.token.Text == text && time.Since(k.fetchedAt) >= fetchPause {
		k.token = Token{}
	}
}
