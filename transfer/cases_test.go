package transfer_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/stack"
	"github.com/binlane/binlane/transfer"
)

func TestCases(t *testing.T) {
	scripts, err := filepath.Glob(filepath.Join(casesFolder, "*", "changes.sql"))
	if err != nil || len(scripts) == 0 {
		t.Fatalf("no cases in %s: %v", casesFolder, err)
	}
	withAndWithoutGTIDs(t, func(t *testing.T, server *stack.MySQL) {
		for _, script := range scripts {
			folder := filepath.Dir(script)
			t.Run(filepath.Base(folder), func(t *testing.T) { runCase(t, newFixture(t, server), folder) })
		}
	})
}

func runCase(t *testing.T, f *fixture, folder string) {
	if before, err := os.ReadFile(filepath.Join(folder, "before.sql")); !errors.Is(err, fs.ErrNotExist) {
		must(t, err)
		f.exec(string(before))
	}
	start := f.now()
	f.exec(readFile(t, folder, "changes.sql"))

	records, err := f.records(start, transfer.KindBinlog)
	var got strings.Builder
	events := map[string]bool{}
	for _, record := range records {
		got.WriteString(stableMembers(t, record) + "\n")
		events[record.EventID] = true
	}
	if gap, ok := errors.AsType[*cdc.Gap](err); ok {
		fmt.Fprintf(&got, "{\"gap\":%q}\n", gap.Cause)
		equal(t, "the gap's tables", gap.Tables, []cdc.Table{f.table})
		equal(t, "the gap is placed", gap.At.Reached(start.Position), true)
		equal(t, "the gap repeats a value", strings.Contains(gap.Error(), secret), false)
	} else {
		must(t, err)
	}
	equal(t, "records", got.String(), readFile(t, folder, "records.jsonl"))
	equal(t, "distinct event ids", len(events), len(records))

	replayed, _ := f.records(start, transfer.KindReplay)
	for i := range records {
		records[i].Source.Kind = transfer.KindReplay
	}
	equal(t, "replayed records", replayed, records)
}

// stableMembers returns the members of a record's value that are the same in every run.
func stableMembers(t *testing.T, record transfer.Record) string {
	var members struct {
		TransferID json.RawMessage `json:"transfer_id"`
		UserID     json.RawMessage `json:"user_id"`
		From       json.RawMessage `json:"from"`
		To         json.RawMessage `json:"to"`
		Fields     json.RawMessage `json:"fields"`
	}
	must(t, json.Unmarshal(record.AppendJSON(nil), &members))
	line, err := json.Marshal(members)
	must(t, err)
	return string(line)
}
