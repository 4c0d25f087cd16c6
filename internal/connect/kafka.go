package connect

import (
	"context"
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

// ErrNoKafka is in what Explain returns while no broker answers.
var ErrNoKafka = errors.New("cannot reach Kafka")

// Kafka is the way to one cluster.
type Kafka struct {
	Brokers []string
	Client  *kafka.Client
	// Dialer is for consumer groups, which do not go through Client.
	Dialer *kafka.Dialer

	transport   *kafka.Transport
	hasTopicIDs atomic.Bool
}

// NewKafka connects when first used. Close it when done.
func NewKafka(brokers []string) *Kafka {
	// The library does not refresh metadata when a leader moves, so the cache must be short-lived.
	transport := &kafka.Transport{ClientID: clientID, DialTimeout: dialTimeout, MetadataTTL: MetadataLife}
	return &Kafka{
		Brokers:   brokers,
		Client:    &kafka.Client{Addr: kafka.TCP(brokers...), Transport: transport, Timeout: 10 * time.Second},
		Dialer:    &kafka.Dialer{ClientID: clientID, Timeout: dialTimeout},
		transport: transport,
	}
}

// Explain adds the fix to a failure to reach the cluster. While no broker answers,
// the library goes on answering from the last metadata that it saw, which a broker
// may have given as it shut down. So whatever err says, the cluster is asked.
func (k *Kafka) Explain(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if !unreachable(err) {
		ctx, cancel := context.WithTimeout(ctx, dialTimeout)
		defer cancel()
		_, silence := k.Client.ApiVersions(ctx, &kafka.ApiVersionsRequest{})
		if !unreachable(silence) {
			return err
		}
		err = silence
	}
	return fmt.Errorf("%w at %s: start it, or correct kafka.brokers and the brokers' advertised listeners (%w)",
		ErrNoKafka, strings.Join(k.Brokers, ", "), err)
}

// Close closes the connections.
func (k *Kafka) Close() { k.transport.CloseIdleConnections() }
