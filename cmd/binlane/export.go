package main

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/binlane/binlane/internal/app"
	"github.com/binlane/binlane/internal/report/display"
	"github.com/binlane/binlane/internal/report/export"
)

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
		to = " to " + display.Word(r.Out)
	}
	return []string{fmt.Sprintf("%s%s: count %d, bytes %d, sha256 %s", verb, to, r.Count, r.Bytes, r.SHA256)}
}

func (c *cli) exportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "export", Short: "Write the transfers that ended in a period as a batch file", Args: cobra.NoArgs,
		Example: "  binlane export --since 2026-03-01 --until 2026-03-02 --format csv --out 2026-03-01.csv",
	}
	out := newPrinter(cmd)
	period := newPeriodFlags(cmd, "only the transfers that ended")
	job, dryRun := newExportFlags(cmd), dryRunFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if job.Since, job.Until, err = period.period(); err != nil {
			return err
		}
		if job.Out == "-" {
			job.Out = ""
		}
		job.DryRun = *dryRun
		toStdout := job.Out == "" && !job.DryRun
		job.Kept = job.Out != "" || toStdout && printsToFile()
		if err := checkBounds(period); job.Kept && err != nil {
			return err
		}
		return c.read(func(pipeline *app.Reader) error {
			batch, err := pipeline.Export(cmd.Context(), job)
			if err != nil {
				return err
			}
			defer batch.Close()
			result := exportResult{batch.Manifest, job.ShownOut(), job.DryRun}
			if !toStdout {
				return out.print(result)
			}
			if _, err := io.Copy(os.Stdout, batch.Reader()); err != nil {
				return err
			}
			return out.printTo(os.Stderr, result)
		})
	}
	return cmd
}

func newExportFlags(cmd *cobra.Command) *export.Job {
	job, flags := &export.Job{}, cmd.Flags()
	flags.StringVar(&job.Format, "format", string(export.JSONLines), "the `format`: jsonl, csv, delimited or pairs")
	flags.Var((*oneValue)(&job.Out), "out", "write to this `file`, or sftp, https or http URL, in place of standard output")
	flags.Var(stateList{&job.States, export.States}, "state", "the outcomes to export, of the `states` "+joinStates(export.States)+" (default succeeded,rejected)")
	flags.StringSliceVar(&job.Columns, "columns", nil, "only these `columns`, in this order; NAME=COLUMN renames one")
	flags.Var((*oneValue)(&job.Delimiter), "delimiter", "the `character` between values, or tab (default | for delimited, & for pairs)")
	flags.BoolVar(&job.NoHeader, "no-header", false, "leave out the header of csv or delimited")
	flags.BoolVar(&job.Force, "force", false, "replace a file that holds other bytes")
	return job
}

// checkBounds refuses a file whose period depends on when the command is run, since the next one would not adjoin it.
func checkBounds(period *periodFlags) error {
	const (
		harm = "so the file would depend on when this is run, and a payment could be in no file or in two"
		fix  = "write both times out, as in --since 2026-03-01 --until 2026-03-02"
	)
	since, until := &period.since, &period.until
	switch {
	case since.Relative:
		return app.Usagef("--since %s counts from now, %s: %s", since.oneValue, harm, fix)
	case until.Relative:
		return app.Usagef("--until %s counts from now, %s: %s", until.oneValue, harm, fix)
	case !since.At.IsZero() && until.At.IsZero():
		return app.Usagef("--until is missing, %s: %s", harm, fix)
	}
	return nil
}

// printsToFile reports whether standard output is redirected to a file.
func printsToFile() bool {
	info, err := os.Stdout.Stat()
	return err == nil && info.Mode().IsRegular()
}
