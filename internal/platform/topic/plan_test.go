package topic_test

import (
	"sync/atomic"
	"testing"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/platform/topic"
)

func TestAPlanCountsTheBrokersThatAreDown(t *testing.T) {
	t.Parallel()
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1))
	if err != nil {
		t.Fatal(err)
	}
	defer cluster.Close()
	client := connect.NewKafka(cluster.ListenAddrs())
	defer client.Close()
	var registered atomic.Int32
	cluster.ControlKey(int16(kmsg.CreateTopics), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		asked := request.(*kmsg.CreateTopicsRequest)
		if !asked.ValidateOnly {
			t.Error("a plan created a topic")
		}
		answer := kmsg.CreateTopicsResponseTopic{Topic: "payouts"}
		if int32(asked.Topics[0].ReplicationFactor) > registered.Load() {
			answer.ErrorCode = int16(kafka.InvalidReplicationFactor)
		}
		response := request.ResponseKind().(*kmsg.CreateTopicsResponse)
		response.Topics = append(response.Topics, answer)
		return response, nil, true
	})
	for _, c := range []struct {
		registered, up int
		want           topic.Plan
	}{
		{1, 1, topic.Plan{Replicas: 1, InSync: 1}},
		{2, 2, topic.Plan{Replicas: 2, InSync: 1}},
		{3, 1, topic.Plan{Replicas: 3, InSync: 2}},
		{5, 5, topic.Plan{Replicas: 3, InSync: 2}},
	} {
		registered.Store(int32(c.registered))
		got, err := (&topic.Topic{Kafka: client, Name: "payouts"}).Plan(t.Context(), topic.Spec{}, c.up)
		if err != nil || got != c.want {
			t.Errorf("%+v: got %+v, %v", c, got, err)
		}
	}
}
