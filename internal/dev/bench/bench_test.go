package bench

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

func TestATinyRunMeasuresTheRelayTheConsumerAndTheCommands(t *testing.T) {
	stacktest.SkipIfShort(t)
	if _, err := startClocks(os.Getpid()); err != nil {
		t.Skip(err)
	}
	figures := filepath.Join(t.TempDir(), "figures.json")
	o, err := parseOptions([]string{"-works", "crowded,drain,commands-text", "-runs", "2", "-size", "0.001", "-peers=false", "-json", figures}, io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	var told strings.Builder
	inProcess := func(context.Context) (broker, error) { return stack.StartInProcessKafka() }
	if err := run(t.Context(), o, inProcess, &told, &told); err != nil {
		t.Fatalf("%v\n%s", err, &told)
	}
	text, err := os.ReadFile(figures)
	if err != nil {
		t.Fatal(err)
	}
	var all report
	if err := json.Unmarshal(text, &all); err != nil || len(all.Results) != 3 {
		t.Fatalf("%v\n%s", err, text)
	}
	for _, command := range []string{"check", "tail", "replay", "audit", "sweep", "schedule"} {
		for _, m := range []metric{elapsed, wholeCPU, wholeMySQLCPU, wholeTrips} {
			if values := all.Results[2].values(command, m); len(values) != 2 || values[1] <= 0 {
				t.Errorf("%s gave %v for %s", command, values, m)
			}
		}
	}
	for _, done := range all.Results[:2] {
		for _, m := range []metric{rate, startUp, peakMemory, ownCPU, mysqlCPU} {
			if values := done.values(binlane, m); len(values) != 2 || values[0] == 0 {
				t.Errorf("%s gave %v for %s", done.Work, values, m)
			}
		}
	}
	for _, want := range []string{"20 transfers", "200 transfers", "times the floor's time", "MySQL 8.", "0.001 times the size"} {
		if !strings.Contains(told.String(), want) {
			t.Errorf("the output lacks %q:\n%s", want, &told)
		}
	}
}

func TestWrongFlagsAreRefused(t *testing.T) {
	for _, args := range []string{"-works backlog,nothing", "-works=", "-runs 0", "-size 0", "-size NaN", "backlog", "-peers=false -chart a.svg", "-binary a -profiles b"} {
		if _, err := parseOptions(strings.Fields(args), io.Discard); err == nil {
			t.Errorf("accepted %s", args)
		}
	}
}

func TestThePeersTitlesHaveTheVersionsThatAreInstalled(t *testing.T) {
	for _, p := range []javaProject{debeziumProject, consumersProject} {
		pom, err := peerFiles.ReadFile("peers/" + p.folder + "/pom.xml")
		if version := p.title[strings.LastIndex(p.title, " ")+1:]; err != nil || !strings.Contains(string(pom), ">"+version+"<") {
			t.Errorf("the pom of %s lacks that version (%v)", p.title, err)
		}
	}
}
