package main

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// recorded returns one of the files that the first release left. The head of state.sql says what they hold.
func recorded(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile("../../internal/payout/upgrade/testdata/payouts/" + name)
	must(t, err)
	return string(text)
}

// newReleased returns a scene with the first release's table and state, as if that had run on this scene's servers.
func newReleased(t *testing.T, executor string) *scene {
	s := newScene(t, setting{source: "columns: {destination: bank_code}, existing: exclude", executor: executor, sections: []string{withMarks}})
	s.configure("name: "+s.name, "name: payouts", "fields: [amount,", "fields: [bank_code, amount,",
		"kafka: {", "kafka: {topic: binlane."+s.name+", group: binlane."+s.name+", ")
	s.exec("USE {name}; DROP TABLE transfers;\n" + recorded(t, "table.sql"))
	// A first start makes the topic, and finds a position on this server.
	s.stop(s.serve("relay"))
	s.exec(`USE {name}; CREATE TABLE began SELECT source_table, source_server, topic, topic_id FROM {name}_state.pipelines;
		RENAME TABLE {name}_state.checkpoints TO checkpoints, {name}_state.checkpoint_layouts TO checkpoint_layouts;
		DROP SCHEMA {name}_state; CREATE SCHEMA {name}_state; USE {name}_state;` + recorded(t, "state.sql") + `
		REPLACE INTO checkpoints SELECT * FROM {name}.checkpoints;
		REPLACE INTO checkpoint_layouts SELECT * FROM {name}.checkpoint_layouts;
		UPDATE pipelines p, {name}.began b SET p.source_table = b.source_table, p.source_server = b.source_server, p.topic = b.topic, p.topic_id = b.topic_id WHERE id = 1;
		UPDATE partitions SET next_offset = 0`)
	return s
}

// told is the part of a trace that does not depend on when it is asked for.
type told struct {
	ID     string           `json:"transfer_id"`
	User   string           `json:"user_id"`
	State  string           `json:"state"`
	Events []map[string]any `json:"events"`
}

func TestAReleasedLedgerSaysTheSameAfterTheUpgrade(t *testing.T) {
	t.Parallel()
	s := newReleased(t, "timeout: 8s")
	wantWords(t, s.command(exitFailed, "list").Log(), "version 7", "42b3e96")
	s.command(0, "check") // the changelog asks for it before the upgrade

	// The upgrade waits here before its first commit.
	s.exec("CREATE TABLE {name}_state.losses (pipeline INT UNSIGNED, recovered_at DATETIME(6), since DATETIME(6), taken_in BOOLEAN DEFAULT FALSE)")
	tx := s.begin("SELECT * FROM {name}_state.losses FOR UPDATE")
	p := s.launch("relay")
	s.awaitNotReady(p, "migrating the state")
	must(t, tx.Rollback())
	s.awaitReady(p)
	wantWords(t, p.Log(), `"done":0,"entries":39`, "migrated the state")
	s.stop(p)

	same := func(what, got, want string) {
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-before +after):\n%s", what, diff)
		}
	}
	same("list", s.command(0, "list", "--json").Output(), recorded(t, "list.json"))
	// Whatever ended before this is pruned.
	same("export", s.command(0, "export", "--state", "succeeded,rejected,deferred", "--since", "2027-01-02T13:32:41Z").Output(), recorded(t, "export.jsonl"))
	for line := range strings.Lines(recorded(t, "trace.jsonl")) {
		var before told
		must(t, json.Unmarshal([]byte(line), &before))
		if diff := cmp.Diff(before, ask[told](s, "trace", before.ID)); diff != "" {
			t.Errorf("the trace of %s (-before +after):\n%s", before.ID, diff)
		}
	}
}

func TestAReleasedLedgersWorkGoesOnAfterTheUpgrade(t *testing.T) {
	t.Parallel()
	s := newReleased(t, "idempotent: true, max_age: 0")
	s.serve("run")
	s.awaitStatus("40", "DONE") // its writeback was pending
	s.command(0, "resolve", "20", "--as", "not_executed")
	s.expect(20, "20", "21", "22", "24")
	s.expect(50, "50", "51")
	for _, id := range strings.Fields("60 61 62 63 64 65") {
		s.app.Expected[id] = []string{id}
	}
	s.awaitPaid()
	for _, id := range strings.Fields("20 50 60") {
		call := s.wantCalls(id, 1)[0]
		wantWords(t, recorded(t, "calls.txt"), call.Key+" "+call.Body+"\n")
	}

	s.command(0, "resume", "--destination", "HANA")
	s.command(0, "resolve", "2", "--as", "not_executed")
	s.move("13", "PREPARATION") // it is paid
	s.awaitEntries("13", "succeeded,skipped")
	s.expect(2, "2")
	s.expect(30, "30", "31")
	s.expect(32, "32")
	s.expect(33, "33")
	s.awaitPaid()
	s.awaitStatus("31", "DONE")
}
