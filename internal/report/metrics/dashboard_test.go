package metrics

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

// dashboardQueries returns each with its legend.
func dashboardQueries(t *testing.T) []gjson.Result {
	t.Helper()
	text, err := os.ReadFile("../../../deploy/grafana/binlane.json")
	queries := gjson.GetBytes(text, "panels.#.targets|@flatten").Array()
	if err != nil || !gjson.ValidBytes(text) || len(queries) == 0 || len(queries) != strings.Count(string(text), `"expr"`) {
		t.Fatalf("the dashboard has %d queries in its panels (%v)", len(queries), err)
	}
	return queries
}

func TestEachQueryOfTheDashboardNamesRealMetrics(t *testing.T) {
	var (
		selector = regexp.MustCompile(`(\w+)\{pipeline="\$pipeline"(?:, (\w+)!?=("\w+"))?\}`)
		grouping = regexp.MustCompile(`by \(([\w, ]+)\)|\{\{(\w+)\}\}`)
	)
	scraped := newMetrics(full).scrape()
	for _, query := range dashboardQueries(t) {
		expr := query.Get("expr").String()
		selectors := selector.FindAllStringSubmatch(expr, -1)
		if len(selectors) == 0 || len(selectors) != strings.Count(expr, "binlane_") {
			t.Errorf("%s must choose each metric by its pipeline", expr)
		}
		var served string
		for _, s := range selectors {
			series := strings.Join(regexp.MustCompile(`(?m)^`+s[1]+`[{ ].*`).FindAllString(scraped, -1), "\n")
			if series == "" || s[2] != "" && !strings.Contains(series, s[2]+"="+s[3]) {
				t.Errorf("no process serves %s", s[0])
			}
			served += series
		}
		for _, g := range grouping.FindAllStringSubmatch(expr+query.Get("legendFormat").String(), -1) {
			for label := range strings.SplitSeq(g[1]+g[2], ", ") {
				if !strings.Contains(served, label+`="`) {
					t.Errorf("no metric in %s has the label %s", expr, label)
				}
			}
		}
	}
}

func TestPromtoolParsesEachQueryOfTheDashboard(t *testing.T) {
	stacktest.SkipIfShort(t)
	promtool, err := stack.Promtool(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	rules := []byte("groups:\n- name: dashboard\n  rules:\n")
	for i, query := range dashboardQueries(t) {
		rules = fmt.Appendf(rules, "  - {record: query%d, expr: %q}\n", i, strings.ReplaceAll(query.Get("expr").String(), "$__rate_interval", "1m"))
	}
	path := filepath.Join(t.TempDir(), "rules.yml")
	if err := os.WriteFile(path, rules, 0o600); err != nil {
		t.Fatal(err)
	}
	if said, err := exec.CommandContext(t.Context(), promtool, "check", "rules", path).CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, said)
	}
}
