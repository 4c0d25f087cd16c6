// Package route runs a pipeline's outboxes and feeds. Each reads the binlog for one table, and publishes
// what its Work makes of that. They share the relay's connection, but nothing that could delay it.
//
// Invariants:
//   - A route's saved position and note never pass a message that Kafka has not acknowledged, unless
//     its row says that it failed, or an operator skipped it.
//   - They move only under the route's own fence, by the rules of package follow. The lease only chooses who tries.
//   - A key's messages first appear in the order in which they were sent. Any may be repeated.
//   - A gap is cleared only in one step with opening a sweep, which stays open until it is acknowledged,
//     or with going back to a bookmark from before all that Kafka has lost.
//   - A note's seals cover every message before its position. One that Kafka no longer holds is a gap.
//   - Memory is bounded. A route that cannot publish stops reading, and no other waits for it.
package route

import (
	"context"
	"strings"
	"time"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/position"
	"github.com/binlane/binlane/sink"
)

// Spec is what the configuration says of any route.
type Spec struct {
	// Name is unique among the pipeline's outboxes and feeds.
	Name  string
	Table cdc.Table
	// Topic may hold a placeholder. Logs have it in place of a topic's name, which may hold a row's value.
	Topic      string
	SweepOnGap bool
}

// OneTopic reports whether Topic is a name, with no placeholder.
func (s Spec) OneTopic() bool { return !strings.Contains(s.Topic, "{") }

// Route is one outbox or feed.
type Route struct {
	Spec
	// SweepFirst means that the table is swept if it never was.
	SweepFirst bool
	// SweepRepeats means that a sweep cannot tell what was published, and that its repeats are not the table's present state.
	SweepRepeats bool
	Work         Work
	// Open, unless it is nil, decides how the route begins. former finds the outbox that it may be a new name of, or nil.
	Open func(ctx context.Context, former func(context.Context) (*Former, error)) (Opening, error)
	// Patience, unless it is 0, bounds each search of the log that such an outbox has left unread.
	Patience time.Duration
	// StatusColumn is nil unless the table keeps each message's status.
	StatusColumn StatusColumn

	Tracker Tracker
	// logged means that this process has seen to it that the server logs the table.
	logged bool
	// furthest is the last place that this process read, for a failover to be judged by.
	furthest *position.Position
	// sweptAt is when this process last swept at a gap.
	sweptAt time.Time
}

// Unsweepable says why a table that can be followed cannot be swept.
type Unsweepable struct{ Why string }

func (u Unsweepable) Error() string { return u.Why }

// Work is what makes a route an outbox or a feed.
type Work interface {
	// Verify fails unless the table, as it is now, can serve as configured, and be swept if that is asked. It changes nothing.
	// The error is an Unsweepable if only that stands in the way.
	Verify(ctx context.Context, sweeping bool) error
	// Bound may fix the end of a sweep that has just been opened, or close it, by the table as it is on a server. If it cannot, Run does.
	Bound(ctx context.Context, sweep *Sweep, server string)
	// Run does the sweep if one is open, and reads the binlog. It returns nil only if Runner.Read does.
	Run(context.Context, *Runner) error
	// Reread returns the callbacks that make messages of any part of the binlog, for a command. It fails unless the table fits.
	// They change nothing, and use the runner only to send.
	Reread(context.Context, *Runner) (Reading, error)
}

// StatusColumn keeps each message's status in its row. A call that fails is made again.
type StatusColumn interface {
	// Screen returns those of the messages that are still to be published.
	Screen(context.Context, []*Message) ([]*Message, error)
	// Fail notes that Kafka will never take a message. It returns false if no row is there to say so.
	Fail(ctx context.Context, m *Message, why string) (noted bool, err error)
	// Settle follows the end of the messages: each is acknowledged, or Dropped.
	Settle(context.Context, []*Message) error
}

// Message is one record to publish.
type Message struct {
	sink.Message
	Topic string
	// Row names the row for an operator.
	Row string
	// Place is that of the change which made it, if the Work needs to know.
	Place Place
	// Flaw, if set, says why no record can be made. It holds no row value.
	Flaw error
	// Dropped is set once the message has failed or was skipped.
	Dropped bool

	// number counts a runner's messages from 1. logged tells one of a transaction from one of a sweep.
	number uint64
	logged bool
}

const (
	// QueryTimeout bounds one step on a database, should the network stall.
	QueryTimeout    = 15 * time.Second
	pauseAfterError = time.Second
)

// Pause waits for a time, or until ctx ends.
func Pause(ctx context.Context, length time.Duration) {
	select {
	case <-time.After(length):
	case <-ctx.Done():
	}
}

// Briefly runs one step under QueryTimeout.
func Briefly(ctx context.Context, step func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, QueryTimeout)
	defer cancel()
	return step(ctx)
}
