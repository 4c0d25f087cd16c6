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
	return []string{verb + to + ": " + describeFile(r.Manifest)}
}

func describeFile(m export.Manifest) string {
	return fmt.Sprintf("count %d, bytes %d, sha256 %s", m.Count, m.Bytes, m.SHA256)
}

func (c *cli) exportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "export", Short: "Write the transfers that ended in a period as a batch file", Args: cobra.NoArgs,
		Example: "  binlane export --since 2026-03-01 --until 2026-03-02 --format csv --out 2026-03-01.csv\n" +
			"  binlane export --job daily --period 2026-03-01",
	}
	out := newPrinter(cmd)
	period := newPeriodFlags(cmd, "only the transfers that ended")
	request, job, dryRun := newExportFlags(cmd), newJobFlags(cmd), dryRunFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if err := job.check(cmd.Flags().Changed); err != nil {
			return err
		}
		if job.name != "" && request.Out == "" {
			job.order.Force = request.Force
			return c.exportJob(cmd.Context(), job, *dryRun, out)
		}
		if request.Since, request.Until, err = period.period(); err != nil {
			return err
		}
		if request.Out == "-" {
			request.Out = ""
		}
		request.DryRun = *dryRun
		toStdout := request.Out == "" && !request.DryRun
		request.Kept = request.Out != "" || toStdout && printsToFile()
		if err := checkBounds(period); request.Kept && err != nil {
			return err
		}
		return c.read(func(pipeline *app.Reader) error {
			batch, err := job.export(cmd.Context(), pipeline, request)
			if err != nil {
				return err
			}
			defer batch.Close()
			result := exportResult{batch.Manifest, request.ShownOut(), request.DryRun}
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

func newExportFlags(cmd *cobra.Command) *export.Request {
	request, flags := &export.Request{}, cmd.Flags()
	flags.StringVar(&request.Format, "format", string(export.JSONLines), "the `format`: jsonl, csv, delimited or pairs")
	flags.Var((*oneValue)(&request.Out), "out", "write to this `file`, or sftp, https or http URL, in place of standard output")
	flags.Var(stateList{&request.States, export.States}, "state", "the outcomes to export, of the `states` "+joinStates(export.States)+" (default succeeded,rejected)")
	flags.StringSliceVar(&request.Columns, "columns", nil, "only these `columns`, in this order; NAME=COLUMN renames one")
	flags.Var((*oneValue)(&request.Delimiter), "delimiter", "the `character` between values, or tab (default | for delimited, & for pairs)")
	flags.BoolVar(&request.NoHeader, "no-header", false, "leave out the header of csv or delimited")
	flags.BoolVar(&request.Force, "force", false, "replace a file that holds other bytes")
	return request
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
