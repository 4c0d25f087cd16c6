package faults

import (
	"fmt"
	"strings"
	"testing"

	"github.com/segmentio/kafka-go"

	"github.com/binlane/binlane/internal/dev/rig"
	"github.com/binlane/binlane/internal/dev/stack/sidecar"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/platform/connect"
)

// testReplicas is here because only this package's test starts three brokers. Their default is one replica.
func testReplicas(t *testing.T, servers *harness) {
	name := stacktest.Schema(t, servers.db)
	stacktest.Exec(t, servers.db, strings.ReplaceAll(`
		CREATE TABLE {name}.transfers (id BIGINT PRIMARY KEY, user_id BIGINT, status VARCHAR(16), amount INT);
		CREATE TABLE {name}.outbox (id BIGINT PRIMARY KEY, type VARCHAR(16), user_id BIGINT, payload TEXT)`, "{name}", name))
	configure := func(factor string) sidecar.Program {
		program, err := servers.Configure(rig.Config{
			Name: name, DSN: servers.mysql.DSN(), Table: name + ".transfers", Fields: []string{"amount"}, Brokers: servers.kafka.Addrs()[:1],
			Kafka: fmt.Sprintf("topic: %s.transfers, partitions: 1, %s", name, factor),
			Sections: []string{
				fmt.Sprintf(`outboxes: [{name: events, table: %[1]s.outbox, topic: "%[1]s.{type}", columns: {message_id: id, type: type, key: user_id, payload: payload}}]`, name),
				fmt.Sprintf("feeds: [{name: feed, table: %[1]s.transfers, topic: %[1]s.feed}]", name),
			},
		})
		if err != nil {
			t.Fatal(err)
		}
		return program
	}
	cluster := connect.NewKafka(servers.kafka.Addrs())
	defer cluster.Close()
	// relay has the outbox create the topic of a type, and requires each topic to be as described.
	relay := func(program sidecar.Program, messageID int, kind string, want map[string]string) {
		p, err := program.Serve("relay")
		if err != nil {
			t.Fatal(err)
		}
		defer p.Kill()
		if err := p.AwaitReady(t.Context()); err != nil {
			t.Fatal(err)
		}
		stacktest.Exec(t, servers.db, "INSERT INTO "+name+".transfers VALUES (?, 1, 'DELAY', 1)", messageID)
		stacktest.Exec(t, servers.db, "INSERT INTO "+name+".outbox VALUES (?, ?, 1, '{}')", messageID, kind)
		for topic, want := range want {
			if got := awaitReplicas(t, cluster, name+"."+topic); got != want {
				t.Errorf("topic %s has %s, want %s", topic, got, want)
			}
		}
		if err := p.Stop(); err != nil {
			t.Error(err)
		}
	}

	const fitting = "3 replicas, and its own min.insync.replicas of 2"
	relay(configure(""), 1, "paid", map[string]string{"transfers": fitting, "feed": fitting, "paid": fitting})
	relay(configure("replication_factor: -1"), 2, "refunded", map[string]string{"refunded": "1 replicas"})
}

// awaitReplicas describes a topic once the brokers know it.
func awaitReplicas(t *testing.T, cluster *connect.Kafka, topic string) (found string) {
	stacktest.Eventually(t, "topic "+topic, func() bool {
		metadata, err := cluster.Client.Metadata(t.Context(), &kafka.MetadataRequest{Topics: []string{topic}})
		if err != nil || len(metadata.Topics) == 0 || len(metadata.Topics[0].Partitions) == 0 {
			return false
		}
		described, err := cluster.Client.DescribeConfigs(t.Context(), &kafka.DescribeConfigsRequest{Resources: []kafka.DescribeConfigRequestResource{
			{ResourceType: kafka.ResourceTypeTopic, ResourceName: topic, ConfigNames: []string{"min.insync.replicas"}},
		}})
		if err != nil || described.Resources[0].Error != nil {
			return false
		}
		found = fmt.Sprintf("%d replicas", len(metadata.Topics[0].Partitions[0].Replicas))
		const fromTopic = 1
		if inSync := described.Resources[0].ConfigEntries[0]; inSync.ConfigSource == fromTopic {
			found += ", and its own min.insync.replicas of " + inSync.ConfigValue
		}
		return true
	})
	return found
}
