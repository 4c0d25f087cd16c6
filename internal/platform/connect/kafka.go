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
	mismatch := k.mismatch(ctx, err)
	if mismatch == nil && !unreachable(err) {
		ctx, cancel := context.WithTimeout(ctx, dialTimeout)
		defer cancel()
		_, silence := k.Client.ApiVersions(ctx, &kafka.ApiVersionsRequest{})
		if mismatch = k.mismatch(ctx, silence); mismatch == nil && !unreachable(silence) {
			return err
		}
		err = silence
	}
	if mismatch != nil {
		return &securityError{text: mismatch.Error(), also: ErrNoKafka}
	}
	return fmt.Errorf("%w at %s: start it, or correct kafka.brokers and the brokers' advertised listeners (%w)",
		ErrNoKafka, strings.Join(k.Brokers, ", "), err)
}

// Reach fails unless a broker answers.
func (k *Kafka) Reach(ctx context.Context) error {
	_, err := k.Client.ApiVersions(ctx, &kafka.ApiVersionsRequest{})
	return k.Explain(ctx, err)
}

// Close closes the connections.
func (k *Kafka) Close() { k.transport.CloseIdleConnections() }
