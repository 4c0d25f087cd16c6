package consumer

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/binlane/binlane/internal/payout/diagnosis"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/payout/machine"
)

// leaveTimeout bounds the wait for the library, which cannot be interrupted while it joins.
const leaveTimeout = 2 * time.Second

// leastCutOff is the least time without the ledger after which a member leaves the group.
const leastCutOff = 10 * time.Second

// tenure is the partitions that one generation of the group has given this instance.
type tenure struct {
	*ledger.Owner
	generation *kafka.Generation
	// rejoin ends the generation.
	rejoin context.CancelFunc
}

func (t *tenure) owner() *ledger.Owner {
	if t == nil {
		return nil
	}
	return t.Owner
}

// member is this instance's place in the Kafka consumer group.
type member struct {
	*Consumer
	// pinned was read before the generation was joined, so the assignments cover its partitions.
	pinned ledger.Topic
	// reachedAt is when the ledger last answered.
	reachedAt time.Time
}

// run is a member only while it reaches the ledger, since the others need its partitions and its slots.
func (m *member) run(ctx context.Context) {
	for ctx.Err() == nil {
		m.repin(ctx)
		if m.cutOff() {
			m.Health.Pending(diagnosis.CheckConsumer, "waiting for the ledger")
		} else {
			m.join(ctx)
		}
		pause(ctx, pauseAfterError)
	}
}

func (m *member) cutOff() bool { return time.Since(m.reachedAt) > max(m.SessionTimeout, leastCutOff) }

func (m *member) join(ctx context.Context) {
	group, err := kafka.NewConsumerGroup(kafka.ConsumerGroupConfig{
		ID: m.Group, Brokers: m.Topic.Kafka.Brokers, Dialer: m.Topic.Kafka.Dialer, Topics: []string{m.Topic.Name},
		SessionTimeout: m.SessionTimeout, RebalanceTimeout: m.SessionTimeout, HeartbeatInterval: min(m.SessionTimeout/4, time.Second),
		// Ranges would give one member the first partitions, which may be the only ones that keys go to.
		GroupBalancers:   []kafka.GroupBalancer{kafka.RoundRobinGroupBalancer{}, kafka.RangeGroupBalancer{}},
		JoinGroupBackoff: pauseAfterError / 2,
		// While the topic is missing, every assignment is empty. This notices its return.
		WatchPartitionChanges: true,
	})
	if err != nil {
		m.Health.Report(diagnosis.CheckConsumer, err)
		return
	}
	defer leave(group)
	for {
		generation, err := group.Next(ctx)
		if ctx.Err() != nil {
			return
		}
		if err != nil {
			m.reportJoin(err)
			continue
		}
		over := make(chan struct{})
		generation.Start(func(lasting context.Context) {
			defer close(over)
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			defer context.AfterFunc(lasting, cancel)()
			m.serve(ctx, generation, cancel)
		})
		<-over
		if m.cutOff() {
			return
		}
	}
}

// repin reports whether the pinned topic has another id or other partitions. A failure is the state check's to report.
func (m *member) repin(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	now, err := m.Ledger.Topic(ctx)
	if err == nil {
		m.reachedAt = time.Now()
	}
	changed := err == nil && (now.ID != m.pinned.ID || len(now.Offsets) != len(m.pinned.Offsets))
	if changed {
		m.pinned = now
	}
	return changed
}

func leave(group *kafka.ConsumerGroup) {
	left := make(chan struct{})
	go func() {
		defer close(left)
		_ = group.Close()
	}()
	select {
	case <-left:
	case <-time.After(leaveTimeout):
	}
}

func (m *member) reportJoin(err error) {
	refusal, _ := errors.AsType[kafka.Error](err)
	switch {
	case refusal == kafka.InvalidSessionTimeout:
		m.Health.Report(diagnosis.CheckConsumer, fmt.Errorf("the broker refuses a session timeout of %s: set kafka.session_timeout between its group.min.session.timeout.ms and group.max.session.timeout.ms", m.SessionTimeout))
	case refusal == kafka.GroupAuthorizationFailed:
		m.Health.Report(diagnosis.CheckConsumer, fmt.Errorf("the account may not join consumer group %s: allow it Read there, or correct kafka.group; binlane check prints the command", m.Group))
	case !passes(err):
		m.Health.Report(diagnosis.CheckConsumer, fmt.Errorf("cannot join consumer group %s: %w", m.Group, err))
	default:
		m.Health.Pending(diagnosis.CheckConsumer, fmt.Sprintf("joining consumer group %s (%v)", m.Group, err))
	}
}

// serve takes the generation's partitions, and takes their records in until it ends.
func (m *member) serve(ctx context.Context, generation *kafka.Generation, rejoin context.CancelFunc) {
	t, taken := m.take(ctx, generation)
	if !taken {
		return
	}
	var partitions []int
	if t != nil {
		t.rejoin, partitions = rejoin, t.Partitions
	} else {
		m.Health.Report(diagnosis.CheckWitness, nil)
	}
	select {
	case m.tenures <- t:
	case <-ctx.Done():
		return
	}
	var running sync.WaitGroup
	defer running.Wait()
	defer rejoin()
	if t != nil {
		running.Go(func() { m.witness.run(ctx, t) })
	}
	for _, partition := range partitions {
		running.Go(func() { m.intakeOf(t, partition).run(ctx) })
	}
	m.Health.Report(diagnosis.CheckConsumer, nil)
	m.Log.Info().Ints("partitions", partitions).Msg("consuming")
	for lasts := true; lasts; {
		lasts = poll(ctx, time.Second, nil) && !m.repin(ctx) && !m.cutOff()
	}
}

// take returns no tenure for a generation that gives this instance no partition. It is false if the group has to be joined again.
func (m *member) take(ctx context.Context, generation *kafka.Generation) (t *tenure, taken bool) {
	var partitions []int
	for _, assigned := range generation.Assignments[m.Topic.Name] {
		if assigned.ID < len(m.pinned.Offsets) { // any other was added to the topic later, and no key goes there
			partitions = append(partitions, assigned.ID)
		}
	}
	for !m.repin(ctx) && !m.cutOff() {
		if len(partitions) == 0 {
			return nil, true
		}
		query, cancel := context.WithTimeout(ctx, queryTimeout)
		owner, err := m.Ledger.Take(query, partitions)
		cancel()
		if err == nil {
			return &tenure{Owner: owner, generation: generation}, true
		}
		if ctx.Err() == nil {
			m.Health.Report(diagnosis.CheckConsumer, err)
		}
		if !pause(ctx, pauseAfterError) {
			break
		}
	}
	return nil, false
}

func (m *member) intakeOf(t *tenure, partition int) *intake {
	in := &intake{Consumer: m.Consumer, topicID: t.Topic.ID, partition: partition, offset: t.Offsets[partition]}
	in.current = t.Owns
	in.deliver = func(ctx context.Context, d machine.Delivery) error {
		d.Holder = t.Holder
		select {
		case m.deliveries <- d:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return in
}
