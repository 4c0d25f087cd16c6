package connect

import (
	"context"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// withTopicIDs is the first version of Metadata that has them. kafka-go knows versions up to 8.
	withTopicIDs  = 10
	largestAnswer = 16 << 20
)

var errAnswer = errors.New("the broker's answer is not what was asked for")

// TopicID asks a partition's leader for the topic's id, as Kafka's tools print it.
// It is empty if the broker has no ids, as before Kafka 2.8.
func (k *Kafka) TopicID(ctx context.Context, topic string, partition int) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, k.Client.Timeout)
	defer cancel()
	answer, err := k.transport.RoundTrip(ctx, k.Client.Addr, idRequest{topic: topic, partition: int32(partition), supported: k.hasTopicIDs.Load()})
	id, _ := answer.(topicID)
	k.hasTopicIDs.Store(id != "")
	return string(id), err
}

// idRequest is written by kmsg to one of kafka-go's connections, so it is secured as they are.
type idRequest struct {
	topic     string
	partition int32
	// supported spares asking for the broker's versions. It hangs up on one that it lacks.
	supported bool
}

type topicID string

func (topicID) ApiKey() protocol.ApiKey { return protocol.Metadata } //nolint:revive // the library's spelling

func (idRequest) ApiKey() protocol.ApiKey { return protocol.Metadata } //nolint:revive // the library's spelling

func (idRequest) Required(map[protocol.ApiKey]int16) bool { return true }

func (r idRequest) Broker(cluster protocol.Cluster) (protocol.Broker, error) {
	partition, known := cluster.Topics[r.topic].Partitions[r.partition]
	if !known {
		return protocol.Broker{}, kafka.UnknownTopicOrPartition
	}
	leader, up := cluster.Brokers[partition.Leader]
	if !up {
		return leader, kafka.LeaderNotAvailable
	}
	return leader, nil
}

func (r idRequest) RawExchange(conn io.ReadWriter) (protocol.Message, error) {
	if !r.supported {
		var versions kmsg.ApiVersionsResponse
		if err := exchange(conn, kmsg.NewPtrApiVersionsRequest(), &versions); err != nil {
			return nil, err
		}
		if versions.ErrorCode != 0 {
			return nil, kafka.Error(versions.ErrorCode)
		}
		if !slices.ContainsFunc(versions.ApiKeys, func(api kmsg.ApiVersionsResponseApiKey) bool {
			return api.ApiKey == int16(kmsg.Metadata) && api.MaxVersion >= withTopicIDs
		}) {
			return topicID(""), nil
		}
	}
	var metadata kmsg.MetadataResponse
	err := exchange(conn, &kmsg.MetadataRequest{Version: withTopicIDs, Topics: []kmsg.MetadataRequestTopic{{Topic: &r.topic}}}, &metadata)
	switch {
	case err != nil:
		return nil, err
	case len(metadata.Topics) != 1:
		return nil, errAnswer
	case metadata.Topics[0].ErrorCode != 0:
		return nil, kafka.Error(metadata.Topics[0].ErrorCode)
	case metadata.Topics[0].TopicID == [16]byte{}:
		return topicID(""), nil
	}
	return topicID(base64.RawURLEncoding.EncodeToString(metadata.Topics[0].TopicID[:])), nil
}

func exchange(conn io.ReadWriter, request kmsg.Request, response kmsg.Response) error {
	const correlation = 0 // kafka-go counts from 1
	if _, err := conn.Write(kmsg.NewRequestFormatter(kmsg.FormatterClientID(clientID)).AppendRequest(nil, request, correlation)); err != nil {
		return err
	}
	var header struct{ Size, Correlation int32 }
	if err := binary.Read(conn, binary.BigEndian, &header); err != nil {
		return err
	}
	if header.Correlation != correlation || header.Size <= 4 || header.Size > largestAnswer {
		return errAnswer
	}
	body := make([]byte, header.Size-4)
	if _, err := io.ReadFull(conn, body); err != nil {
		return err
	}
	if request.IsFlexible() {
		if body[0] != 0 { // the header's count of tagged fields, of which Kafka defines none
			return errAnswer
		}
		body = body[1:]
	}
	response.SetVersion(request.GetVersion())
	if err := response.ReadFrom(body); err != nil {
		return fmt.Errorf("%w (%w)", errAnswer, err)
	}
	return nil
}
