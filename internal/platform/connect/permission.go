package connect

import (
	"context"
	"io"
	"math"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Permissions are the operations that Kafka's ACLs allow on one resource.
type Permissions int32

// unknownPermissions is Kafka's own way to say nothing.
const unknownPermissions Permissions = math.MinInt32

// Lack reports whether Kafka has said that it does not allow the operation.
func (p Permissions) Lack(operation kmsg.ACLOperation) bool {
	return p != unknownPermissions && p&(1<<operation) == 0
}

// Known reports whether Kafka has said anything.
func (p Permissions) Known() bool { return p != unknownPermissions }

// Allowed is what the account may do.
type Allowed struct{ Cluster, Topic, Group Permissions }

// Allowed asks any broker, and creates neither the topic nor the group, which may be empty. Only the group's
// coordinator says all that is allowed there; the others only say if nothing is.
func (k *Kafka) Allowed(ctx context.Context, topic, group string) (Allowed, error) {
	answer, err := k.transport.RoundTrip(ctx, k.Client.Addr, permissionRequest{topic, group})
	allowed, _ := answer.(permissionAnswer)
	return Allowed(allowed), err
}

type (
	permissionRequest struct{ topic, group string }
	permissionAnswer  Allowed
)

func (permissionAnswer) ApiKey() protocol.ApiKey { return protocol.Metadata } //nolint:revive // the library's spelling

func (permissionRequest) ApiKey() protocol.ApiKey { return protocol.Metadata } //nolint:revive // the library's spelling

func (permissionRequest) Required(map[protocol.ApiKey]int16) bool { return true }

// RawExchange uses the first versions that have permissions, those of Kafka 2.3.
func (r permissionRequest) RawExchange(conn io.ReadWriter) (protocol.Message, error) {
	var (
		metadata kmsg.MetadataResponse
		groups   kmsg.DescribeGroupsResponse
	)
	err := exchange(conn, &kmsg.MetadataRequest{
		Version: 8, Topics: []kmsg.MetadataRequestTopic{{Topic: &r.topic}}, IncludeClusterAuthorizedOperations: true, IncludeTopicAuthorizedOperations: true,
	}, &metadata)
	if err == nil && r.group != "" {
		err = exchange(conn, &kmsg.DescribeGroupsRequest{Version: 3, Groups: []string{r.group}, IncludeAuthorizedOperations: true}, &groups)
	}
	if err != nil {
		return nil, err
	}
	if len(metadata.Topics) != 1 {
		return nil, errAnswer
	}
	topic := metadata.Topics[0]
	allowed := permissionAnswer{Permissions(metadata.AuthorizedOperations), Permissions(topic.AuthorizedOperations), unknownPermissions}
	if topic.ErrorCode == int16(kafka.TopicAuthorizationFailed) {
		allowed.Topic = 0
	}
	for _, group := range groups.Groups {
		switch kafka.Error(group.ErrorCode) {
		case 0:
			allowed.Group = Permissions(group.AuthorizedOperations)
		case kafka.GroupAuthorizationFailed:
			allowed.Group = 0
		}
	}
	return allowed, nil
}
