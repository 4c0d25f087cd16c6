package stack

import (
	"context"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"errors"
	"fmt"
	"hash"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/segmentio/kafka-go"
)

// securedListeners are named after their protocols, and have the ports after the controller's.
var securedListeners = []string{"SSL", "SASL_PLAINTEXT", "SASL_SSL"}

// KafkaSecurity says whom a secured broker lets in.
type KafkaSecurity struct {
	// Authority has signed Server, and the certificates of clients.
	Authority, Server Certificate
	// User and Password are an account for every mechanism.
	User, Password string
	// SessionLife is connections.max.reauth.ms, or 0 for sessions that last as long as their tokens.
	SessionLife time.Duration
}

// SecuredKafka is a broker that allows only what ACLs do. Its plain address is for the administrator.
type SecuredKafka struct {
	*Kafka
	// SSL needs a client certificate. SASLPlaintext takes PLAIN, SCRAM-SHA-256 and an [UnsignedToken] by OAUTHBEARER.
	// SASLSSL takes PLAIN and both kinds of SCRAM.
	SSL, SASLPlaintext, SASLSSL string
}

// StartSecuredKafka starts one from local programs, never in Docker. The account may take a moment more to exist.
func StartSecuredKafka(ctx context.Context, security KafkaSecurity) (*SecuredKafka, error) {
	programs, err := findLightKafka(ctx)
	if err != nil {
		return nil, unavailable("Apache Kafka with TLS", fmt.Sprintf("Install micromamba, or Java %d or later and Maven.", oldestJava), err)
	}
	k := newKafka()
	err = k.server.open(ctx, 2+len(securedListeners), func() (host, error) {
		properties, err := security.properties(k.server.ports)
		if err != nil {
			return nil, err
		}
		return programs.host(ctx, newClusterID(), properties)
	})
	if err != nil {
		return nil, err
	}
	if err := security.addScramUser(ctx, k.Addr()); err != nil {
		return nil, errors.Join(fmt.Errorf("add a SCRAM account to Kafka: %w", err), k.Close())
	}
	ports := k.server.ports[2:]
	return &SecuredKafka{k, address(ports[0]), address(ports[1]), address(ports[2])}, nil
}

// UnsignedToken returns a JSON web token for a user, which Kafka's default validator takes until it expires.
func UnsignedToken(user string, expires time.Time) string {
	encode := base64.RawURLEncoding.EncodeToString
	claims := fmt.Appendf(nil, `{"sub":%q,"exp":%d,"jti":%q}`, user, expires.Unix(), rand.Text())
	return encode([]byte(`{"alg":"none"}`)) + "." + encode(claims) + "."
}

func (s KafkaSecurity) properties(ports []int) ([]string, error) {
	properties := kafkaProperties(loopback, ports[0], ports[1], "data")
	for i, property := range properties {
		if strings.HasPrefix(property, "listeners=") || strings.HasPrefix(property, "advertised.listeners=") {
			for j, name := range securedListeners {
				properties[i] += "," + name + "://" + address(ports[2+j])
			}
		}
	}
	for name, path := range map[string]string{
		"ssl.keystore.key": s.Server.KeyFile, "ssl.keystore.certificate.chain": s.Server.CertFile, "ssl.truststore.certificates": s.Authority.CertFile,
	} {
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		properties = append(properties, name+"="+strings.ReplaceAll(string(text), "\n", `\n`))
	}
	// A properties file is Latin-1, with \u for the rest.
	plain := "org.apache.kafka.common.security.plain.PlainLoginModule required user_" + s.User + "=" + strconv.QuoteToASCII(s.Password) + ";"
	const scram = "org.apache.kafka.common.security.scram.ScramLoginModule required;"
	return slices.Concat(properties, []string{
		"listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SSL:SSL,SASL_PLAINTEXT:SASL_PLAINTEXT,SASL_SSL:SASL_SSL",
		"authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer",
		"super.users=User:ANONYMOUS",
		"ssl.keystore.type=PEM", "ssl.truststore.type=PEM", "listener.name.ssl.ssl.client.auth=required",
		"num.network.threads=1",
		"listener.name.sasl_plaintext.sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,OAUTHBEARER",
		`listener.name.sasl_plaintext.oauthbearer.sasl.jaas.config=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker";`,
		"connections.max.reauth.ms=" + strconv.FormatInt(s.SessionLife.Milliseconds(), 10),
		"listener.name.sasl_plaintext.plain.sasl.jaas.config=" + plain,
		"listener.name.sasl_plaintext.scram-sha-256.sasl.jaas.config=" + scram,
		"listener.name.sasl_ssl.sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
		"listener.name.sasl_ssl.plain.sasl.jaas.config=" + plain,
		"listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config=" + scram,
		"listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config=" + scram,
	}), nil
}

func (s KafkaSecurity) addScramUser(ctx context.Context, broker string) error {
	const iterations = 4096
	transport := &kafka.Transport{}
	defer transport.CloseIdleConnections()
	client := &kafka.Client{Addr: kafka.TCP(broker), Transport: transport}
	// Kafka takes one change for a user in a request.
	for mechanism, digest := range map[kafka.ScramMechanism]func() hash.Hash{kafka.ScramMechanismSha256: sha256.New, kafka.ScramMechanismSha512: sha512.New} {
		salt := []byte(rand.Text())
		salted, err := pbkdf2.Key(digest, s.Password, salt, iterations, digest().Size())
		if err != nil {
			return err
		}
		answer, err := client.AlterUserScramCredentials(ctx, &kafka.AlterUserScramCredentialsRequest{Upsertions: []kafka.UserScramCredentialsUpsertion{
			{Name: s.User, Mechanism: mechanism, Iterations: iterations, Salt: salt, SaltedPassword: salted},
		}})
		if err == nil {
			err = answer.Results[0].Error
		}
		if err != nil {
			return err
		}
	}
	return nil
}
