package connect

import (
	"context"
	"math"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/binlane/binlane/internal/platform/broker"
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
	// These are the first versions that have permissions, those of Kafka 2.3.
	metadata, err := broker.Ask[*kmsg.MetadataResponse](ctx, k.Transport, broker.Place{}, &kmsg.MetadataRequest{
		Version: 8, Topics: []kmsg.MetadataRequestTopic{{Topic: &topic}}, IncludeClusterAuthorizedOperations: true, IncludeTopicAuthorizedOperations: true,
	})
	groups := new(kmsg.DescribeGroupsResponse)
	if err == nil && group != "" {
		groups, err = broker.Ask[*kmsg.DescribeGroupsResponse](ctx, k.Transport, broker.Place{}, &kmsg.DescribeGroupsRequest{
			Version: 3, Groups: []string{group}, IncludeAuthorizedOperations: true,
		})
	}
	if err != nil {
		return Allowed{}, err
	}
	if len(metadata.Topics) != 1 {
		return Allowed{}, broker.ErrAnswer
	}
	found := metadata.Topics[0]
	allowed := Allowed{Permissions(metadata.AuthorizedOperations), Permissions(found.AuthorizedOperations), unknownPermissions}
	if found.ErrorCode == int16(kafka.TopicAuthorizationFailed) {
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
