package connect

import (
	"context"

	"github.com/segmentio/kafka-go/sasl"
	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/xdg-go/scram"
)

// The SASL mechanisms, as Kafka names them.
const (
	Plain       = "PLAIN"
	ScramSHA256 = "SCRAM-SHA-256"
	ScramSHA512 = "SCRAM-SHA-512"
	OAuthBearer = "OAUTHBEARER"
)

// SASL is an account at Kafka. Without a mechanism there is none.
type SASL struct {
	Mechanism, Username, Password string
	// Tokens and Extensions are for OAuthBearer, in place of the name and the password.
	Tokens     Tokens
	Extensions map[string]string
}

func (s SASL) mechanism() sasl.Mechanism {
	hash := scram.SHA512
	switch s.Mechanism {
	case "":
		return nil
	case Plain:
		return plain.Mechanism{Username: s.Username, Password: s.Password}
	case OAuthBearer:
		return bearer{s.Tokens, s.Extensions}
	case ScramSHA256:
		hash = scram.SHA256
	}
	// kafka-go's own SCRAM normalises the password, which Kafka does not, and quotes it in an error if it cannot.
	client, _ := hash.NewClientUnprepped(s.Username, s.Password, "") // never fails
	return scramMechanism{s.Mechanism, client}
}

type scramMechanism struct {
	name   string
	client *scram.Client
}

func (m scramMechanism) Name() string { return m.name }

func (m scramMechanism) Start(ctx context.Context) (sasl.StateMachine, []byte, error) {
	conversation := scramConversation{m.client.NewConversation()}
	_, first, err := conversation.Next(ctx, nil)
	return conversation, first, err
}

type scramConversation struct{ *scram.ClientConversation }

func (c scramConversation) Next(_ context.Context, challenge []byte) (done bool, response []byte, err error) {
	text, err := c.Step(string(challenge))
	return c.Done(), []byte(text), err
}
