package app

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/binlane/binlane/internal/platform/table"
	"github.com/binlane/binlane/internal/route/target"
	"github.com/binlane/binlane/internal/route/verify"
)

// Verification is what is asked of binlane route verify. The members but Name are those of a verify.Job.
type Verification struct {
	// Name is a copy's, or a feed's for all its copies.
	Name  string
	Limit int
	Wait  time.Duration
}

// VerifyCopies compares copies with their source, and mends them unless this is a dry run.
func (c *Controller) VerifyCopies(ctx context.Context, asked Verification) ([]*verify.Result, error) {
	copies, err := c.copiesNamed(asked.Name)
	if err != nil {
		return nil, err
	}
	f, err := c.findBegun(ctx, copies[0].Feed.Name)
	if err != nil {
		return nil, err
	}
	source := table.New(c.routes.scanDB, f.route.Table.Schema, f.route.Table.Name)
	var results []*verify.Result
	for _, t := range copies {
		if other := c.sharerOf(t); other != nil {
			return nil, Usagef("%s and %s write to one table, so the rows of each would pass for extra: give each a table of its own", t.FullName(), other.FullName())
		}
		job := verify.Job{Host: c.routes.host, Route: f.route, Source: source, Target: t, Mend: !c.dryRun, Limit: asked.Limit, Wait: asked.Wait}
		result, err := job.Run(ctx)
		if err != nil {
			return nil, fmt.Errorf("verify %s: %w", t.FullName(), err)
		}
		results = append(results, result)
	}
	return results, nil
}

func (p *pipeline) copiesNamed(name string) (copies []*target.Target, err error) {
	var names []string
	for _, t := range p.routes.targets {
		if t.MySQL == nil {
			continue
		}
		names = append(names, t.FullName())
		if t.FullName() == name || t.Feed.Name == name {
			copies = append(copies, t)
		}
	}
	switch {
	case len(names) == 0:
		return nil, Usagef("the configuration has no copy: only a feed's target with mysql can be verified")
	case len(copies) == 0:
		return nil, Usagef("%.80q is no copy, and no feed that has one: name one of %s, or its feed", name, strings.Join(names, ", "))
	}
	return copies, nil
}

// sharerOf returns nil unless a feed of another table has its copy in the same one.
func (p *pipeline) sharerOf(t *target.Target) *target.Target {
	for _, other := range p.routes.targets {
		if other.MySQL != nil && other.Feed.Table != t.Feed.Table && other.MySQL.Table == t.MySQL.Table && other.MySQL.DSN.Addr == t.MySQL.DSN.Addr {
			return other
		}
	}
	return nil
}
