// That the binary serves each series that a rule names is tested in cmd/binlane.
package prometheus_test

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

func TestPromtoolAcceptsTheRulesAndTheirTests(t *testing.T) {
	stacktest.SkipIfShort(t)
	promtool, err := stack.Promtool(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for _, args := range [][]string{{"check", "rules", "alerts.yml"}, {"test", "rules", "alerts_test.yml"}} {
		if said, err := exec.CommandContext(t.Context(), promtool, args...).CombinedOutput(); err != nil {
			t.Errorf("promtool %s: %v\n%s", args, err, said)
		}
	}
}

func TestEachAlertHasATestAndItsSectionOfTheRunbook(t *testing.T) {
	read := func(path string) string {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	rules, runbook := read("alerts.yml"), read("../../docs/runbook.md")
	alerts := regexp.MustCompile(`(?m)- alert: (\w+)$`).FindAllStringSubmatch(rules, -1)
	if sections := strings.Count(runbook, "\n### Binlane"); sections != len(alerts) || sections == 0 {
		t.Errorf("%d alerts, and %d sections", len(alerts), sections)
	}
	for _, alert := range alerts {
		name := alert[1]
		for path, want := range map[string]string{
			"alerts.yml":                         "runbook: docs/runbook.md#" + strings.ToLower(name) + "\n",
			"alerts_test.yml":                    `alertname="` + name + `"`,
			"../../docs/runbook.md":              "\n### " + name + "\n",
			"../../docs/reference/monitoring.md": "(../runbook.md#" + strings.ToLower(name) + ")",
		} {
			if !strings.Contains(read(path), want) {
				t.Errorf("%s lacks %q", path, want)
			}
		}
	}
}
