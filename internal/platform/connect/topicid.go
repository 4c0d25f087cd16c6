package connect

import (
	"context"
	"encoding/base64"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/binlane/binlane/internal/platform/broker"
)

// withTopicIDs is the first version of Metadata that has them. kafka-go knows versions up to 8.
const withTopicIDs = 10

// TopicID asks a partition's leader for the topic's id, as Kafka's tools print it.
// It is empty if the broker has no ids, as before Kafka 2.8.
func (k *Kafka) TopicID(ctx context.Context, topic string, partition int) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, KafkaTimeout)
	defer cancel()
	metadata, err := broker.Ask[*kmsg.MetadataResponse](ctx, k.Transport, broker.Place{Topic: topic, Partition: int32(partition)},
		&kmsg.MetadataRequest{Version: withTopicIDs, Topics: []kmsg.MetadataRequestTopic{{Topic: &topic}}})
	switch {
	case err != nil:
		return "", err
	case len(metadata.Topics) != 1:
		return "", broker.ErrAnswer
	case metadata.Topics[0].ErrorCode != 0 || metadata.Topics[0].TopicID == [16]byte{}:
		return "", broker.Refusal(metadata.Topics[0].ErrorCode)
	}
	return base64.RawURLEncoding.EncodeToString(metadata.Topics[0].TopicID[:]), nil
}
