// Package consumer runs a machine on the real servers: Kafka, the ledger, the application's table and the executor.
// It decides nothing about a call. That is in package machine, and the order of a step in package step.
//
// Invariants:
//   - One goroutine has the machine. The others tell it what has happened, through channels.
//   - A call leaves within its claim's window or never, and is answered either way.
//   - Kafka's group only spreads the partitions. The ledger's fence is what keeps a former owner from claiming.
//   - No connection to MySQL is kept for a partition, and no lock for a call.
package consumer

import (
	"context"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/binding"
	"github.com/binlane/binlane/internal/payout/diagnosis"
	"github.com/binlane/binlane/internal/payout/executor"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/payout/machine"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/platform/beat"
	"github.com/binlane/binlane/internal/platform/health"
	"github.com/binlane/binlane/position"
)

const (

	// queryTimeout bounds one round of database work, should the network stall.
	queryTimeout = 15 * time.Second
	// commitTimeout outlasts a wait for a semi-synchronous replica.
	commitTimeout = time.Minute
	// pauseAfterError spaces the tries while a server is in trouble.
	pauseAfterError = 500 * time.Millisecond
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
	Rules attempt.Rules
	// Limits hold until a Reload. The destinations of their windows must be as the table spells them.
	Limits gate.Limits
	// LogEnd returns the end of the binlog, with FileCreated.
	LogEnd func(context.Context) (position.Position, error)
	// AwaitRelay returns once all records from before a position are on the topic.
	AwaitRelay func(context.Context, position.Position) error

	Health *health.Board
	Log    zerolog.Logger
	// Meter may be nil.
	Meter Meter
	// Timed, unless nil, is told how long each call to a destination took. It must not wait.
	Timed func(destination string, took time.Duration)

	// What the other goroutines tell the loop.
	answers    chan answer
	deliveries chan machine.Delivery
	reports    chan report
	tenures    chan *tenure
	// hurried counts those that wait for intake to reach the topic's end, and hurry tells of a new one.
	hurried atomic.Int32
	hurry   signal
	reloads reloads

	// What the loop tells them. trusted is the machine's Trusted, and changed means that someone else has changed the ledger.
	owner                        atomic.Pointer[ledger.Owner]
	trusted                      atomic.Bool
	changed, successes, refusals signal

	witness *witness
}

// Run works until ctx ends. Then it finishes the calls in flight, and records
// their answers. It fails only if it could not record them.
func (c *Consumer) Run(ctx context.Context) error {
	c.Rules.Body, c.Rules.OtherTerms = c.body, c.Table.OtherTerms
	c.answers = make(chan answer, c.Limits.MaxInFlight)
	c.deliveries = make(chan machine.Delivery, 1)
	c.reports = make(chan report, 1)
	c.tenures = make(chan *tenure, 1)
	for _, s := range []*signal{&c.hurry, &c.changed, &c.successes, &c.refusals} {
		*s = make(signal, 1)
	}
	c.witness = &witness{Consumer: c, patience: firstPatience, counts: map[int]uint64{}}
	c.Health.Expect(diagnosis.CheckLanes)

	// The member leaves after the last claim, since Kafka witnesses only a member's.
	lasting := context.WithoutCancel(ctx)
	membership, leave := context.WithCancel(lasting)
	successes := &writer{c, attempt.ChoreWriteSuccess, c.successes}
	var helpers sync.WaitGroup
	helpers.Go(func() { (&member{Consumer: c}).run(membership) })
	helpers.Go(func() { successes.run(ctx) })
	helpers.Go(func() { (&writer{c, attempt.ChoreWriteRefusal, c.refusals}).run(ctx) })
	helpers.Go(func() { c.watch(ctx) })
	helpers.Go(func() { c.watchFinals(ctx) })
	for _, lookups := range c.lookupLoops() {
		helpers.Go(func() { lookups.run(ctx) })
	}

	l := &loop{
		world:   &world{Consumer: c, logEnd: logEnd{read: c.LogEnd}},
		machine: machine.New(c.Rules, c.CurrentLimits(), rand.Uint64()),
		surveys: make(chan survey, 1),
	}
	forever := func() bool { return true }
	l.run(lasting, ctx.Done(), forever)
	leave()
	err := l.finish(lasting)
	helpers.Wait()

	// What is not written now stays in the ledger, for the partition's next owner.
	last, cancel := context.WithTimeout(lasting, 3*time.Second)
	go func() {
		defer cancel()
		for more := true; more && last.Err() == nil; {
			next, err := successes.drain(last)
			more = err == nil && !next.After(time.Now())
		}
	}()
	l.run(last, last.Done(), forever)
	return err
}

func (c *Consumer) body(e *attempt.Entry, key string, fields []byte) ([]byte, error) {
	return c.Executor.Body(executor.Values{ID: e.Transfer, User: e.RowUser(), Key: key, Fields: fields})
}

// signal wakes one goroutine. Signals that come while it is busy count as one.
type signal chan struct{}

func (s signal) send() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// poll waits for the next beat, or for wake. It reports whether ctx still lasts.
func poll(ctx context.Context, period time.Duration, wake signal) bool {
	select {
	case <-beat.Next(period):
	case <-wake:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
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
