package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/binlane/binlane/internal/payout/relay"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/report/audit"
	"github.com/binlane/binlane/position"
	"github.com/binlane/binlane/transfer"
)

// auditFlags are audit.Options as they were typed.
type auditFlags struct {
	audit.Options
	period *periodFlags
	ignore []string
}

func newAuditFlags(cmd *cobra.Command) *auditFlags {
	f, flags := &auditFlags{period: newPeriodFlags(cmd, "only the transfers sent")}, cmd.Flags()
	flags.Var((*oneValue)(&f.Sum), "sum", "add up this numeric `column`, by outcome and by kind")
	flags.StringSliceVar(&f.Done, "done", nil, "the `statuses` that mean paid, beside writeback.succeeded")
	flags.StringSliceVar(&f.Cancelled, "cancelled", nil, "the `statuses` that mean called off, beside those that sound so")
	flags.StringSliceVar(&f.ignore, "ignore", nil, "do not look for these `kinds`, nor for those of audit.ignore")
	flags.DurationVar(&f.Grace, "grace", 10*time.Second, "the `time` that the application may take to give a row its outcome")
	flags.DurationVar(&f.Wait, "wait", 30*time.Second, "the longest `time` to wait for a grace to end, or to read the records on their way")
	flags.IntVar(&f.Limit, "limit", 1000, fmt.Sprintf("name at most this `number` of each kind, up to %d; all are counted", mostListed))
	return f
}

// check refuses what is wrong whatever the table.
func (f *auditFlags) check() (err error) {
	for _, name := range f.ignore {
		if f.Ignore = append(f.Ignore, audit.Kind(name)); !slices.Contains(audit.Kinds, audit.Kind(name)) {
			return usagef("--ignore: there is no kind %q: use some of %v", name, audit.Kinds)
		}
	}
	both := slices.IndexFunc(f.Done, func(status string) bool { return slices.Contains(f.Cancelled, status) })
	switch {
	case both >= 0:
		return usagef("%q is given with both --done and --cancelled: give it with one", f.Done[both])
	case f.Grace < 0:
		return usagef("--grace is %s: use 0 or more", f.Grace)
	case f.Wait < time.Second || f.Wait > 24*time.Hour:
		return usagef("--wait is %s: use 1s to 24h", f.Wait)
	case f.Limit < 0 || f.Limit > mostListed:
		return usagef("--limit is %d: use 0 to %d", f.Limit, mostListed)
	}
	f.Since, f.Until, err = f.period.period()
	return err
}

func (f *auditFlags) checkStatuses(p *pipeline) error {
	for flag, statuses := range map[string][]string{
		"--done": f.Done, "--cancelled": f.Cancelled, "audit.done": p.config.Audit.Done, "audit.cancelled": p.config.Audit.Cancelled,
	} {
		for _, status := range statuses {
			if err := p.table.CheckStatus(status); err != nil {
				return usagef("%s: %w", flag, err)
			}
		}
	}
	return nil
}

func (a *app) auditCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "audit", Short: "Compare the table with the ledger", Args: cobra.NoArgs,
		Long: "Compare the table with the ledger, and exit with 1 on any discrepancy or undecided row. It changes nothing.\n" +
			"A row that is in the trigger status and was never seen is reported whatever the period.",
	}
	out, flags := newPrinter(cmd), newAuditFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := flags.check(); err != nil {
			return err
		}
		return a.withPipeline(cmd.Context(), ledgerSteps, func(p *pipeline) error {
			if err := flags.checkStatuses(p); err != nil {
				return err
			}
			report, err := p.auditor().Full(cmd.Context(), flags.Options)
			if errors.As(err, new(source.ColumnError)) {
				return usageError{err}
			} else if err != nil {
				return err
			}
			if err := out.print(auditResult{report}); err != nil {
				return err
			}
			return auditResult{report}.failure()
		})
	}
	return cmd
}

func (p *pipeline) auditor() *audit.Auditor {
	a := &audit.Auditor{Table: p.table, Ledger: p.ledger, Ignored: p.config.Audit.Ignore, Route: audit.Route{
		Positions: p.positions, Kafka: p.kafka, SweepOnGap: p.config.Source.OnGap == "sweep", LogEnd: p.binlog.End, ReadLog: p.readLog,
	}}
	a.Paid, a.CalledOff = p.config.Audit.Done, p.config.Audit.Cancelled
	a.Log = audit.Log{Server: p.binlog.Server, Table: p.binlog.Rule.Table, ID: p.binlog.Rule.ID, Status: p.binlog.Rule.Status, Now: p.binlog.Now}
	if w := p.config.Writeback; w != nil {
		a.Succeeded, a.Rejected = w.Succeeded, w.Rejected
	}
	return a
}

func (p *pipeline) readLog(ctx context.Context, from position.Checkpoint, until position.Position, emit func(*transfer.Record) error) (position.Checkpoint, error) {
	err := p.binlog.Read(ctx, relay.Reading{From: from, Until: &until, Kind: transfer.KindBinlog, Emit: emit, Progress: func(at position.Checkpoint) error {
		from = at
		return nil
	}})
	return from, err
}
