package stacktest

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// DeleteTopic returns once a single broker has dropped the topic's log. The controller
// answers before that, while the broker still describes the topic and takes records for it.
func DeleteTopic(t testing.TB, broker, topic string) {
	t.Helper()
	client, err := kgo.NewClient(kgo.SeedBrokers(broker))
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	remove := kmsg.DeleteTopicsRequest{TimeoutMillis: 30_000, TopicNames: []string{topic}, Topics: []kmsg.DeleteTopicsRequestTopic{{Topic: &topic}}}
	removed, err := remove.RequestWith(t.Context(), client)
	if err == nil {
		err = kerr.ErrorForCode(removed.Topics[0].ErrorCode)
	}
	if err != nil {
		t.Fatal(err)
	}
	list := kmsg.NewListOffsetsRequest()
	list.Topics = []kmsg.ListOffsetsRequestTopic{{Topic: topic, Partitions: []kmsg.ListOffsetsRequestTopicPartition{kmsg.NewListOffsetsRequestTopicPartition()}}}
	describe := kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{{Topic: &topic}}}
	seed := client.SeedBrokers()[0]
	Eventually(t, "topic "+topic+" to be gone, or made again", func() bool {
		listed, err := list.RequestWith(t.Context(), seed)
		if err == nil && listed.Topics[0].Partitions[0].ErrorCode == kerr.UnknownTopicOrPartition.Code {
			return true
		}
		described, err := describe.RequestWith(t.Context(), seed)
		return err == nil && described.Topics[0].ErrorCode == 0 && described.Topics[0].TopicID != removed.Topics[0].TopicID
	})
}
