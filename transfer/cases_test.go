package transfer_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/position"
	"github.com/binlane/binlane/transfer"
)

func TestCases(t *testing.T) {
	scripts, err := filepath.Glob(filepath.Join(casesFolder, "*", "changes.sql"))
	if err != nil || len(scripts) == 0 {
		t.Fatalf("no cases in %s: %v", casesFolder, err)
	}
	// The cases of one server take turns, since a write that one logs as a statement is every reader's concern.
	stacktest.EachVersion(t, func(t *testing.T, version string) {
		for _, script := range scripts {
			c := binlogCase{folder: filepath.Dir(script), version: version}
			t.Run(filepath.Base(c.folder), func(t *testing.T) {
				// Only a transaction's first event differs, so half of the servers have GTIDs unless the case cares.
				gtids := (version == "8.0" || version == "9" || c.has("with-gtids")) && !c.has("without-gtids")
				c.run(newFixture(t, stacktest.SharedMySQL(t, version, gtids)))
			})
		}
	}, stack.MariaDB11)
}

type binlogCase struct{ folder, version string }

func (c binlogCase) has(file string) bool {
	_, err := os.Stat(filepath.Join(c.folder, file))
	return err == nil
}

// want returns the expected records: the server's own file, or else that of all.
func (c binlogCase) want(t *testing.T) string {
	if own := "records." + strings.Replace(c.version, stack.MariaDB11, stack.MariaDB, 1) + ".jsonl"; c.has(own) {
		return readFile(t, c.folder, own)
	}
	return readFile(t, c.folder, "records.jsonl")
}

func (c binlogCase) run(f *fixture) {
	t := f.t
	if !c.has("as-root") {
		f.restrict()
	}
	prepare := strings.NewReplacer("{schema}", f.table.Schema).Replace
	if c.has("before.sql") {
		f.exec(prepare(readFile(t, c.folder, "before.sql")))
	}
	start, want := f.now(), c.want(t)

	live := reading{at: start}
	var liveErr error
	for step := range strings.SplitSeq(prepare(readFile(t, c.folder, "changes.sql")), "\n\n") {
		f.exec(step)
		if liveErr == nil {
			liveErr = f.readOn(&live, f.server, transfer.KindBinlog)
		}
	}
	equal(t, "records, read after each step", f.outcome(start, live.records, liveErr), want)

	records, err := f.records(start, transfer.KindBinlog)
	equal(t, "records, read after the last step", f.outcome(start, records, err), want)
	equal(t, "records of both readings", records, live.records)

	// A replay has no checkpoint from then, only the latest one's history.
	offset := position.Spec{Form: position.FormOffset, File: start.Position.File, Offset: start.Position.Offset}
	replayed, err := f.records(f.locate(offset, live.at), transfer.KindReplay)
	if want, got := strings.Count(want, "transfer_id"), len(replayed); got < want || got > want && liveErr == nil {
		t.Fatalf("the replay gave %d records and %v, want %d", got, err, want)
	}
	for i := range records {
		records[i].Source.Kind = transfer.KindReplay
		equal(t, "a replayed record", replayed[i], records[i])
	}
}

// outcome writes records, and the gap that they end in, as a case's file does.
func (f *fixture) outcome(start position.Checkpoint, records []transfer.Record, err error) string {
	t := f.t
	var got strings.Builder
	events := map[string]bool{}
	for _, record := range records {
		got.WriteString(stableMembers(t, record) + "\n")
		events[record.EventID] = true
	}
	equal(t, "distinct event ids", len(events), len(records))
	if gap, ok := errors.AsType[*cdc.Gap](err); ok {
		t.Log(gap)
		fmt.Fprintf(&got, "{\"gap\":%q}\n", gap.Cause)
		equal(t, "the gap's tables", gap.Tables, []cdc.Table{f.table})
		equal(t, "the gap is placed", gap.At.Reached(start.Position), true)
		equal(t, "the gap repeats a value", strings.Contains(gap.Error(), secret), false)
	} else {
		must(t, err)
	}
	return got.String()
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
