package stack

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"
)

const clusterSize = 3

// KafkaCluster is three Apache Kafka nodes, each both broker and controller. A
// topic has one replica by default, as on any new cluster. A write needs two replicas of a topic that has them.
type KafkaCluster struct {
	// Brokers[i] has the node id i+1.
	Brokers [clusterSize]*Kafka
	// Proxies[i] is what Brokers[i] advertises to clients. The brokers reach each other directly.
	Proxies [clusterSize]*Proxy
}

// The places of a cluster node's ports.
const (
	clientPort = iota
	quorumPort
	replicationPort
	nodePorts
)

// StartKafkaCluster starts an empty cluster from local programs, never in Docker,
// and returns once each broker serves metadata.
func StartKafkaCluster(ctx context.Context) (_ *KafkaCluster, err error) {
	programs, err := findLightKafka(ctx)
	if err != nil {
		fix := fmt.Sprintf("Install one of: micromamba, which then fetches Java and Maven; or Java %d or later and Maven, on the PATH.", oldestJava)
		return nil, unavailable("a cluster of Apache Kafka", fix, err)
	}
	programs = programs.with("-Xmx320m") // three nodes share the machine
	c := &KafkaCluster{}
	defer func() {
		if err != nil {
			err = errors.Join(err, c.Close())
		}
	}()
	for i := range c.Brokers {
		c.Brokers[i] = newKafka()
		if err := c.Brokers[i].server.reserve(nodePorts); err != nil {
			return nil, err
		}
		if c.Proxies[i], err = StartProxy(c.Brokers[i].Addr()); err != nil {
			return nil, err
		}
	}
	id := newClusterID()
	// No node is ready before a majority runs.
	starts, ctx := errgroup.WithContext(ctx)
	for i, broker := range c.Brokers {
		starts.Go(func() error {
			return broker.server.open(ctx, 0, func() (host, error) { return programs.host(ctx, id, c.properties(i)) })
		})
	}
	if err := starts.Wait(); err != nil {
		return nil, err
	}
	return c, nil
}

// Addrs returns the addresses for clients.
func (c *KafkaCluster) Addrs() []string {
	addrs := make([]string, clusterSize)
	for i, proxy := range c.Proxies {
		addrs[i] = proxy.Addr()
	}
	return addrs
}

// Close kills the brokers and deletes their data.
func (c *KafkaCluster) Close() (err error) {
	for i := range clusterSize {
		if c.Proxies[i] != nil {
			err = errors.Join(err, c.Proxies[i].Close())
		}
		if c.Brokers[i] != nil {
			err = errors.Join(err, c.Brokers[i].Close())
		}
	}
	return err
}

func (c *KafkaCluster) properties(node int) []string {
	voters := make([]string, clusterSize)
	for i, broker := range c.Brokers {
		voters[i] = strconv.Itoa(i+1) + "@" + address(broker.server.ports[quorumPort])
	}
	ports := c.Brokers[node].server.ports
	replication := "REPLICATION://" + address(ports[replicationPort])
	return append([]string{
		"node.id=" + strconv.Itoa(node+1),
		"controller.quorum.voters=" + strings.Join(voters, ","),
		"listeners=PLAINTEXT://" + address(ports[clientPort]) + ",CONTROLLER://" + address(ports[quorumPort]) + "," + replication,
		"advertised.listeners=PLAINTEXT://" + c.Proxies[node].Addr() + "," + replication,
		"listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,REPLICATION:PLAINTEXT",
		"inter.broker.listener.name=REPLICATION",
		"log.dirs=data",
		"offsets.topic.replication.factor=3",
		"min.insync.replicas=2",
		"auto.leader.rebalance.enable=false",
		// A killed broker's partitions get new leaders after four seconds, not nine.
		"broker.heartbeat.interval.ms=500",
		"broker.session.timeout.ms=4000",
	}, commonKafkaProperties...)
}
