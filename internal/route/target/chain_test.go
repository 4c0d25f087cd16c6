package target

import (
	"context"
	"strings"
	"sync"
	"testing"

	"github.com/rs/zerolog"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/platform/health"
	"github.com/binlane/binlane/internal/platform/topic"
	"github.com/binlane/binlane/internal/route"
	"github.com/binlane/binlane/internal/route/feed"
)

// chain is a real feed of a mirror's source, and a real target that writes its copy.
type chain struct {
	*mirror
	// into has the copy. It is the same mirror, unless a test sets another.
	into   *mirror
	host   *route.Host
	target *Target
	// stop ends both.
	stop func()
}

func newChain(t *testing.T, shared *Target, server *stack.MySQL, columns string) *chain {
	c := &chain{mirror: newMirror(t, server, columns)}
	c.into = c.mirror
	c.host = &route.Host{
		Pipeline: c.Table.Schema, Server: c.DSN, Source: c.source, State: shared.State, Share: &cdc.Share{}, Kafka: shared.Kafka,
		Partitions: 2, ReplicationFactor: 1, Health: health.NewBoard(zerolog.Nop()), Log: zerolog.Nop(),
	}
	return c
}

// start begins with a snapshot, the first time.
func (c *chain) start() {
	scan, err := connect.Scan(c.DSN)
	must(c.t, err)
	h := c.host
	h.Routes = []*route.Route{feed.New(c.Feed, feed.Origin{Pipeline: h.Pipeline}, scan)}
	h.Routes[0].Tracker.Attach(c.Feed.Name, h.Health)
	to := &MySQL{DSN: c.into.DSN, Table: c.into.Table, Feed: c.Feed}
	c.target = &Target{Config: Config{Feed: c.Feed.Spec, Name: "copy", MySQL: to}, Pipeline: h.Pipeline, State: h.State, Source: h.Source, Kafka: h.Kafka}
	c.target.Tracker.Attach(c.target.FullName(), h.Health)
	must(c.t, h.Begin(c.t.Context()))
	ctx, cancel := context.WithCancel(c.t.Context())
	var running sync.WaitGroup
	running.Go(func() { h.Run(ctx) })
	running.Go(func() { c.target.Run(ctx) })
	c.stop = func() { cancel(); running.Wait(); _ = scan.Close() }
	c.t.Cleanup(c.stop)
}

func (c *chain) sweep() {
	_, err := c.host.Sweep(c.t.Context(), c.host.Routes[0], false)
	must(c.t, err)
}

func (c *chain) awaitSnapshot() {
	stacktest.Eventually(c.t, "the snapshot", func() bool {
		sweep, err := c.target.sweep(c.t.Context())
		must(c.t, err)
		return sweep.Number > 0 && !sweep.Open
	})
}

// published returns the topic's records, one partition after another.
func (c *chain) published() (all []topic.Record) {
	records := &topic.Topic{Kafka: c.host.Kafka, Name: c.Feed.Topic}
	ends, err := records.Ends(c.t.Context(), c.host.Partitions)
	must(c.t, err)
	for partition, end := range ends {
		for next := int64(0); next < end; {
			_, err := records.Fetch(c.t.Context(), topic.Fetch{Partition: partition, From: next}, func(r topic.Record) error {
				all, next = append(all, r), r.Offset+1
				return nil
			})
			must(c.t, err)
		}
	}
	return all
}

// awaitEqual compares the tables by a list of expressions. The copy may refuse nothing meanwhile, unless the feed is behind.
func (c *chain) awaitEqual(list string) {
	c.t.Helper()
	stacktest.Eventually(c.t, "equal tables", func() bool {
		why := c.target.Tracker.Standing().Obstacle
		if strings.Contains(why, c.into.Table.String()) && !strings.Contains(why, errFeedBehind.Error()) {
			c.t.Fatalf("held up: %s", why)
		}
		return c.selected("source", list, "TRUE") == c.into.selected("copy", list, "TRUE")
	})
}
