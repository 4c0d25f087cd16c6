// Package consumer takes records into the ledger, and executes the ledger's lanes.
//
// Invariants:
//   - A call is made only for a claim that is committed, from a row read under
//     lock just before, and only within the claim's send window. engine.step does
//     all of that, in that order.
//   - A partition's records enter the ledger in order, by its intake or by the engine, one at a time.
//   - No database lock is held during a call.
//   - An answer is kept until the ledger has it.
//   - Kafka's group only spreads the partitions. The ledger's fence is what keeps
//     a former owner from claiming, so lanes keep running while Kafka is down.
//   - Memory holds one page of lanes, one fetch per partition, and the calls in flight.
package consumer

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/binding"
	"github.com/binlane/binlane/internal/payout/diagnosis"
	"github.com/binlane/binlane/internal/payout/executor"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/platform/health"
	"github.com/binlane/binlane/position"
)

const (

	// queryTimeout bounds one round of database work, should the network stall.
	queryTimeout = 15 * time.Second
	// pauseAfterError spaces the tries while a server is in trouble.
	pauseAfterError = 500 * time.Millisecond
	maxBodyBytes    = 1 << 20
)

// Executor is an executor.Executor, or something that measures one.
type Executor interface {
	Body(executor.Values) ([]byte, error)
	Call(ctx context.Context, values executor.Values, body []byte) executor.Answer
	LookUp(context.Context, executor.Values) executor.Answer
}

// Meter is told of what was committed. It must not wait.
type Meter interface {
	Entered(entries int)
	// Started is for an entry's first call, with the time since its move.
	Started(wait time.Duration)
}

// Consumer is one instance of a pipeline's consumer. Set its fields, then call Run.
type Consumer struct {
	Table     *source.Table
	Ledger    *ledger.Ledger
	Positions *position.Store
	Topic     *binding.Topic
	Executor  Executor

	Group          string
	SessionTimeout time.Duration
	// Rules needs neither Body nor OtherTerms.
	Rules  attempt.Rules
	Limits gate.Limits
	// LogEnd returns the end of the binlog, with FileCreated.
	LogEnd func(context.Context) (position.Position, error)
	// AwaitRelay returns once all records from before a position are on the topic.
	AwaitRelay func(context.Context, position.Position) error

	Health *health.Board
	Log    zerolog.Logger
	// Meter may be nil.
	Meter Meter

	activity activity
}

// Run works until ctx ends. Then it finishes the calls in flight, and records
// their answers. It fails only if it could not record them.
func (c *Consumer) Run(ctx context.Context) error {
	c.Rules.Body, c.Rules.OtherTerms = c.body, c.Table.OtherTerms
	c.Health.Expect(diagnosis.CheckLanes)
	owned := &ownership{partitions: map[int]grant{}, changed: newSignal()}
	inbox := newInbox(owned)
	successes := &writer{Consumer: c, owned: owned, inbox: inbox, chore: attempt.ChoreWriteSuccess, wake: newSignal()}
	refusals := &writer{Consumer: c, owned: owned, inbox: inbox, chore: attempt.ChoreWriteRefusal, wake: newSignal()}

	var helpers sync.WaitGroup
	// The member leaves after the last claim, so that its last commit bears witness to that.
	lasting := context.WithoutCancel(ctx)
	membership, leave := context.WithCancel(lasting)
	helpers.Go(func() { (&member{Consumer: c, owned: owned, inbox: inbox}).run(membership) })
	helpers.Go(func() { successes.run(ctx) })
	helpers.Go(func() { refusals.run(ctx) })
	helpers.Go(func() { c.watch(ctx, owned) })
	announcer := &announcer{Consumer: c, successes: successes.wake, refusals: refusals.wake}
	helpers.Go(func() { (&lookupLoop{announcer: announcer, owned: owned}).run(ctx) })
	engine := newEngine(announcer, owned, inbox)
	engine.run(ctx)
	leave()
	err := engine.finish(lasting)
	helpers.Wait()

	// What is not written now stays in the ledger, for the partition's next owner.
	last, cancel := context.WithTimeout(lasting, 3*time.Second)
	defer cancel()
	_, _ = successes.drain(last)
	return err
}

func (c *Consumer) body(e *attempt.Entry, key string, fields []byte) ([]byte, error) {
	body, err := c.Executor.Body(executor.Values{ID: e.Transfer, User: e.RowUser(), Key: key, Fields: fields})
	if len(body) > maxBodyBytes {
		return nil, fmt.Errorf("its body would be over %d MB", maxBodyBytes>>20)
	}
	return body, err
}

// signal wakes one goroutine. Signals that come while it is busy count as one.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) send() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// pause reports whether ctx still lasts.
func pause(ctx context.Context, length time.Duration) bool {
	select {
	case <-time.After(length):
		return true
	case <-ctx.Done():
		return false
	}
}
