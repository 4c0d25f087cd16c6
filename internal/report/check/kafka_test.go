package check_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/payout/binding"
	"github.com/binlane/binlane/internal/report/check"
)

// await is for Kafka, whose brokers learn of a change a moment after it is made.
func (f *fixture) await(name string, result check.Result, words string) (found findings) {
	f.t.Helper()
	stacktest.Eventually(f.t, name+" to be "+string(result), func() bool {
		found = f.check()
		return slices.ContainsFunc(found.all, func(finding check.Finding) bool {
			return finding.Name() == name && finding.Result == result && strings.Contains(finding.Found, words)
		})
	})
	return found
}

func (f *fixture) createTopic(replicas int, settings ...kafka.ConfigEntry) {
	f.t.Helper()
	f.createNamedTopic(f.Topic.Name, replicas, settings...)
}

func (f *fixture) createNamedTopic(name string, replicas int, settings ...kafka.ConfigEntry) {
	f.t.Helper()
	created, err := f.Kafka.Client.CreateTopics(f.t.Context(), &kafka.CreateTopicsRequest{Topics: []kafka.TopicConfig{
		{Topic: name, NumPartitions: 2, ReplicationFactor: replicas, ConfigEntries: settings},
	}})
	must(f.t, err)
	must(f.t, created.Errors[name]) // so no check has created it
}

// cureTopic makes the change that a finding's kafka-configs.sh would.
func (f *fixture) cureTopic(finding check.Finding) {
	f.t.Helper()
	_, setting, _ := strings.Cut(finding.Fix, "--topic "+f.Topic.Name+" --add-config ")
	name, value, _ := strings.Cut(setting, "=")
	altered, err := f.Kafka.Client.IncrementalAlterConfigs(f.t.Context(), &kafka.IncrementalAlterConfigsRequest{
		Resources: []kafka.IncrementalAlterConfigsRequestResource{{
			ResourceType: kafka.ResourceTypeTopic, ResourceName: f.Topic.Name,
			Configs: []kafka.IncrementalAlterConfigsRequestConfig{{Name: name, Value: value}},
		}},
	})
	must(f.t, err)
	must(f.t, altered.Resources[0].Error)
	f.await(finding.Check, check.OK, "")
}

func TestTheTopicOnApacheKafka(t *testing.T) {
	t.Parallel()
	f := granted(t, stacktest.MySQL(t), "("+usualColumns+")")
	f.useKafka(stacktest.Kafka(t).Addr())
	f.Topic.ReplicationFactor = -1
	found := f.check().wantWrong()
	found.want("topic", check.OK, "does not exist")
	found.want("replication_factor", check.Advice, "default.replication.factor is 1")
	found.want("cleanup.policy", check.OK, "log.cleanup.policy is delete")
	found.want("retention.ms", check.OK, "log.retention.hours is 168")

	f.Topic.ReplicationFactor = 0
	found = f.check().wantWrong()
	found.want("replication_factor", check.Advice, "the new topic's replication factor is 1", "run three brokers")
	found.want("min.insync.replicas", check.OK, "the new topic's min.insync.replicas is 1")

	f.Topic.ReplicationFactor = 3
	f.check().wantWrong("replication_factor").want("replication_factor", check.Wrong, "at most 1")

	faults := map[kafka.ConfigEntry]check.Result{
		{ConfigName: "min.insync.replicas", ConfigValue: "2"}:               check.Wrong,
		{ConfigName: "cleanup.policy", ConfigValue: "compact,delete"}:       check.Wrong,
		{ConfigName: "unclean.leader.election.enable", ConfigValue: "true"}: check.Advice,
		{ConfigName: "retention.ms", ConfigValue: "3600000"}:                check.Advice,
		{ConfigName: "retention.bytes", ConfigValue: "1000000"}:             check.Advice,
	}
	f.createTopic(1, slices.Collect(maps.Keys(faults))...)
	found = f.await("topic", check.OK, "2 partitions")
	found.want("replication_factor", check.Advice, "the topic's replication factor is 1")
	for setting, result := range faults {
		f.cureTopic(found.want(setting.ConfigName, result, setting.ConfigValue))
	}
	f.check().wantWrong()

	_, err := binding.Bind(t.Context(), f.Kafka, f.mustStart().ledger, f.Topic)
	must(t, err)
	pinned := f.Topic.Name
	f.Topic.Name, f.Topic.ReplicationFactor = pinned+"-other", 1
	f.check().wantWrong("topic").want("topic", check.Wrong, "set kafka.topic to "+pinned)

	f.Topic.Name = pinned
	stacktest.DeleteTopic(t, stacktest.Kafka(t).Addr(), pinned)
	f.await("topic", check.Wrong, "was deleted")
	f.createTopic(1)
	f.await("topic", check.Wrong, "made again, which leaves a gap")
}

// Three brokers of Apache Kafka would take too long to start.
func TestAClusterThatCreatesTopicsAtFirstUse(t *testing.T) {
	t.Parallel()
	cluster, err := kfake.NewCluster(kfake.NumBrokers(3), kfake.AllowAutoTopicCreation())
	must(t, err)
	t.Cleanup(cluster.Close)
	f := granted(t, stacktest.MySQL(t), "("+usualColumns+")")
	f.useKafka(cluster.ListenAddrs()[0])
	f.Topic.ReplicationFactor = 0
	found := f.check()
	found.want("topic", check.OK, "does not exist")
	found.want("replication_factor", check.OK, "the new topic's replication factor is 3")
	found.want("min.insync.replicas", check.OK, "the new topic's min.insync.replicas is 2")

	f.createTopic(3, kafka.ConfigEntry{ConfigName: "min.insync.replicas", ConfigValue: "1"})
	found = f.await("replication_factor", check.OK, "the topic's").wantWrong()
	f.cureTopic(found.want("min.insync.replicas", check.Advice, "only one broker"))

	cluster.ControlKey(int16(kmsg.DescribeConfigs), func(request kmsg.Request) (kmsg.Response, error, bool) {
		response := request.ResponseKind().(*kmsg.DescribeConfigsResponse)
		response.Resources = []kmsg.DescribeConfigsResponseResource{{ErrorCode: int16(kafka.TopicAuthorizationFailed)}}
		return response, nil, true
	})
	f.check().wantWrong().want("topic_settings", check.Unchecked, "DescribeConfigs")
}

func TestABrokerThatMakesDoWithFewerReplicasIsNotWrong(t *testing.T) {
	t.Parallel()
	f := granted(t, stacktest.MySQL(t), "("+usualColumns+")")
	f.Topic.ReplicationFactor = -1
	f.check().wantWrong().want("replication_factor", check.Advice, "default.replication.factor is 3", "run three brokers")
	f.createTopic(1)
}
