package app

import (
	"context"
	"errors"
	"slices"

	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/payout/relay"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/report/audit"
	"github.com/binlane/binlane/position"
	"github.com/binlane/binlane/transfer"
)

// Audit compares the table with the ledger.
func (r *Reader) Audit(ctx context.Context, o audit.Options) (*audit.Report, error) {
	t, err := r.findTransfers(ctx)
	if err != nil {
		return nil, err
	}
	for origin, statuses := range map[string][]string{
		"--done": o.Done, "--cancelled": o.Cancelled, "audit.done": r.config.Audit.Done, "audit.cancelled": r.config.Audit.Cancelled,
	} {
		for _, status := range statuses {
			if err := t.table.CheckStatus(status); err != nil {
				return nil, Usagef("%s: %w", origin, err)
			}
		}
	}
	report, err := t.auditor().Full(ctx, o)
	if errors.As(err, new(source.ColumnError)) {
		return nil, UsageError{err}
	}
	return report, err
}

// Accept ends the audit's findings about paid transfers whose rows are right as they are.
func (c *Controller) Accept(ctx context.Context, ids []string, by ledger.Signature) ([]audit.Finding, error) {
	t, err := c.findTransfers(ctx)
	if err != nil {
		return nil, err
	}
	return t.auditor().Accept(ctx, ids, by, c.dryRun)
}

func (t *transfers) auditor() *audit.Auditor {
	c, binlog := t.config, t.relay.Binlog
	a := &audit.Auditor{Table: t.table, Ledger: t.ledger, Ignored: c.Audit.Ignore, Route: audit.Route{
		Positions: t.positions, Kafka: t.kafka, SweepOnGap: sweepsOnGap(c), LogEnd: binlog.End, ReadLog: t.readLog,
	}}
	a.Store = audit.Store{DB: t.stateDB, Pipeline: t.ledger.PipelineID()}
	a.Paid = slices.Concat(c.Audit.Done, c.Source.Final.Succeeded)
	a.CalledOff = slices.Concat(c.Audit.Cancelled, c.Source.Final.Rejected)
	a.Log = audit.Log{Server: binlog.Server, Table: binlog.Rule.Table, ID: binlog.Rule.IDColumns, Status: binlog.Rule.Status, Now: binlog.Now}
	if w := c.Writeback; w != nil {
		a.Succeeded, a.Rejected = w.Succeeded, w.Rejected
	}
	return a
}

// readLog returns how far it came.
func (t *transfers) readLog(ctx context.Context, from position.Checkpoint, until position.Position, emit func(*transfer.Record) error) (position.Checkpoint, error) {
	err := t.relay.Binlog.Read(ctx, relay.Reading{From: from, Until: &until, Kind: transfer.KindBinlog, Emit: emit, Progress: func(at position.Checkpoint) error {
		from = at
		return nil
	}})
	return from, err
}
