package app

import (
	"context"

	"github.com/binlane/binlane/internal/report/status"
)

// Status makes a check of what it cannot read, so it fails only if ctx ends.
func (r *Reader) Status(ctx context.Context) (status.Report, error) {
	return r.statusReader().Read(ctx), ctx.Err()
}

// statusReader is where a key of the configuration reaches binlane status, the web page and the metrics.
func (p *pipeline) statusReader() *status.Reader {
	c := p.config
	reader := &status.Reader{
		Settings: status.Settings{
			Name:        c.Name,
			OnlyRoutes:  !c.HasTransfers(),
			MaxInFlight: p.limitsInForce().MaxInFlight,
			Schedules:   c.Schedule != nil,
			SweepOnGap:  sweepsOnGap(c),
			AuditEvery:  c.Audit.Every,
		},
		Targets: p.routes.targets,
		Source:  p.statusSource, State: p.statusState, Kafka: p.kafka,
		ExplainSource: p.explainSource, ExplainState: p.explainState,
	}
	for _, o := range c.Outboxes {
		reader.Outboxes = append(reader.Outboxes, o.Spec)
	}
	for _, f := range c.Feeds {
		reader.Feeds = append(reader.Feeds, f.Spec)
	}
	return reader
}
