// Package target delivers a feed's or an outbox's records from its topic to an HTTP service, RabbitMQ,
// Redis, or a table in another MySQL. One runner serves them all: see kind.
//
// Invariants:
//   - A record leaves the saved progress only once its destination has taken it, or an operator has skipped it.
//   - Progress is saved only under the target's fence. The lease only chooses who tries.
//   - Progress belongs to one destination. Any other begins with the topic's first record.
//   - A service or a broker never has a record before it has the earlier ones of its key. A table never takes a row's older version after a newer.
//   - A record that fails holds back only those of its key, until too many wait. No target waits for another.
//   - Records that Kafka has lost or compacted away are reported until a later snapshot is delivered, or they are skipped.
package target

import (
	"context"
	"database/sql"
	"errors"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/platform/state"
	"github.com/binlane/binlane/internal/route"
	"github.com/binlane/binlane/position"
)

const (
	pauseAfterError = time.Second
	// topicPatience is how long a topic may be missing untold, since the feed makes it at its own start.
	topicPatience = 10 * time.Second
)

// Config describes one target.
type Config struct {
	// Feed is the route whose topic it reads, and Outbox means that this is an outbox.
	Feed   route.Spec
	Outbox bool
	Name   string
	// All but one of these are nil.
	HTTP     *HTTP
	RabbitMQ *RabbitMQ
	Redis    *Redis
	MySQL    *MySQL
}

// FullName returns FEED/TARGET.
func (c Config) FullName() string { return c.Feed.Name + "/" + c.Name }

// Target is one instance of a target. Set its fields and attach its tracker, then call its methods.
type Target struct {
	Config
	Pipeline string
	// Source is asked only for a copy.
	State, Source *sql.DB
	Kafka         *connect.Kafka
	Log           zerolog.Logger

	Tracker route.Tracker
	// endedFence is that of this instance's last runner.
	endedFence uint64
}

func (t *Target) key() string { return t.Pipeline + "/" + t.FullName() }

func (m *MySQL) open(t *Target) (destination, error) {
	c, err := newCopy(*m, t.key(), NewOriginReader(m.Feed, t.Source, t.State, t.Pipeline))
	if m.Namesake {
		c.original = &original{source: t.Source}
	}
	return c, err
}

// RunAll runs a pipeline's targets, or stands by for the instance that does, until ctx ends. They share a lease, since one takes a connection.
func RunAll(ctx context.Context, db *sql.DB, pipeline string, targets []*Target) {
	for ctx.Err() == nil {
		err := state.Hold(ctx, db, "targets:"+pipeline, func(ctx context.Context) error {
			var all sync.WaitGroup
			for _, t := range targets {
				all.Go(func() { t.Run(ctx) })
			}
			all.Wait()
			return ctx.Err()
		})
		if !errors.Is(err, state.ErrHeld) {
			route.Pause(ctx, pauseAfterError) // the state's own check says what is wrong
		}
	}
}

// Run delivers until ctx ends. It deposes any other instance that does.
func (t *Target) Run(ctx context.Context) {
	t.Tracker.Activate(true)
	defer t.Tracker.Activate(false)
	for began := time.Now(); ctx.Err() == nil; {
		switch err := t.runOnce(ctx); {
		case ctx.Err() != nil, errors.Is(err, position.ErrFenced):
		case errors.Is(err, errNoTopic) && time.Since(began) < topicPatience, errors.Is(err, errTopicChanged):
			route.Pause(ctx, pauseAfterError/5)
		default:
			t.Tracker.Block(route.PartReading, err, "")
			route.Pause(ctx, pauseAfterError)
		}
	}
}

// sweep returns the feed's latest, which is zero before its first start.
func (t *Target) sweep(ctx context.Context) (route.Sweep, error) {
	note, err := t.note(ctx)
	return note.Sweep, err
}

// note returns the route's, which is zero before its first start.
func (t *Target) note(ctx context.Context) (route.Note, error) {
	feed, err := route.Peek(ctx, t.State, t.Pipeline, t.Feed.Name)
	if errors.Is(err, position.ErrNotFound) {
		err = nil
	}
	return feed.Note, err
}
