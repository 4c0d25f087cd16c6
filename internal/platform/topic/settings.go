package topic

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/segmentio/kafka-go"
)

// Description is a topic as the cluster's metadata has it.
type Description struct {
	Brokers []kafka.Broker
	// Partitions is 0 if the topic does not exist, or ACLs hide it. Replicas is the least that a partition has.
	Partitions, Replicas int
}

// Describe does not create the topic, even on a broker that does so at first use.
func (t *Topic) Describe(ctx context.Context) (d Description, err error) {
	metadata, err := t.Kafka.Client.Metadata(ctx, &kafka.MetadataRequest{Topics: []string{t.Name}})
	if err != nil {
		return d, t.Kafka.Explain(ctx, err)
	}
	d.Brokers = metadata.Brokers
	for _, found := range metadata.Topics {
		if found.Error != nil && !unseen(found.Error) {
			return d, fmt.Errorf("topic %s is not available: look at its brokers (%w)", t.Name, found.Error)
		}
		d.Partitions = len(found.Partitions)
		for _, partition := range found.Partitions {
			if d.Replicas == 0 || len(partition.Replicas) < d.Replicas {
				d.Replicas = len(partition.Replicas)
			}
		}
	}
	return d, nil
}

// Settings returns the topic's configuration, with what it inherits from the broker.
func (t *Topic) Settings(ctx context.Context) (map[string]string, error) {
	return t.configs(ctx, kafka.DescribeConfigRequestResource{ResourceType: kafka.ResourceTypeTopic, ResourceName: t.Name})
}

// BrokerSettings returns the configuration of whichever of the brokers answers first. It holds the defaults of a new topic.
func (t *Topic) BrokerSettings(ctx context.Context, brokers []kafka.Broker) (map[string]string, error) {
	type answer struct {
		settings map[string]string
		err      error
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	brokers = brokers[:min(len(brokers), mostReplicas)]
	answers := make(chan answer, len(brokers))
	for _, broker := range brokers {
		go func() {
			settings, err := t.configs(ctx, kafka.DescribeConfigRequestResource{ResourceType: kafka.ResourceTypeBroker, ResourceName: strconv.Itoa(broker.ID)})
			answers <- answer{settings, err}
		}()
	}
	var a answer
	for range brokers {
		a = <-answers
		if _, refused := errors.AsType[kafka.Error](a.err); a.err == nil || refused {
			break
		}
	}
	return a.settings, a.err
}

func (t *Topic) configs(ctx context.Context, of kafka.DescribeConfigRequestResource) (map[string]string, error) {
	described, err := t.Kafka.Client.DescribeConfigs(ctx, &kafka.DescribeConfigsRequest{Resources: []kafka.DescribeConfigRequestResource{of}})
	if err != nil {
		return nil, err
	}
	settings := map[string]string{}
	for _, resource := range described.Resources {
		if resource.Error != nil {
			return nil, resource.Error
		}
		for _, entry := range resource.ConfigEntries {
			settings[entry.ConfigName] = entry.ConfigValue
		}
	}
	return settings, nil
}
