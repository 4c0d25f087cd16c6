package app

import (
	"context"
	"slices"

	"github.com/binlane/binlane/internal/config"
	"github.com/binlane/binlane/internal/payout/diagnosis"
	"github.com/binlane/binlane/internal/payout/executor"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/report/status"
	"github.com/binlane/binlane/transfer"
)

// Status makes a check of what it cannot read, so it fails only if ctx ends.
func (r *Reader) Status(ctx context.Context) (status.Report, error) {
	return r.StatusWith(ctx, nil)
}

// StatusWith is Status with flags for the commands that it offers.
func (r *Reader) StatusWith(ctx context.Context, flags []string) (status.Report, error) {
	reader := r.statusReader(r.tableForDestinations(ctx))
	reader.Shell.Flags = flags
	return reader.Read(ctx), ctx.Err()
}

// statusReader is where a key of the configuration reaches binlane status, the web page and the metrics. The table may be nil.
func (p *pipeline) statusReader(table *source.Table) *status.Reader {
	c := p.config
	reader := &status.Reader{
		Settings: status.Settings{
			Name:            c.Name,
			OnlyRoutes:      !c.HasTransfers(),
			MaxInFlight:     p.limitsInForce().MaxInFlight,
			Schedules:       c.Schedule != nil,
			SweepOnGap:      sweepsOnGap(c),
			HasDestinations: c.Source.Columns.Destination != "",
			AuditEvery:      c.Audit.Every,
			Closed:          p.windowsInForce(table),
			Accepts:         accepts(c),
			Endings:         endings(c),
			MaxAge:          rules(c).MaxAge,
		},
		Targets: p.routes.targets, Exports: c.ExportJobs,
		Source: p.statusSource, State: p.statusState, Kafka: p.kafka,
		ExplainSource: p.explainSource, ExplainState: p.explainState,
	}
	if table != nil {
		reader.DestinationsOf = table.Destinations
	}
	for _, o := range c.Outboxes {
		reader.Outboxes = append(reader.Outboxes, o.Spec)
	}
	for _, f := range c.Feeds {
		reader.Feeds = append(reader.Feeds, f.Spec)
	}
	return reader
}

// accepts reports whether a call can be accepted. What a Go handler may return is not known.
func accepts(c *config.Config) bool {
	e := c.Executor
	if e == nil {
		return false
	}
	outcomes := e.HTTP.Outcomes
	if e.HTTP.Lookup != nil {
		outcomes = slices.Concat(outcomes, e.HTTP.Lookup.Outcomes)
	}
	return e.ForHandler() || slices.ContainsFunc(outcomes, func(r executor.Rule) bool { return r.As == transfer.OutcomeAccepted })
}

func endings(c *config.Config) diagnosis.Endings {
	return diagnosis.Endings{Lookup: c.Executor != nil && c.Executor.HTTP.Lookup != nil, Final: len(c.Source.Final.Succeeded) > 0}
}
