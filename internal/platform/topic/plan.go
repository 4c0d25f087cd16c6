package topic

import (
	"context"
	"strconv"

	"github.com/segmentio/kafka-go"

	"github.com/binlane/binlane/internal/platform/connect"
)

// mostReplicas is what a topic gets unless the configuration gives a number, or the cluster is smaller.
const mostReplicas = 3

// Plan is how a topic would be created.
type Plan struct {
	Partitions int
	// Replicas is -1 for the broker's default.
	Replicas int
	// InSync is the topic's min.insync.replicas, or 0 for the broker's.
	InSync int
}

// Plan fits a spec that has no replication factor to a cluster of which so many brokers are up. It creates nothing.
func (t *Topic) Plan(ctx context.Context, spec Spec, brokersUp int) (Plan, error) {
	if spec.ReplicationFactor != 0 {
		return Plan{Partitions: spec.Partitions, Replicas: spec.ReplicationFactor}, nil
	}
	// Metadata leaves out a broker that is down or still starting, but Kafka gives it replicas all the same.
	for replicas := mostReplicas; ; replicas-- {
		plan := Plan{Partitions: spec.Partitions, Replicas: replicas, InSync: max(1, replicas-1)}
		if replicas <= max(1, brokersUp) {
			return plan, nil
		}
		err := t.TryCreate(ctx, plan)
		if err == nil || connect.Outage(err) {
			return plan, err
		}
	}
}

// TryCreate asks whether the cluster would create the topic, and creates nothing.
func (t *Topic) TryCreate(ctx context.Context, plan Plan) error {
	request := t.request(plan)
	request.ValidateOnly = true
	answer, err := t.Kafka.Client.CreateTopics(ctx, request)
	if err != nil {
		return err
	}
	return answer.Errors[t.Name]
}

func (t *Topic) request(plan Plan) *kafka.CreateTopicsRequest {
	config := kafka.TopicConfig{Topic: t.Name, NumPartitions: plan.Partitions, ReplicationFactor: plan.Replicas}
	if plan.InSync != 0 {
		config.ConfigEntries = []kafka.ConfigEntry{{ConfigName: "min.insync.replicas", ConfigValue: strconv.Itoa(plan.InSync)}}
	}
	return &kafka.CreateTopicsRequest{Topics: []kafka.TopicConfig{config}}
}
