package app

import (
	"context"
	"errors"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/route"
	"github.com/binlane/binlane/internal/route/feed"
)

// RouteRange is a part of a route's binlog.
type RouteRange struct {
	Range
	Route string
	// Key, unless empty, keeps only the records that have it.
	Key string
}

// IsFeed reports whether a route is one, so that its keys and values are JSON.
func (p *pipeline) IsFeed(name string) bool {
	_, found := p.feedNamed(name)
	return found
}

func (p *pipeline) feedNamed(name string) (feed.Config, bool) {
	for _, f := range p.config.Feeds {
		if f.Name == name {
			return f, true
		}
	}
	return feed.Config{}, false
}

// TailRoute gives emit the messages of a range, and follows the binlog if the range has no end. The route need not have begun.
func (r *Reader) TailRoute(ctx context.Context, within RouteRange, emit func(*route.Message) error) error {
	f, err := r.findFollower(within.Route)
	if err != nil {
		return err
	}
	asked, err := f.rereading(ctx, within)
	if err != nil {
		return err
	}
	// A trial has no state, and its account may have no right to any.
	if stored, err := route.Peek(ctx, r.routes.stateDB, r.config.Name, within.Route); err == nil {
		asked.Note = stored.Note
	}
	return endTail(within.Range, r.routes.host.Tail(ctx, f.route, asked, emit))
}

// ReplayRoute publishes a range of a route's binlog again.
func (c *Controller) ReplayRoute(ctx context.Context, within RouteRange) (Replayed, error) {
	f, err := c.findBegun(ctx, within.Route)
	if err != nil {
		return Replayed{}, err
	}
	asked, err := f.rereading(ctx, within)
	if err != nil {
		return Replayed{}, err
	}
	done, err := c.routes.host.Replay(ctx, f.route, asked, c.dryRun)
	return Replayed{Published: done.Published, Refused: done.Refused, From: asked.From.Position, To: done.To}, err
}

func (f *follower) rereading(ctx context.Context, within RouteRange) (asked route.Rereading, err error) {
	if err := f.checkLogged(ctx); err != nil {
		return asked, err
	}
	switch {
	case within.Key == "":
	case f.IsFeed(within.Route):
		asked.Keep = feed.KeyMatcher(within.Key)
	default:
		asked.Keep = func(key []byte) bool { return string(key) == within.Key }
	}
	asked.Span, err = f.locateRange(ctx, within.Range)
	return asked, err
}

func isGap(err error) bool {
	_, atGap := errors.AsType[*cdc.Gap](err)
	return atGap
}
