// Package target delivers a feed's records from its topic to an HTTP service, or to a table in another MySQL.
//
// Invariants:
//   - A record leaves the saved progress only once its destination has taken it, or an operator has skipped it.
//   - Progress is saved only under the target's fence. The lease only chooses who tries.
//   - An HTTP service gets a key's records one at a time, in order. A table never takes a row's older version after a newer.
//   - A record that fails holds back only those of its key, until too many wait. No target waits for another.
//   - Records that Kafka has lost are reported until a later snapshot is delivered.
package target

import (
	"context"
	"database/sql"
	"errors"
	"sync"
	"time"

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

// Config describes one target. One of HTTP and MySQL is nil.
type Config struct {
	Feed  route.Spec
	Name  string
	HTTP  *HTTP
	MySQL *MySQL
}

// FullName returns FEED/TARGET.
func (c Config) FullName() string { return c.Feed.Name + "/" + c.Name }

// Target is one instance of a target. Set its fields and attach its tracker, then call its methods.
type Target struct {
	Config
	Pipeline string
	// Source is asked only for a copy that is a Namesake.
	State, Source *sql.DB
	Kafka         *connect.Kafka

	Tracker route.Tracker
	// endedFence is that of this instance's last runner.
	endedFence uint64
}

func (t *Target) key() string { return t.Pipeline + "/" + t.FullName() }

// destination is where records go.
type destination interface {
	manner() manner
	// deliver sets each record's err.
	deliver(context.Context, []*record)
	// prune removes the rows whose last record came before a version, if the destination can know them.
	// refused are the records that it has yet to take.
	prune(ctx context.Context, since string, refused []record) error
	close()
}

// manner is how a destination takes records.
type manner struct {
	// calls run at once, with up to so many records each.
	calls, records int
	// byKey means that a record must wait for the earlier ones of its key.
	byKey bool
}

// refusal is a failure that is about one record, and says nothing of the destination.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

func isRefusal(err error) bool { return errors.As(err, new(refusal)) }

func (t *Target) open() (destination, error) {
	if t.HTTP != nil {
		return newService(*t.HTTP, t.Pipeline+":"+t.Feed.Name+":"), nil
	}
	c, err := newCopy(*t.MySQL, t.key())
	if t.MySQL.Namesake {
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
	feed, err := route.Peek(ctx, t.State, t.Pipeline, t.Feed.Name)
	if errors.Is(err, position.ErrNotFound) {
		err = nil
	}
	return feed.Note.Sweep, err
}
