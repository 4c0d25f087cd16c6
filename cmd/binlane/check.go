package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/binlane/binlane/internal/app"
	"github.com/binlane/binlane/internal/report/check"
	"github.com/binlane/binlane/internal/report/display"
)

type checkResult struct {
	// OK means that no finding is wrong.
	OK       bool            `json:"ok"`
	Findings []check.Finding `json:"findings"`
}

func (r checkResult) count(result check.Result) (count int) {
	for _, finding := range r.Findings {
		if finding.Result == result {
			count++
		}
	}
	return count
}

func (r checkResult) lines() (lines []string) {
	labels := map[check.Result]string{check.OK: "ok", check.Wrong: "WRONG", check.Advice: "advice", check.Unchecked: "could not check"}
	for _, f := range r.Findings {
		lines = append(lines, labels[f.Result]+"\t"+f.Name()+"\t"+display.Line(f.Found))
		add := func(label, text, end string) {
			if text != "" {
				lines = append(lines, "\t\t  "+label+display.Line(text)+end)
			}
		}
		add("needed: ", f.Needed, "")
		add("run:    ", f.SQL, ";")
		add("fix:    ", f.Fix, "")
	}
	return append(lines, "", fmt.Sprintf("%d ok, %d wrong, %d advice, %d not checked",
		r.count(check.OK), r.count(check.Wrong), r.count(check.Advice), r.count(check.Unchecked)))
}

func (r checkResult) failure() error {
	if r.OK {
		return nil
	}
	return fmt.Errorf("the check failed: %d wrong", r.count(check.Wrong))
}

func (c *cli) checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Test every precondition, change nothing, and print each fix",
		Long: "Test every precondition, change nothing, and print each fix. The executor and each HTTP target get a TLS handshake, and no request.\n" +
			"The exit status is 1 if a finding is wrong. Advice, and what could not be checked, leave it 0.",
		Args: cobra.NoArgs,
	}
	return c.reads(cmd, func(ctx context.Context, pipeline *app.Reader) (result, error) {
		findings, err := pipeline.Check(ctx)
		r := checkResult{Findings: findings}
		r.OK = r.count(check.Wrong) == 0
		return r, err
	})
}
