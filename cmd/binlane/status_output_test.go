package main

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/binlane/binlane/internal/report/status"
)

const (
	exampleJSON = "testdata/status.json"
	exampleText = "testdata/status.txt"
)

var update = flag.Bool("update", false, "write "+exampleText+" again")

func exampleReport(t *testing.T) (report status.Report, document []byte) {
	t.Helper()
	document, err := os.ReadFile(exampleJSON)
	must(t, err)
	must(t, json.Unmarshal(document, &report))
	return report, document
}

func TestStatusPrintsEveryMemberAsJSON(t *testing.T) {
	report, want := exampleReport(t)
	var line, got bytes.Buffer
	must(t, (&printer{json: true}).printTo(&line, statusResult{report}))
	must(t, json.Indent(&got, line.Bytes(), "", "  "))
	if diff := cmp.Diff(string(want), got.String()); diff != "" {
		t.Errorf("status --json differs from %s (-want +got):\n%s", exampleJSON, diff)
	}

	report.Healthy = true // the example has a problem, which has more to print
	filled := map[string]bool{}
	noteFilled(filled, "Report", reflect.ValueOf(report))
	for field, has := range filled {
		if !has {
			t.Errorf("give %s a value in %s, so that its text is checked too", field, exampleJSON)
		}
	}
}

// noteFilled notes whether each field is other than zero. In a list, one element is enough.
func noteFilled(filled map[string]bool, name string, value reflect.Value) {
	filled[name] = filled[name] || !value.IsZero()
	value = reflect.Indirect(value)
	if value.Kind() == reflect.Slice {
		for _, element := range value.Seq2() {
			noteFilled(filled, name, element)
		}
	}
	if value.Kind() == reflect.Struct {
		for field, member := range value.Fields() {
			if field.IsExported() && field.Tag.Get("json") != "-" {
				noteFilled(filled, value.Type().Name()+"."+field.Name, member)
			}
		}
	}
}

func TestStatusPrintsAReportAsText(t *testing.T) {
	report, _ := exampleReport(t)
	var got bytes.Buffer
	must(t, new(printer).printTo(&got, statusResult{report}))
	if *update {
		must(t, os.WriteFile(exampleText, got.Bytes(), 0o600))
	}
	want, err := os.ReadFile(exampleText)
	must(t, err)
	if diff := cmp.Diff(string(want), got.String()); diff != "" {
		t.Errorf("status differs from %s; if that is meant, run go test -short ./cmd/binlane -update (-want +got):\n%s", exampleText, diff)
	}
}

func TestTheMonitoringPageHasEachMemberOfStatus(t *testing.T) {
	const path = "../../docs/reference/monitoring.md"
	page, err := os.ReadFile(path)
	must(t, err)
	_, figures, _ := strings.Cut(string(page), "### Figures")
	figures, _, _ = strings.Cut(figures, "\n#")
	for field := range reflect.TypeFor[status.Report]().Fields() {
		member, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if !strings.Contains(figures, "`"+member+"`") {
			t.Errorf("add `%s` to the figures in %s", member, path)
		}
	}
}
