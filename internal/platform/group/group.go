// Package group is a member of a Kafka consumer group, in the classic protocol. kafka-go's own makes connections
// that no Transport sees, and its watcher has a broker create the topic.
//
// Invariants:
//   - It reads no metadata. Each member says how many partitions there are to share, and the most that any says counts.
//   - A generation lasts until the coordinator ends it, or has not answered for a session's timeout.
//     A lost connection or a new coordinator does not end it.
package group

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/binlane/binlane/internal/platform/broker"
)

const (
	// answerTimeout is what a coordinator has, beyond the time for which it waits for other members.
	answerTimeout = 5 * time.Second
	leaveTimeout  = 2 * time.Second
)

// Member is one place in a group. Its methods are for one goroutine at a time.
type Member struct {
	Transport      *broker.Transport
	Group, Topic   string
	SessionTimeout time.Duration

	id string
}

// Generation is what the group has agreed on.
type Generation struct {
	ID       int32
	MemberID string
	// Partitions are the member's, in rising order.
	Partitions []int
}

func (m *Member) coordinator() broker.Place { return broker.Place{Group: m.Group} }

// Join returns the next generation, in which the group shares at least so many of the topic's first partitions.
func (m *Member) Join(ctx context.Context, partitions int) (Generation, error) {
	for {
		generation, err := m.joinOnce(ctx, partitions)
		switch refusal, _ := errors.AsType[kafka.Error](err); refusal {
		case kafka.UnknownMemberId:
			m.id = ""
		case kafka.MemberIDRequired, kafka.RebalanceInProgress, kafka.IllegalGeneration:
		default:
			return generation, err
		}
	}
}

func (m *Member) joinOnce(ctx context.Context, partitions int) (Generation, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*m.SessionTimeout+answerTimeout)
	defer cancel()
	millis := int32(m.SessionTimeout.Milliseconds())
	joined, err := broker.Ask[*kmsg.JoinGroupResponse](ctx, m.Transport, m.coordinator(), &kmsg.JoinGroupRequest{
		Version: 4, Group: m.Group, MemberID: m.id, SessionTimeoutMillis: millis, RebalanceTimeoutMillis: millis,
		ProtocolType: "consumer", Protocols: []kmsg.JoinGroupRequestProtocol{subscribe(m.Topic, partitions)},
	})
	if err != nil {
		return Generation{}, err
	}
	m.id = cmp.Or(joined.MemberID, m.id)
	if joined.ErrorCode != 0 {
		return Generation{}, broker.Refusal(joined.ErrorCode)
	}
	// Only the leader is told of the members.
	synced, err := broker.Ask[*kmsg.SyncGroupResponse](ctx, m.Transport, m.coordinator(), &kmsg.SyncGroupRequest{
		Version: 2, Group: m.Group, Generation: joined.Generation, MemberID: m.id, GroupAssignment: assign(joined.Members),
	})
	if err != nil {
		return Generation{}, err
	}
	return Generation{joined.Generation, m.id, assigned(synced.MemberAssignment, m.Topic)}, broker.Refusal(synced.ErrorCode)
}

// Stay sends heartbeats until the generation or ctx ends.
func (m *Member) Stay(ctx context.Context, generation Generation) {
	beat := time.NewTicker(min(m.SessionTimeout/4, time.Second))
	defer beat.Stop()
	for heard := time.Now(); time.Since(heard) < m.SessionTimeout; {
		select {
		case <-beat.C:
		case <-ctx.Done():
			return
		}
		err := m.heartbeat(ctx, generation)
		if refusal, refused := errors.AsType[kafka.Error](err); refused && !refusal.Temporary() {
			return
		}
		if err == nil {
			heard = time.Now()
		}
	}
}

func (m *Member) heartbeat(ctx context.Context, generation Generation) error {
	// There is time for another try, which looks for the coordinator anew.
	ctx, cancel := context.WithTimeout(ctx, max(m.SessionTimeout/2, leaveTimeout))
	defer cancel()
	answer, err := broker.Ask[*kmsg.HeartbeatResponse](ctx, m.Transport, m.coordinator(), &kmsg.HeartbeatRequest{
		Version: 2, Group: m.Group, Generation: generation.ID, MemberID: generation.MemberID,
	})
	if err != nil {
		return err
	}
	return broker.Refusal(answer.ErrorCode)
}

// Leave spares the others the wait for the session's timeout, if it can. It works even if ctx has ended.
func (m *Member) Leave(ctx context.Context) {
	if m.id == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaveTimeout)
	defer cancel()
	_, _ = broker.Ask[*kmsg.LeaveGroupResponse](ctx, m.Transport, m.coordinator(), &kmsg.LeaveGroupRequest{Version: 2, Group: m.Group, MemberID: m.id})
	m.id = ""
}
