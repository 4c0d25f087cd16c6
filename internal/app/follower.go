package app

import (
	"context"
	"errors"
	"fmt"

	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/internal/platform/follow"
	"github.com/binlane/binlane/internal/platform/state"
	"github.com/binlane/binlane/internal/route"
	"github.com/binlane/binlane/position"
)

// follower is what has a position in the binlog: the relay, an outbox or a feed. Finding one asks no server anything.
type follower struct {
	*pipeline
	binlog *follow.Binlog
	store  *position.Store
	// route is nil for the relay.
	route *route.Route
}

// findFollower takes the name of a route, or "" for the relay.
func (p *pipeline) findFollower(name string) (*follower, error) {
	if name == "" && !p.config.HasTransfers() {
		return nil, Usagef("the configuration has no source.table, so it has no transfers: add --route with one of %s", p.routeNames())
	}
	if name == "" {
		return &follower{pipeline: p, binlog: p.plainBinlog(), store: p.positions}, nil
	}
	r, err := p.routeNamed(name)
	if err != nil {
		return nil, err
	}
	return &follower{p, p.routes.host.Binlog(r), p.routes.host.Positions(r), r}, nil
}

// findBegun is findFollower for one that has been started before.
func (p *pipeline) findBegun(ctx context.Context, name string) (*follower, error) {
	f, err := p.findFollower(name)
	if err != nil {
		return nil, err
	}
	return f, f.begun(ctx)
}

func (f *follower) begun(ctx context.Context) error {
	if f.route == nil {
		return f.findState(ctx)
	}
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	err := state.Require(ctx, f.stateDB)
	if err == nil {
		_, err = f.store.Peek(ctx)
	}
	return f.explainRoute(f.route.Name, err)
}

// flag is what a command needs in order to be about the follower.
func (f *follower) flag() string {
	if f.route == nil {
		return ""
	}
	return " --route " + f.route.Name
}

// checkLogged fails unless the source answers, and logs the table's changes.
func (f *follower) checkLogged(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	if err := f.binlog.DB.PingContext(ctx); err != nil {
		return f.explainSource(err)
	}
	_, err := dbserver.CheckBinlog(ctx, f.binlog.DB, f.binlog.Table.Schema)
	return err
}

// endTail returns what a tail makes of the error that ended its reading.
func endTail(within Range, err error) error {
	if isGap(err) {
		return fmt.Errorf("%w; run binlane tail --from with a later position", err)
	}
	if within.To == "" && errors.Is(err, context.Canceled) {
		return nil // there is no other way to end it
	}
	return err
}
