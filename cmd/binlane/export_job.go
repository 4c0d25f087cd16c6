package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/binlane/binlane/internal/app"
	"github.com/binlane/binlane/internal/report/display"
	"github.com/binlane/binlane/internal/report/export"
)

// periodsListed is how many of a job's delivered periods are shown.
const periodsListed = 48

// jobFlags are those of export that concern a job.
type jobFlags struct {
	name, period oneValue
	order        export.Order
}

func newJobFlags(cmd *cobra.Command) *jobFlags {
	f, flags := &jobFlags{order: export.Order{By: currentUser()}}, cmd.Flags()
	flags.Var(&f.name, "job", "list the periods of the job with this `name` in export.jobs; with --out, write a file like the job's, which is not recorded")
	flags.Var(&f.period, "period", "deliver and record this `period` of the job, like 2026-03-01T07, 2026-03-01 or 2026-03")
	flags.BoolVar(&f.order.Again, "again", false, "send the period although it is held, in place of any file of its name; with --force, although it is delivered")
	flags.BoolVar(&f.order.Delivered, "delivered", false, "record the period as delivered, and send nothing")
	return f
}

// check refuses a flag that would have no effect.
func (f *jobFlags) check(given func(flag string) bool) error {
	first := func(flags ...string) string {
		if i := slices.IndexFunc(flags, given); i >= 0 {
			return "--" + flags[i]
		}
		return ""
	}
	ofJob, layout := first("period", "again", "delivered"), first("format", "state", "columns", "delimiter", "no-header")
	decision, bound := first("again", "delivered"), first("since", "until")
	switch {
	case f.name == "" && ofJob != "":
		return app.Usagef("%s is for a job: add --job NAME", ofJob)
	case f.name == "":
		return nil
	case layout != "":
		return app.Usagef("%s is the job's to choose: set it in export.jobs, or leave out --job", layout)
	case given("again") && given("delivered"):
		return app.Usagef("--again and --delivered contradict each other: give one")
	case decision != "" && given("out"):
		return app.Usagef("the job does not record a file that goes to --out: leave out that or %s", decision)
	case bound != "" && (f.period != "" || !given("out")):
		return app.Usagef("a job delivers whole periods: give --period in place of %s, or add --out for a file that is not recorded", bound)
	case f.period == "" && bound == "" && first("again", "delivered", "out", "force") != "":
		return app.Usagef("--period is missing: binlane export --job %s lists them", display.Word(string(f.name)))
	}
	return nil
}

func (f *jobFlags) export(ctx context.Context, pipeline *app.Reader, request *export.Request) (*export.Batch, error) {
	if f.name == "" {
		return pipeline.Export(ctx, request)
	}
	return pipeline.ExportLike(ctx, string(f.name), string(f.period), request)
}

func (c *cli) exportJob(ctx context.Context, f *jobFlags, dryRun bool, out *printer) error {
	if f.period == "" {
		return c.read(func(pipeline *app.Reader) error {
			entries, err := pipeline.Deliveries(ctx, string(f.name), periodsListed)
			listed := periodList{}
			for _, e := range entries {
				listed = append(listed, newPeriodResult(e))
			}
			return out.conclude(listed, err)
		})
	}
	return c.steer(dryRun, func(pipeline *app.Controller) error {
		outcome, err := pipeline.Deliver(ctx, string(f.name), string(f.period), f.order)
		return out.conclude(deliveryResult{newPeriodResult(outcome.Entry), outcome.Out, outcome.Changed, dryRun}, err)
	})
}

// periodResult is a period of a job.
type periodResult struct {
	export.Period
	State export.Stage `json:"state"`
	At    time.Time    `json:"at"`
	By    string       `json:"by,omitempty"`
	Cause string       `json:"cause,omitempty"`
	// File is null if binlane has sent none.
	File *export.Manifest `json:"file"`
}

func newPeriodResult(e export.Entry) periodResult {
	r := periodResult{Period: e.Period, State: e.Stage, At: e.At, By: e.By, Cause: e.Cause}
	if e.Stage != export.Owed || e.Token == "" {
		r.File = e.Manifest
	}
	return r
}

func (r periodResult) file() string {
	if r.File == nil {
		return ""
	}
	return describeFile(*r.File)
}

type periodList []periodResult

func (l periodList) lines() []string {
	if len(l) == 0 {
		return []string{"no period of the job is over yet"}
	}
	lines := []string{"PERIOD\tSTATE\tAT\tBY\tFILE"}
	for _, r := range l {
		detail := r.file()
		if r.Cause != "" {
			detail = display.Line(r.Cause)
		}
		lines = append(lines, fmt.Sprintf("%s\t%s\t%s\t%s\t%s", r.Name, r.State, r.At.Format(time.RFC3339), display.Line(r.By), detail))
	}
	return lines
}

type deliveryResult struct {
	periodResult
	Out string `json:"out,omitempty"`
	// Changed is false for a period that was delivered before.
	Changed bool `json:"changed"`
	DryRun  bool `json:"dry_run"`
}

func (r deliveryResult) lines() []string {
	delivered, recorded := "delivered", "recorded"
	if r.DryRun {
		delivered, recorded = "would deliver", "would record"
	}
	switch {
	case !r.Changed:
		return []string{fmt.Sprintf("%s was delivered at %s, so nothing is sent; --again --force sends it a second time", r.Name, r.At.Format(time.RFC3339))}
	case r.Out == "":
		return []string{fmt.Sprintf("%s %s as delivered", recorded, r.Name)}
	}
	return []string{fmt.Sprintf("%s %s to %s: %s", delivered, r.Name, display.Word(r.Out), r.file())}
}
