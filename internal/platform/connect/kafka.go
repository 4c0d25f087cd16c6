package connect

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/binlane/binlane/internal/platform/broker"
)

// KafkaTimeout is how long a request may take, unless its caller has less.
const KafkaTimeout = 10 * time.Second

// ErrNoKafka is in what Explain returns while no broker answers, or none lets binlane in.
var ErrNoKafka = errors.New("cannot reach Kafka")

// Kafka is the way to one cluster.
type Kafka struct {
	Brokers  []string
	Security Security
	Client   *kafka.Client
	// Transport is the client's, for the requests that the client lacks.
	Transport *broker.Transport
}

// Security is how every connection to a cluster is secured.
type Security struct {
	// TLS is nil for plaintext.
	TLS  *tls.Config
	SASL SASL
}

// Identifies reports whether there can be an account, and so ACLs for it.
func (s Security) Identifies() bool { return s.TLS != nil || s.SASL.Mechanism != "" }

// NewKafka is NewSecuredKafka for a plaintext listener without SASL.
func NewKafka(brokers []string) *Kafka { return NewSecuredKafka(brokers, Security{}) }

// NewSecuredKafka connects when first used. Close it when done.
func NewSecuredKafka(brokers []string, security Security) *Kafka {
	transport := broker.New(broker.Config{Seeds: brokers, TLS: security.TLS, SASL: security.SASL.mechanism()})
	return &Kafka{
		Brokers:   brokers,
		Security:  security,
		Client:    &kafka.Client{Addr: kafka.TCP(brokers...), Transport: transport, Timeout: KafkaTimeout},
		Transport: transport,
	}
}

// Explain adds the fix to a failure to reach the cluster. A broker that shuts down refuses
// requests in many words, so whatever err says, the cluster is asked.
func (k *Kafka) Explain(ctx context.Context, err error) error {
	if err == nil || errors.Is(err, ErrNoKafka) {
		return err
	}
	mismatch := k.mismatch(err)
	if mismatch == nil && !unreachable(err) {
		ctx, cancel := context.WithTimeout(ctx, dialTimeout)
		defer cancel()
		_, silence := k.Client.ApiVersions(ctx, &kafka.ApiVersionsRequest{})
		mismatch = k.mismatch(silence)
		if mismatch == nil && !unreachable(silence) {
			return err
		}
		err = silence
	}
	if mismatch != nil {
		return &securityError{text: mismatch.Error(), also: ErrNoKafka}
	}
	fix := "start it, or correct kafka.brokers and the brokers' advertised listeners"
	if errors.Is(err, ErrNoToken) {
		fix = "start the issuer of its tokens, or correct kafka.sasl.oauth2.token_url"
	} else if HungUp(err) || errors.Is(err, broker.ErrNotKafka) {
		// A listener that wants other TLS or SASL hangs up without a word, as a proxy does whose broker is down.
		fix = "start it, or make kafka.tls and kafka.sasl fit the listener in kafka.brokers"
	}
	return fmt.Errorf("%w at %s: %s (%w)", ErrNoKafka, strings.Join(k.Brokers, ", "), fix, err)
}

// mismatch returns an ErrSecurity if err is a listener's refusal of binlane's TLS or SASL, and otherwise nil.
func (k *Kafka) mismatch(err error) error {
	peer := Peer{Name: "Kafka at " + strings.Join(k.Brokers, ", "), Section: "kafka.tls"}
	var fix string
	account := fmt.Sprintf("user %q", k.Security.SASL.Username)
	if k.Security.SASL.Tokens != nil {
		account = "the token"
	}
	switch {
	case errors.Is(err, kafka.SASLAuthenticationFailed) && k.Security.SASL.Tokens != nil:
		fix = "have kafka.sasl give a token that has not expired, with the issuer, audience, scope and extensions that the brokers want"
	case errors.Is(err, kafka.SASLAuthenticationFailed):
		fix = "correct kafka.sasl.username, kafka.sasl.password or kafka.sasl.mechanism"
	case errors.Is(err, kafka.UnsupportedSASLMechanism):
		fix = "set kafka.sasl.mechanism to one that the listener has"
	case errors.Is(err, kafka.IllegalSASLState):
		fix = "name a listener that has SASL in kafka.brokers, or remove kafka.sasl"
	default:
		return peer.Explain(err)
	}
	return Insecure("SASL with %s failed for %s (%v): %s", peer.Name, account, err, fix)
}

// Reach fails unless a broker answers.
func (k *Kafka) Reach(ctx context.Context) error {
	_, err := k.Client.ApiVersions(ctx, &kafka.ApiVersionsRequest{})
	return k.Explain(ctx, err)
}

// Close closes the connections.
func (k *Kafka) Close() { k.Transport.Close() }
