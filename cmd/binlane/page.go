package main

import (
	"context"
	"errors"

	"github.com/binlane/binlane/internal/admin"
	"github.com/binlane/binlane/internal/status"
	"github.com/binlane/binlane/internal/trace"
)

func (p *pipeline) startAdmin(listen string) (*admin.Server, error) {
	server, err := admin.Start(admin.Config{
		Address: listen, Token: p.config.Admin.Token, Board: p.health, Metrics: p.metricsHandler(), Reports: pageReports{p},
	})
	if err == nil && server.Closed() != nil {
		p.log.Info().Msg(server.Closed().Error())
	}
	return server, err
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
