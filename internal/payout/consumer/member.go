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
)

// leaveTimeout bounds the wait for the library, which cannot be interrupted while it joins.
const leaveTimeout = 2 * time.Second

// pinnedEvery is how soon a member notices new partitions, or a new topic.
const pinnedEvery = 500 * time.Millisecond

// member is this instance's place in the Kafka consumer group.
type member struct {
	*Consumer
	owned *ownership
	inbox *inbox
	// pinned was read before the generation was joined, so the assignments cover its partitions.
	pinned ledger.Topic
}

func (m *member) run(ctx context.Context) {
	for !m.repin(ctx) {
		if !pause(ctx, pauseAfterError) {
			return
		}
	}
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
	}
}

// repin reports whether the pinned topic has another id or other partitions. A failure is the state check's to report.
func (m *member) repin(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	now, err := m.Ledger.Topic(ctx)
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
	if m.repin(ctx) {
		return
	}
	witness := newWitness(m.Consumer, generation)
	for err := witness.hear(ctx); err != nil; err = witness.hear(ctx) {
		m.reportJoin(err)
		if !pause(ctx, pauseAfterError) {
			return
		}
	}
	m.owned.release()
	var intakes, commits sync.WaitGroup
	// The last commit comes after the last intake.
	committing, stop := context.WithCancel(context.WithoutCancel(ctx))
	commits.Go(func() { witness.run(committing) })
	defer commits.Wait()
	defer stop()
	defer intakes.Wait()
	defer rejoin()
	for _, assigned := range generation.Assignments[m.Topic.Name] {
		if assigned.ID >= len(m.pinned.Offsets) {
			continue // added to the topic later; no key goes there
		}
		in := &intake{Consumer: m.Consumer, topicID: m.pinned.ID, inbox: m.inbox, moved: func(offset int64) { witness.reached(assigned.ID, offset) }}
		for err := in.take(ctx, assigned.ID); err != nil; err = in.take(ctx, assigned.ID) {
			if ctx.Err() == nil {
				m.Health.Report(diagnosis.CheckConsumer, err)
			}
			if !pause(ctx, pauseAfterError) || m.repin(ctx) {
				return
			}
		}
		witness.reached(assigned.ID, in.offset)
		m.owned.add(grant{in.mine, rejoin})
		intakes.Go(func() { in.run(ctx, m.owned) })
	}
	m.Health.Report(diagnosis.CheckConsumer, nil)
	m.Log.Info().Ints("partitions", m.owned.list()).Msg("consuming")
	for lasts := true; lasts; {
		lasts = m.activity.poll(ctx, pinnedEvery, nil) && !m.repin(ctx)
	}
}
