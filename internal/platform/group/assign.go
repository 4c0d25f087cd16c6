package group

import (
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// subscribe has the count of partitions as its own data, so that a member with a new count causes a rebalance.
func subscribe(topic string, partitions int) kmsg.JoinGroupRequestProtocol {
	subscription := kmsg.ConsumerMemberMetadata{Topics: []string{topic}, UserData: []byte(strconv.Itoa(partitions))}
	return kmsg.JoinGroupRequestProtocol{Name: "roundrobin", Metadata: subscription.AppendTo(nil)}
}

// assign deals each topic's partitions to its members in turn. Ranges would give one member the first
// partitions, which may be the only ones that keys go to.
func assign(members []kmsg.JoinGroupResponseMember) (assignments []kmsg.SyncGroupRequestGroupAssignment) {
	slices.SortFunc(members, func(a, b kmsg.JoinGroupResponseMember) int { return strings.Compare(a.MemberID, b.MemberID) })
	takers, counts := map[string][]int{}, map[string]int{}
	for i, member := range members {
		var subscription kmsg.ConsumerMemberMetadata
		_ = subscription.ReadFrom(member.ProtocolMetadata) // some clients leave out the last fields of the version that they name
		count, _ := strconv.Atoi(string(subscription.UserData))
		for _, topic := range subscription.Topics {
			takers[topic], counts[topic] = append(takers[topic], i), max(counts[topic], count)
		}
	}
	shares := make([]kmsg.ConsumerMemberAssignment, len(members))
	for topic, among := range takers {
		for turn, i := range among {
			share := kmsg.ConsumerMemberAssignmentTopic{Topic: topic}
			for partition := turn; partition < counts[topic]; partition += len(among) {
				share.Partitions = append(share.Partitions, int32(partition))
			}
			shares[i].Topics = append(shares[i].Topics, share)
		}
	}
	for i, member := range members {
		assignments = append(assignments, kmsg.SyncGroupRequestGroupAssignment{MemberID: member.MemberID, MemberAssignment: shares[i].AppendTo(nil)})
	}
	return assignments
}

func assigned(assignment []byte, topic string) (partitions []int) {
	var share kmsg.ConsumerMemberAssignment
	_ = share.ReadFrom(assignment) // it is empty for a member that was given nothing
	for _, of := range share.Topics {
		for _, partition := range of.Partitions {
			if of.Topic == topic {
				partitions = append(partitions, int(partition))
			}
		}
	}
	slices.Sort(partitions)
	return partitions
}
