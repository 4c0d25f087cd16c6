package app

import (
	"cmp"
	"context"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/payout/operator"
	"github.com/binlane/binlane/internal/payout/relay"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/report/check"
	"github.com/binlane/binlane/internal/report/status"
	"github.com/binlane/binlane/internal/report/trace"
	"github.com/binlane/binlane/transfer"
)

// Reader looks at a pipeline, and changes nothing in it.
type Reader struct {
	*pipeline
	// table is nil until a status has needed it.
	table *source.Table
}

// Read gives work a Reader, which is valid until work returns.
func Read(o Options, work func(*Reader) error) error {
	return withPipeline(o, func(p *pipeline) error { return work(&Reader{pipeline: p}) })
}

// Check tests the preconditions of binlane run.
func (r *Reader) Check(ctx context.Context) ([]check.Finding, error) {
	return check.Run(ctx, r.checked())
}

// checked is the pipeline as binlane run would run it.
func (p *pipeline) checked() check.Pipeline {
	c := p.config
	checked := check.Pipeline{
		Name: c.Name, SourceDSN: c.Source.DSN, StateDSN: c.State.DSN, StateSchema: c.State.Schema,
		Table: tableConfig(c), Existing: c.Source.Existing, SweepOnGap: sweepsOnGap(c),
		Executes: c.Executor != nil, Writes: c.Executor != nil && c.Writeback != nil || c.Schedule != nil,
		Kafka: p.kafka, Group: c.Kafka.Group, Topic: topicSpec(c),
		Outboxes: c.Outboxes, Feeds: c.Feeds, Targets: c.Targets, Exports: c.ExportJobs,
	}
	if c.Executor != nil {
		checked.Call, checked.NeverSettles = c.Executor.HTTP, c.Executor.NeverSettles()
		checked.Closed = c.Executor.Closed
	}
	return checked
}

// Trace gives work a tracer with as much of the table and the ledger as can be opened. The commands that it suggests get the flags.
// If the ledger cannot be read, it returns that error after the work.
func (r *Reader) Trace(ctx context.Context, flags []string, work func(context.Context, *trace.Tracer) error) error {
	if !r.config.HasTransfers() {
		return errNoTransfers
	}
	opening, stopOpening := context.WithTimeout(ctx, 2*trace.Timeout)
	defer stopOpening()
	tracer := r.tracer(r.Status)
	tracer.Flags = flags
	tracer.Table, tracer.NoTable = r.findTable(opening)
	tracer.Ledger, tracer.NoLedger = r.findLedger(ctx, tracer.Table)

	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	return cmp.Or(work(ctx, tracer), tracer.NoLedger)
}

// tracer lacks the table and the ledger.
func (p *pipeline) tracer(report func(context.Context) (status.Report, error)) *trace.Tracer {
	c := p.config
	t := &trace.Tracer{Positions: p.positions, Kafka: p.kafka, Status: report, Settings: trace.Settings{
		Rules: rules(c), TableName: c.Source.Schema + "." + c.Source.Table, Trigger: c.Source.Trigger, SweepOnGap: sweepsOnGap(c),
	}}
	t.Limits, t.Endings = p.limitsInForce(), endings(c)
	t.Rules.Lookups.Enabled = t.Endings.Lookup
	return t
}

// List returns a page of the ledger's entries. The filter is as it was typed.
func (r *Reader) List(ctx context.Context, filter operator.Filter, page ledger.Page) ([]*attempt.Entry, error) {
	t, err := r.findTransfers(ctx)
	if err != nil {
		return nil, err
	}
	if filter.Destination, err = spellDestination(t.table, filter.Destination); err != nil {
		return nil, err
	}
	if filter.Transfer != "" {
		// Without the row, the id stays as it was typed.
		if row, _ := t.table.Peek(ctx, filter.Transfer); row != nil {
			filter.Transfer = row.ID
		}
	}
	return t.desk().List(ctx, filter, page)
}

// FieldNames are the names of a transfer's fields.
func (r *Reader) FieldNames() []string { return r.config.Source.CallFields() }

// Fields returns those of the first of the entries, or of all unless they are very large.
func (r *Reader) Fields(ctx context.Context, entries []*attempt.Entry) ([]operator.Fields, error) {
	t, err := r.findTransfers(ctx)
	if err != nil {
		return nil, err
	}
	return t.desk().Fields(ctx, entries)
}

// Key returns the idempotency key of an entry's latest call, or "" if it has had none.
func (p *pipeline) Key(e *attempt.Entry) string {
	if e.Attempt == 0 {
		return ""
	}
	return new(rules(p.config)).Key(e.Transfer, e.Attempt)
}

// Tail gives emit the records of a range, or those of one user, and follows the binlog if the range has no end.
func (r *Reader) Tail(ctx context.Context, within Range, user string, emit func(*transfer.Record) error) error {
	f, err := r.findFollower("")
	if err != nil {
		return err
	}
	table, err := r.findTable(ctx)
	if err != nil {
		return err
	}
	if err := checkBinlog(ctx, table); err != nil {
		return err
	}
	span, err := f.locateRange(ctx, within)
	if err != nil {
		return err
	}
	reading := relay.Reading{From: span.From, Until: span.Until, UntilTime: span.UntilTime, Kind: transfer.KindBinlog, User: user, Emit: emit}
	return endTail(within, r.binlog(table).ReadThrough(ctx, reading))
}
