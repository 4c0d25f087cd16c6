package stack

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/google/uuid"
	"github.com/ory/dockertest/v3"
	"github.com/segmentio/kafka-go"
)

// kafkaImageTag is the release that runs in Docker, here and in docker-compose.yml.
const kafkaImageTag = "4.1.0"

// Kafka is one Apache Kafka node, both broker and controller. As Kafka does
// by default, it creates a topic for a client that asks it to. Its methods are safe for concurrent use.
type Kafka struct{ server server }

// StartKafka starts an empty Apache Kafka 4.4 (4.1 in Docker) and returns once
// it serves metadata. ctx bounds the start, which may include an install, but
// not the server's life.
func StartKafka(ctx context.Context) (*Kafka, error) { return startKafka(ctx, findKafka) }

// StartLightKafka is [StartKafka] with Java tuned for a cheap start. It is for tests, not for measurements.
func StartLightKafka(ctx context.Context) (*Kafka, error) { return startKafka(ctx, findLightKafka) }

type kafkaFinder func(context.Context) (kafkaPrograms, error)

func startKafka(ctx context.Context, find kafkaFinder) (*Kafka, error) {
	k := newKafka()
	err := k.server.open(ctx, 2, func() (host, error) { return kafkaHost(ctx, find, k.server.ports[0], k.server.ports[1]) })
	if err != nil {
		return nil, err
	}
	return k, nil
}

func newKafka() *Kafka {
	k := &Kafka{}
	k.server.name, k.server.probe = "Apache Kafka", k.ping
	return k
}

// Addr returns the broker's address, as "127.0.0.1:port".
func (k *Kafka) Addr() string { return k.server.addr() }

// PID returns the broker's process id, or 0 if it is stopped or in Docker.
func (k *Kafka) PID() int { return k.server.pid() }

// Stop shuts the broker down cleanly, and keeps its port and data for Start.
func (k *Kafka) Stop() error { return k.server.stop() }

// Kill ends the broker as kill -9 does, and keeps its port and data for Start.
func (k *Kafka) Kill() error { return k.server.crash() }

// Start starts a stopped broker again and returns once it serves metadata.
func (k *Kafka) Start(ctx context.Context) error { return k.server.start(ctx) }

// Close kills the broker and deletes its data. Further calls do nothing.
func (k *Kafka) Close() error { return k.server.close() }

func (k *Kafka) ping(ctx context.Context) (err error) {
	conn, err := kafka.DialContext(ctx, "tcp", k.Addr())
	if err != nil {
		return err
	}
	// A starting broker accepts connections long before it answers on them.
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	defer func() { err = errors.Join(err, conn.Close()) }()
	brokers, err := conn.Brokers()
	if err == nil && len(brokers) == 0 {
		return errors.New("the broker has not registered yet")
	}
	return err
}

func kafkaHost(ctx context.Context, find kafkaFinder, port, controllerPort int) (host, error) {
	programs, localErr := find(ctx)
	if localErr == nil {
		return programs.host(ctx, newClusterID(), kafkaProperties(loopback, port, controllerPort, "data"))
	}
	if ctx.Err() != nil {
		return nil, fmt.Errorf("start Apache Kafka: %w", context.Cause(ctx))
	}
	engine, dockerErr := findDocker(ctx)
	if dockerErr != nil {
		fix := fmt.Sprintf("Install one of: micromamba, which then fetches Java and Maven; Java %d or later and Maven, on the PATH; or Docker.", oldestJava)
		return nil, unavailable("Apache Kafka", fix, localErr, dockerErr)
	}
	// The port is the same inside, so the advertised address is right on both sides.
	var env []string
	for _, property := range kafkaProperties("", port, controllerPort, "/var/lib/kafka/data") {
		name, value, _ := strings.Cut(property, "=")
		env = append(env, "KAFKA_"+strings.ToUpper(strings.ReplaceAll(name, ".", "_"))+"="+value)
	}
	return engine.newHost(ctx, "kafka", dockertest.RunOptions{
		Repository: "apache/kafka",
		Tag:        kafkaImageTag,
		Env:        append(env, "CLUSTER_ID="+newClusterID()),
	}, port, port)
}

// host formats a node's data folder.
func (p kafkaPrograms) host(ctx context.Context, clusterID string, properties []string) (host, error) {
	return newLocalHost("kafka", p.java, func(folder *scratch) ([]string, error) {
		const file = "server.properties"
		if err := os.WriteFile(folder.path(file), []byte(strings.Join(properties, "\n")+"\n"), 0o600); err != nil {
			return nil, err
		}
		format := p.args(folder, "kafka.tools.StorageTool", "format", "--cluster-id="+clusterID, "--config", file)
		if err := folder.run(ctx, p.java, format...); err != nil {
			return nil, fmt.Errorf("format Kafka's data folder: %w", err)
		}
		return p.args(folder, "kafka.Kafka", file), nil
	})
}

var commonKafkaProperties = []string{
	"process.roles=broker,controller",
	"controller.listener.names=CONTROLLER",
	"offsets.topic.num.partitions=1",
	"group.initial.rebalance.delay.ms=0",
	"group.min.session.timeout.ms=1000",      // so that a test need not wait long for a killed member
	"log.cleaner.backoff.ms=500",             // or for a compaction
	"log.cleaner.dedupe.buffer.size=8388608", // the default is 128 MB of the heap
}

// kafkaProperties configures a single node. An empty bind is every interface.
func kafkaProperties(bind string, port, controllerPort int, dataDir string) []string {
	return append([]string{
		"node.id=1",
		"controller.quorum.voters=1@" + address(controllerPort),
		"listeners=PLAINTEXT://" + bind + ":" + strconv.Itoa(port) + ",CONTROLLER://" + address(controllerPort),
		"advertised.listeners=PLAINTEXT://" + address(port),
		"log.dirs=" + dataDir,
		"offsets.topic.replication.factor=1",
		"transaction.state.log.replication.factor=1", "transaction.state.log.min.isr=1", "transaction.state.log.num.partitions=1",
	}, commonKafkaProperties...)
}

// newClusterID returns 16 random bytes as Kafka writes them. None begins with a
// dash, which Kafka's tools would take for a flag.
func newClusterID() string {
	id := uuid.New()
	id[0] &= 0x7f
	return base64.RawURLEncoding.EncodeToString(id[:])
}
