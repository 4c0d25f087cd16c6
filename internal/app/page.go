package app

import (
	"context"
	"errors"
	"fmt"

	"github.com/binlane/binlane/internal/report/admin"
	"github.com/binlane/binlane/internal/report/status"
)

// Page returns the web page's addresses and its token.
func (r *Reader) Page(ctx context.Context) (admin.Access, error) {
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	if set := r.config.Admin.Token; set != "" {
		return r.access(ctx, set), nil
	}
	if err := r.token.Read(ctx); err != nil {
		return admin.Access{}, r.explainToken(err)
	}
	return r.access(ctx, r.token.Known()), nil
}

// ReplaceToken makes earlier links to the web page stop working.
func (c *Controller) ReplaceToken(ctx context.Context) (admin.Access, error) {
	if c.config.Admin.Token != "" {
		return admin.Access{}, Usagef("the token is admin.token, which binlane did not make: change it there, and restart each process")
	}
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	// With a wrong name this must fail, or the token that was meant would go on working unnoticed.
	err := c.token.Read(ctx)
	if err == nil && !c.dryRun {
		err = c.token.Replace(ctx)
	}
	if err != nil {
		return admin.Access{}, c.explainToken(err)
	}
	return c.access(ctx, c.token.Known()), nil
}

func (p *pipeline) explainToken(err error) error {
	if errors.Is(err, admin.ErrNoToken) || lacksState(err) {
		return fmt.Errorf("schema %s has no token for pipeline %q: binlane run of this release makes one when it starts without admin.token, "+
			"so start or restart it, or correct name and state.schema", p.config.State.Schema, p.config.Name)
	}
	return p.explainState(err)
}

// access does without the state if it must, since the page is most wanted during an outage.
func (p *pipeline) access(ctx context.Context, token string) admin.Access {
	live, err := status.LiveProcesses(ctx, p.stateDB, p.config.Name)
	if err != nil {
		p.log.Warn().Msg("cannot read which processes run, so the link is to admin.listen: " + p.explainState(err).Error())
	}
	return admin.AccessTo(live, p.config.Admin.Listen, token)
}
