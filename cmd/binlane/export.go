package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/report/export"
	"github.com/binlane/binlane/transfer"
)

var exportedStates = []transfer.State{transfer.StateSucceeded, transfer.StateRejected, transfer.StateDeferred}

// exportFlags are as they were typed.
type exportFlags struct {
	export.Flags
	period        *periodFlags
	states        []transfer.State
	out           string
	force, dryRun bool
}

func newExportFlags(cmd *cobra.Command) *exportFlags {
	f, flags := &exportFlags{period: newPeriodFlags(cmd, "only the transfers that ended")}, cmd.Flags()
	flags.StringVar(&f.Format, "format", string(export.JSONLines), "the `format`: jsonl, csv, delimited or pairs")
	flags.Var((*oneValue)(&f.out), "out", "write to this `file`, or sftp, https or http URL, in place of standard output")
	flags.Var(stateList{&f.states, exportedStates}, "state", "the outcomes to export, of the `states` "+joinStates(exportedStates)+" (default succeeded,rejected)")
	flags.StringSliceVar(&f.Columns, "columns", nil, "only these `columns`, in this order; NAME=COLUMN renames one")
	flags.Var((*oneValue)(&f.Delimiter), "delimiter", "the `character` between values, or tab (default | for delimited, & for pairs)")
	flags.BoolVar(&f.NoHeader, "no-header", false, "leave out the header of csv or delimited")
	flags.BoolVar(&f.force, "force", false, "replace a file that holds other bytes")
	dryRunFlag(cmd, &f.dryRun)
	return f
}

type exportResult struct {
	export.Manifest
	Out    string `json:"out,omitempty"`
	DryRun bool   `json:"dry_run"`
}

func (r exportResult) lines() []string {
	verb, to := "exported", ""
	if r.DryRun {
		verb = "would export"
	}
	if r.Out != "" {
		to = " to " + printable(r.Out)
	}
	return []string{fmt.Sprintf("%s%s: count %d, bytes %d, sha256 %s", verb, to, r.Count, r.Bytes, r.SHA256)}
}

// exporting is one run of the command.
type exporting struct {
	*exportFlags
	since, until time.Time
	layout       *export.Layout
	// to is nil for standard output.
	to export.Destination
	// kept means that the lines become a file, which the next period's must adjoin.
	kept bool
}

func (a *app) exportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "export", Short: "Write the transfers that ended in a period as a batch file", Args: cobra.NoArgs,
		Example: "  binlane export --since 2026-03-01 --until 2026-03-02 --format csv --out 2026-03-01.csv",
	}
	out, x := newPrinter(cmd), &exporting{exportFlags: newExportFlags(cmd)}
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if x.since, x.until, err = x.period.period(); err != nil {
			return err
		}
		steps := append([]step{x.check}, ledgerSteps...)
		return a.withPipeline(cmd.Context(), steps, func(p *pipeline) error {
			batch, err := x.write(cmd.Context(), p)
			if err != nil {
				return err
			}
			defer batch.Close()
			return x.deliver(cmd.Context(), p, batch, out)
		})
	}
	return cmd
}

// check is a step that needs no server.
func (x *exporting) check(p *pipeline, _ context.Context) (err error) { //nolint:revive // a step's order
	s := &p.config.Source
	if x.Columns == nil {
		x.Columns = export.DefaultColumns(s.Fields, s.Columns.Destination != "")
	}
	if x.states == nil {
		x.states = exportedStates[:2]
	}
	if x.layout, err = export.NewLayout(x.Flags, s.Fields); err != nil {
		return usageError{err}
	}
	if err := x.layout.TellsApart(x.states); err != nil {
		return usageError{err}
	}
	if x.out != "" && x.out != "-" {
		if x.to, err = export.ParseDestination(x.out, p.config.Export, x.force); err != nil {
			return usagef("--out: %w", err)
		}
	}
	x.kept = x.to != nil || !x.dryRun && printsToFile()
	if x.kept {
		return x.checkBounds()
	}
	return nil
}

func (x *exporting) write(ctx context.Context, p *pipeline) (*export.Batch, error) {
	cut, err := x.cutoff(ctx, p)
	if err != nil {
		return nil, err
	}
	if err := x.checkLosses(ctx, p); err != nil {
		return nil, err
	}
	rules := p.rules()
	batch, err := x.layout.Write(func(visit func(*export.Transfer) error) error {
		return p.ledger.EachEnded(ctx, cut, x.states, x.since, x.until, func(e *ledger.Ended) error {
			if e.Fields == nil {
				e.Attempt = 0 // the call that paid was lost, and its key with it
			}
			return visit(&export.Transfer{
				ID: e.Transfer, User: e.RowUser(), Key: describeEntry(&rules, &e.Entry).Key, Destination: e.Destination, State: e.State,
				SentAt: e.SentAt, EndedAt: e.At, Fields: e.Fields, Pruned: e.Pruned(),
			})
		})
	})
	if err != nil {
		return nil, err
	}
	batch.Since, batch.Until = x.since, x.until
	if batch.Incomplete > 0 {
		p.log.Warn().Int("transfers", batch.Incomplete).Msg("some fields are left empty: source.fields lacked them at the call, or the ledger lost the call")
	}
	return batch, nil
}

func (x *exporting) deliver(ctx context.Context, p *pipeline, batch *export.Batch, out *printer) error {
	result := exportResult{Manifest: batch.Manifest, DryRun: x.dryRun}
	if x.to != nil {
		result.Out = x.to.String()
	}
	switch {
	case x.dryRun:
		return out.print(result)
	case x.to != nil:
		err := batch.Deliver(ctx, x.to, p.config.Export, func(err error, pause time.Duration) {
			p.log.Warn().Err(err).Msgf("the upload failed, and is tried again in %s", pause.Round(100*time.Millisecond))
		})
		if err != nil {
			return err
		}
		return out.print(result)
	}
	if _, err := io.Copy(os.Stdout, batch.Reader()); err != nil {
		return err
	}
	return out.printTo(os.Stderr, result)
}
