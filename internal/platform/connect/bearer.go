package connect

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/segmentio/kafka-go/sasl"

	"github.com/binlane/binlane/internal/platform/secretfile"
)

// ErrNoToken means that the issuer of tokens is down or busy.
var ErrNoToken = errors.New("there is no token from kafka.sasl.oauth2.token_url")

// Tokens are where the bearer tokens of a cluster's connections come from.
type Tokens interface {
	Get(context.Context) (string, error)
	// Drop is told of one that a broker has refused.
	Drop(token string)
}

// TokenFile is read for each connection, since another program renews it.
type TokenFile string

// Get ignores space around the token.
func (f TokenFile) Get(context.Context) (string, error) {
	text, err := secretfile.Read(string(f))
	if err != nil {
		return "", Insecure("%v: correct kafka.sasl.token_file, or start what writes it", err)
	}
	token := strings.TrimSpace(text)
	if !isToken(token) {
		return "", Insecure("%s is not one token on one line: have kafka.sasl.token_file hold the access token alone, without Bearer or JSON", f)
	}
	return token, nil
}

// Drop does nothing.
func (TokenFile) Drop(string) {}

func isToken(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' || r == '"' })
}

// bearer is SASL OAUTHBEARER, as RFC 7628 has it.
type bearer struct {
	tokens     Tokens
	extensions map[string]string
}

func (bearer) Name() string { return OAuthBearer }

func (b bearer) Start(ctx context.Context) (sasl.StateMachine, []byte, error) {
	token, err := b.tokens.Get(ctx)
	if err != nil {
		return nil, nil, err
	}
	says := []byte("n,,\x01auth=Bearer " + token + "\x01")
	for _, name := range slices.Sorted(maps.Keys(b.extensions)) {
		says = fmt.Appendf(says, "%s=%s\x01", name, b.extensions[name])
	}
	return bearerConversation{b.tokens, token}, append(says, 1), nil
}

type bearerConversation struct {
	tokens Tokens
	token  string
}

// Next acknowledges a challenge, which is always a refusal. The broker then fails the request with its reason.
func (bearerConversation) Next(_ context.Context, challenge []byte) (done bool, response []byte, err error) {
	if len(challenge) == 0 {
		return true, nil, nil
	}
	return false, []byte{1}, nil
}

// Refused makes it a broker.Refusable. Not every broker sends a challenge first.
func (c bearerConversation) Refused() { c.tokens.Drop(c.token) }
