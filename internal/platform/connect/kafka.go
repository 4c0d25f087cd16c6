package connect

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/segmentio/kafka-go"
)

const (
	clientID = "binlane"
	// MetadataLife is how far the client's idea of the cluster may be behind.
	MetadataLife = time.Second
)

// ErrNoKafka is in what Explain returns while no broker answers, or none lets binlane in.
var ErrNoKafka = errors.New("cannot reach Kafka")

// Kafka is the way to one cluster.
type Kafka struct {
	Brokers  []string
	Security Security
	Client   *kafka.Client
	// Dialer is for consumer groups, which do not go through Client.
	Dialer *kafka.Dialer

	transport   *kafka.Transport
	hasTopicIDs atomic.Bool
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
	mechanism := security.SASL.mechanism()
	// The library does not refresh metadata when a leader moves, so the cache must be short-lived.
	transport := &kafka.Transport{ClientID: clientID, DialTimeout: dialTimeout, MetadataTTL: MetadataLife, TLS: security.TLS, SASL: mechanism}
	return &Kafka{
		Brokers:   brokers,
		Security:  security,
		Client:    &kafka.Client{Addr: kafka.TCP(brokers...), Transport: transport, Timeout: 10 * time.Second},
		Dialer:    &kafka.Dialer{ClientID: clientID, Timeout: dialTimeout, TLS: security.TLS, SASLMechanism: mechanism},
		transport: transport,
	}
}

// Explain adds the fix to a failure to reach the cluster. While no broker answers,
// the library goes on answering from the last metadata that it saw, which a broker
// may have given as it shut down. So whatever err says, the cluster is asked.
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
	if HungUp(err) {
		// A listener that wants other TLS or SASL hangs up without a word, as a proxy does whose broker is down.
		fix = "start it, or make kafka.tls and kafka.sasl fit the listener in kafka.brokers"
	}
	return fmt.Errorf("%w at %s: %s (%w)", ErrNoKafka, strings.Join(k.Brokers, ", "), fix, err)
}

// mismatch returns an ErrSecurity if err is a listener's refusal of binlane's TLS or SASL, and otherwise nil.
func (k *Kafka) mismatch(err error) error {
	peer := Peer{Name: "Kafka at " + strings.Join(k.Brokers, ", "), Section: "kafka.tls"}
	var fix string
	switch {
	case errors.Is(err, kafka.SASLAuthenticationFailed):
		fix = "correct kafka.sasl.username, kafka.sasl.password or kafka.sasl.mechanism"
	case errors.Is(err, kafka.UnsupportedSASLMechanism):
		fix = "set kafka.sasl.mechanism to one that the listener has"
	case errors.Is(err, kafka.IllegalSASLState):
		fix = "name a listener that has SASL in kafka.brokers, or remove kafka.sasl"
	default:
		return peer.Explain(err)
	}
	return Insecure("SASL with %s failed for user %q (%v): %s", peer.Name, k.Security.SASL.Username, err, fix)
}

// Reach fails unless a broker answers.
func (k *Kafka) Reach(ctx context.Context) error {
	_, err := k.Client.ApiVersions(ctx, &kafka.ApiVersionsRequest{})
	return k.Explain(ctx, err)
}

// Close closes the connections.
func (k *Kafka) Close() { k.transport.CloseIdleConnections() }
