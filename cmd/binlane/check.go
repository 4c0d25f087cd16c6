package main

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/binlane/binlane/internal/platform/topic"
	"github.com/binlane/binlane/internal/report/check"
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
		lines = append(lines, labels[f.Result]+"\t"+f.Name()+"\t"+oneLine(f.Found))
		add := func(label, text, end string) {
			if text != "" {
				lines = append(lines, "\t\t  "+label+oneLine(text)+end)
			}
		}
		add("needed: ", f.Needed, "")
		add("run:    ", f.SQL, ";")
		add("fix:    ", f.Fix, "")
	}
	return append(lines, "", fmt.Sprintf("%d ok, %d wrong, %d advice, %d not checked",
		r.count(check.OK), r.count(check.Wrong), r.count(check.Advice), r.count(check.Unchecked)))
}

// oneLine keeps a name inside a sentence from steering a terminal or breaking a column.
func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if !strconv.IsGraphic(r) {
			return '?'
		}
		return r
	}, text)
}

func (a *app) checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Test every precondition, change nothing, and print each fix",
		Long: "Test every precondition, change nothing, and print each fix. The executor and each HTTP target get a TLS handshake, and no request.\n" +
			"The exit status is 1 if a finding is wrong. Advice, and what could not be checked, leave it 0.",
		Args: cobra.NoArgs,
	}
	out := newPrinter(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return a.withAnyPipeline(func(p *pipeline) error {
			findings, err := check.Run(cmd.Context(), p.checked())
			if err != nil {
				return err
			}
			result := checkResult{Findings: findings}
			wrong := result.count(check.Wrong)
			result.OK = wrong == 0
			if err := out.print(result); err != nil || result.OK {
				return err
			}
			return fmt.Errorf("the check failed: %d wrong", wrong)
		})
	}
	return cmd
}

// checked is the pipeline as binlane run would run it.
func (p *pipeline) checked() check.Pipeline {
	c := p.config
	checked := check.Pipeline{
		Name: c.Name, SourceDSN: c.Source.DSN, StateDSN: c.State.DSN, StateSchema: c.State.Schema,
		Table: tableConfig(c), Existing: c.Source.Existing, SweepOnGap: c.Source.OnGap == "sweep",
		Executes: c.Executor != nil, Writes: c.Executor != nil && c.Writeback != nil || c.Schedule != nil,
		Kafka: p.kafka, Group: c.Kafka.Group, Topic: topic.Spec{Name: c.Kafka.Topic, Partitions: c.Kafka.Partitions, ReplicationFactor: c.Kafka.ReplicationFactor},
		Outboxes: c.Outboxes, Feeds: c.Feeds, Targets: c.Targets,
	}
	if c.Executor != nil {
		checked.Call, checked.NeverSettles = c.Executor.HTTP, c.Executor.NeverSettles()
	}
	return checked
}
