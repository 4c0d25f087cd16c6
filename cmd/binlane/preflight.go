package main

import (
	"context"
	"time"

	"github.com/binlane/binlane/internal/report/check"
)

// greetTimeout is how long a start waits for the executor's handshake.
const greetTimeout = 3 * time.Second

// The methods here are steps of a start. They refuse what binlane check calls wrong, as far as the roles need it.

func (r roles) checked(p *pipeline) check.Pipeline {
	c := p.checked()
	c.Executes, c.Writes, c.OnlySchedules = r.consume, r.schedule || r.consume && p.config.Writeback != nil, !r.relay && !r.consume
	c.Outboxes, c.Feeds, c.Targets = nil, nil, nil // a route that is wrong parks by itself, and holds no transfer up
	return c
}

func (r roles) checkMySQL(p *pipeline, ctx context.Context) error { //nolint:revive // it is a step
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	return check.StartOnMySQL(ctx, r.checked(p))
}

func (r roles) checkKafka(p *pipeline, ctx context.Context) error { //nolint:revive // it is a step
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	pinned, err := p.ledger.Topic(ctx)
	if err != nil {
		return err
	}
	return check.StartOnKafka(ctx, r.checked(p), pinned.Name)
}

func (r roles) checkExecutor(p *pipeline, ctx context.Context) error { //nolint:revive // it is a step
	if !r.consume {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, greetTimeout)
	defer cancel()
	return check.StartOnExecutor(ctx, r.checked(p))
}
