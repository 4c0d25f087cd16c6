package app

import (
	"context"
	"errors"

	"github.com/binlane/binlane/internal/config"
	"github.com/binlane/binlane/internal/report/guess"
	"github.com/binlane/binlane/internal/route/feed"
)

func (d *drafting) renderRoute(route config.RouteDraft, guesses []guess.Key) (*config.Config, error) {
	route.Name = guess.RouteName(d.survey.Table)
	d.result.Route, d.result.Guesses = route.Name, guesses
	c, err := d.render(config.Draft{Route: &route}, route.Name)
	return c, unworkable(err)
}

func (d *drafting) outbox(ctx context.Context) error {
	rows, err := d.survey.Count(ctx, "TRUE", 1)
	if err != nil {
		return err
	}
	g := guess.ProposeOutbox(d.survey, d.Route, rows > 0)
	if err := askFor(g.Lacking()); err != nil {
		return err
	}
	route := config.RouteDraft{Outbox: true, Topic: noted(g.Topic), Existing: noted(g.Existing)}
	for _, role := range g.Columns {
		route.Roles = append(route.Roles, config.Member{Name: role.Key, Noted: noted(role.Guess)})
	}
	c, err := d.renderRoute(route, g.Keys())
	if err != nil {
		return err
	}
	return unworkable(c.Outboxes[0].Fit(d.survey.Layout))
}

func (d *drafting) feed(ctx context.Context) error {
	g := guess.ProposeFeed(d.survey, d.Route, d.Choices)
	if err := askFor(g.Lacking()); err != nil {
		return err
	}
	d.result.Secret = g.Secret
	route := config.RouteDraft{Topic: noted(g.Topic), Columns: notedList(g.Columns), Key: notedList(g.Key), Snapshot: noted(g.Snapshot)}
	c, err := d.renderRoute(route, g.Keys())
	if err != nil {
		return err
	}
	f := c.Feeds[0]
	err = feed.New(f, feed.Origin{}, d.survey.Server.DB).Work.Verify(ctx, f.Snapshot)
	cascade, unfollowed := errors.AsType[feed.Unfollowed](err)
	if !unfollowed || cascade.Key == nil {
		return unworkable(err)
	}
	g.Cascades(cascade.Key)
	route.OnGap = noted(g.OnGap).Note
	_, err = d.renderRoute(route, g.Keys())
	return err
}
