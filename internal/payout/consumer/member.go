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
	"github.com/binlane/binlane/internal/platform/group"
)

// leastCutOff is the least time without the ledger after which a member leaves the group.
const leastCutOff = 10 * time.Second

// tenure is the partitions that one generation of the group has given this instance.
type tenure struct {
	*ledger.Owner
	generation group.Generation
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
	place := &group.Member{Transport: m.Topic.Kafka.Transport, Group: m.Group, Topic: m.Topic.Name, SessionTimeout: m.SessionTimeout}
	defer place.Leave(ctx)
	for ctx.Err() == nil && !m.cutOff() {
		generation, err := place.Join(ctx, len(m.pinned.Offsets))
		if err != nil {
			if ctx.Err() == nil {
				m.reportJoin(err)
			}
			pause(ctx, pauseAfterError/2)
			m.repin(ctx)
			continue
		}
		lasting, rejoin := context.WithCancel(ctx)
		var heart sync.WaitGroup
		heart.Go(func() {
			defer rejoin()
			place.Stay(lasting, generation)
		})
		m.serve(lasting, generation, rejoin)
		rejoin()
		heart.Wait()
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
func (m *member) serve(ctx context.Context, generation group.Generation, rejoin context.CancelFunc) {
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
func (m *member) take(ctx context.Context, generation group.Generation) (t *tenure, taken bool) {
	var partitions []int
	for _, assigned := range generation.Partitions {
		if assigned < len(m.pinned.Offsets) { // another member may have read the ledger later
			partitions = append(partitions, assigned)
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
