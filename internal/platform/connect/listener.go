package connect

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"strings"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func (k *Kafka) peer() Peer {
	return Peer{Name: "Kafka at " + strings.Join(k.Brokers, ", "), Section: "kafka.tls", TLS: k.Security.TLS}
}

// mismatch returns an ErrSecurity if err comes from a listener that wants other TLS or SASL, and otherwise nil.
func (k *Kafka) mismatch(ctx context.Context, err error) error {
	peer, account := k.peer(), k.Security.SASL
	switch explained := peer.Explain(err); {
	case explained != nil:
		return explained
	case errors.Is(err, kafka.SASLAuthenticationFailed):
		return Insecure("%s refused user %q or its password for %s: correct kafka.sasl.username, kafka.sasl.password or kafka.sasl.mechanism",
			peer.Name, account.Username, account.Mechanism)
	case errors.Is(err, kafka.IllegalSASLState):
		return Insecure("%s has no SASL on that listener: name one that has it in kafka.brokers, or remove kafka.sasl", peer.Name)
	case !HungUp(err) && !errors.Is(err, kafka.UnsupportedSASLMechanism):
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	for _, broker := range k.Brokers {
		if found := k.examine(ctx, broker); found != nil {
			return found
		}
	}
	return nil
}

// examine finds out what a listener speaks. One that is spoken to otherwise hangs up without a
// word, as a proxy does whose broker is down, so only an answer counts. No secret is sent.
func (k *Kafka) examine(ctx context.Context, broker string) error {
	peer := k.peer()
	peer.Name = "Kafka at " + broker
	mechanisms, err := askMechanisms(ctx, broker, peer.TLS)
	offered, mine := strings.Join(mechanisms, ", "), k.Security.SASL.Mechanism
	switch {
	case peer.Explain(err) != nil:
		return peer.Explain(err)
	case err != nil && peer.TLS == nil:
		if SpeaksTLS(ctx, broker) {
			return Insecure("%s speaks TLS on that listener: add kafka.tls, with its ca_file", peer.Name)
		}
	case err != nil:
		if _, err := askMechanisms(ctx, broker, nil); err == nil {
			return peer.plaintext()
		}
	case offered != "" && mine == "":
		return Insecure("%s wants SASL on that listener: add kafka.sasl, with one of the mechanisms %s", peer.Name, offered)
	case offered != "" && !strings.Contains(offered, mine):
		return Insecure("%s does not take %s on that listener: set kafka.sasl.mechanism to one of %s", peer.Name, mine, offered)
	}
	return nil
}

// askMechanisms returns the listener's SASL mechanisms, if it has any. It fails unless a broker answers.
func askMechanisms(ctx context.Context, broker string, config *tls.Config) ([]string, error) {
	dial := new(net.Dialer).DialContext
	if config != nil {
		dial = (&tls.Dialer{Config: config}).DialContext
	}
	conn, err := dial(ctx, "tcp", broker)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if err := exchange(conn, kmsg.NewPtrApiVersionsRequest(), &kmsg.ApiVersionsResponse{}); err != nil {
		return nil, err
	}
	var answer kmsg.SASLHandshakeResponse
	if exchange(conn, &kmsg.SASLHandshakeRequest{Version: 1, Mechanism: "NONE"}, &answer) == nil && answer.ErrorCode == int16(kafka.UnsupportedSASLMechanism) {
		return answer.SupportedMechanisms, nil
	}
	return nil, nil
}
