package main

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/binlane/binlane/internal/report/admin"
	"github.com/binlane/binlane/internal/report/status"
	"github.com/binlane/binlane/internal/report/trace"
)

// startAdmin serves the admin address until stop, which comes after the last calls have finished.
func (p *pipeline) startAdmin(listen string) (address string, stop func(), err error) {
	server, err := admin.Start(admin.Config{Address: listen, Token: p.pageToken, Board: p.health, Metrics: p.metricsHandler(), Reports: pageReports{p}})
	if err != nil {
		return "", nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	var following sync.WaitGroup
	if p.config.Admin.Token == "" {
		following.Go(func() { p.token.Follow(ctx) })
	}
	return server.Addr(), func() {
		server.Close()
		cancel()
		following.Wait()
	}, nil
}

func (p *pipeline) pageToken() string { return cmp.Or(p.config.Admin.Token, p.token.Known()) }

// makeToken needs a state that is migrated.
func (p *pipeline) makeToken(ctx context.Context) error {
	if p.config.Admin.Token != "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	return p.explainState(p.token.Make(ctx))
}

// pageReports is asked from the start, while the pipeline is still opening.
type pageReports struct{ p *pipeline }

var errOpening = errors.New("this process has not opened the table and the ledger yet: its checks say why, and binlane trace tells what it can without them")

func (r pageReports) closed() error {
	switch {
	case !r.p.config.HasTransfers():
		return errNoTransfers
	case !r.p.opened():
		return errOpening
	}
	return nil
}

func (r pageReports) Status(ctx context.Context) (status.Report, error) { return r.p.statusReport(ctx) }

func (r pageReports) Trace(ctx context.Context, id string, report func(context.Context) (status.Report, error)) (*trace.Trace, error) {
	if err := r.closed(); err != nil {
		return nil, err
	}
	return r.p.tracer(report).Trace(ctx, id)
}

func (r pageReports) User(ctx context.Context, id string) (*trace.User, error) {
	if err := r.closed(); err != nil {
		return nil, err
	}
	return r.p.tracer(nil).User(ctx, id)
}
