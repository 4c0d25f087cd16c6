package main

import (
	"encoding/json"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/position"
	"github.com/binlane/binlane/transfer"
)

func (s *scene) binlogEnd() position.Position {
	s.t.Helper()
	end, err := position.Current(s.t.Context(), s.db)
	must(s.t, err)
	return end
}

// awaitRelay waits until the live position has passed all that is committed.
func (s *scene) awaitRelay() {
	s.t.Helper()
	end := s.binlogEnd()
	s.exec("CREATE TABLE IF NOT EXISTS {name}.other (n INT); INSERT INTO {name}.other VALUES (1)")
	stacktest.Eventually(s.t, "the position to pass "+end.String(), func() bool {
		live := ask[positionResult](s, "position", "show")
		return position.Position{Server: live.Server, File: live.File, Offset: live.Offset}.Reached(end)
	})
}

func (s *scene) save(name string) {
	s.t.Helper()
	s.awaitRelay()
	s.command(0, "position", "save", name)
}

func TestThePositionFollowsOtherTablesAndThenRests(t *testing.T) {
	t.Parallel()
	server := stacktest.OwnMySQL(t, stack.MySQLOptions{})
	s, neighbour := newScene(t, setting{mysql: server}), newScene(t, setting{mysql: server})
	s.serve("run")
	neighbour.serve("run")
	s.exec("FLUSH BINARY LOGS")
	s.awaitRelay()
	stacktest.Eventually(t, "a binlog that stays still for two seconds", func() bool {
		before := s.binlogEnd()
		time.Sleep(2 * time.Second)
		return s.binlogEnd() == before
	})
}

func TestAReplayRepeatsRecordsAndPaysNothingTwice(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{mysql: stacktest.MySQLWithGTIDs(t)}) // without writeback, only the ledger knows what is paid
	p := s.serve("run")
	s.save("first")
	s.drain(7, 8, 7)
	s.save("second")
	s.drain(7)
	s.awaitRelay()
	s.stop(p)
	s.book("PREPARATION", 7) // past the live position

	live := ask[positionResult](s, "position", "show")
	for want, flags := range map[int][]string{4: nil, 3: {"--to", "second"}, 1: {"--user", "8", "--to", "now"}} {
		if got := ask[replayResult](s, append([]string{"replay", "--from", "first", "--dry-run"}, flags...)...); got.Published != want {
			t.Errorf("with %v, %d records, want %d", flags, got.Published, want)
		}
	}
	wantWords(t, s.command(0, "replay", "--from", "first", "--to", "now").Output(), "published 4 records", live.Position)
	if after := ask[positionResult](s, "position", "show"); after != live {
		t.Errorf("the live position moved from %+v to %+v", live, after)
	}
	kinds := map[string]string{}
	for _, m := range s.messages(3) {
		kinds[m.record.EventID] += string(m.record.Source.Kind) + " "
	}
	for _, got := range kinds {
		if got != "binlog replay " || len(kinds) != 4 {
			t.Fatalf("the topic holds, by event id: %v", kinds)
		}
	}
	s.serve("run")
	s.drain(7, 8)
	s.awaitEntries("1", "succeeded")
}

func TestSettingThePositionBackIsHarmlessAndForwardIsAGap(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{})
	p := s.serve("run")
	s.save("start")
	s.drain(7, 7)
	if set := ask[positionResult](s, "position", "set", "start"); set.Gap != nil {
		t.Errorf("going back opened a gap: %+v", set.Gap)
	}
	stacktest.Eventually(t, "the running relay to repeat the records", func() bool { return len(s.messages(3)) == 4 })
	s.drain(7)

	s.stop(p)
	s.book("PREPARATION", 7)
	wantWords(t, s.command(0, "position", "set", "now", "--dry-run").Output(), "gap", "nothing was changed")
	if live := ask[positionResult](s, "position", "show"); live.Gap != nil {
		t.Error("the dry run opened a gap")
	}
	s.command(0, "position", "set", "now")
	if set := ask[positionResult](s, "position", "set", "start"); set.Gap == nil {
		t.Error("going back cleared the gap")
	}
	s.awaitNotReady(s.launch("run"), "gap at")
	s.command(0, "sweep")
	s.drain(7)

	wantWords(t, s.command(exitUsage, "position", "save", "start").Log(), "--replace")
	wantWords(t, s.command(exitUsage, "replay", "--from", "unsaved").Log(), "binlane position list")
	if names := ask[positionListResult](s, "position", "list"); len(names) != 1 || names[0].Name != "start" {
		t.Errorf("listed %+v", names)
	}
}

func TestTailPrintsRecordsAndWritesNothing(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{})
	tail := s.watch(s.program.Start("tail"))
	s.awaitLog(tail, "following the binlog")
	s.insert("DELAY", 7)
	s.move("1", "PREPARATION")
	stacktest.Eventually(t, "a line", func() bool { return strings.HasSuffix(tail.Output(), "\n") })
	must(t, tail.Signal(syscall.SIGINT))
	s.awaitExit(tail, 0)

	var record transfer.Record
	must(t, json.Unmarshal([]byte(tail.Output()), &record))
	if record.TransferID != "1" || record.UserID != "7" || string(record.From) != `"DELAY"` || string(record.Fields) != `{"amount":"10500.00","account_no":"`+account+`"}` {
		t.Errorf("printed %s", tail.Output())
	}
	wantWords(t, s.command(exitFailed, "position", "show").Log(), "start binlane run")
	if s.query("SELECT COUNT(*) FROM information_schema.SCHEMATA WHERE SCHEMA_NAME = '{name}_state'") != "0" {
		t.Error("the state schema was created")
	}
}

func TestTailOfARangeEqualsTheTopic(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{})
	s.serve("relay")
	s.save("start")
	s.insert("PREPARATION", spread(12, 12)...)
	s.save("end")
	s.insert("PREPARATION", 7)
	printed := s.command(0, "tail", "--from", "start", "--to", "end").Output()
	if lines := strings.Count(printed, "\n"); lines != 12 {
		t.Fatalf("printed %d records, want 12", lines)
	}
	partitions := map[int]bool{}
	for _, m := range s.messages(3) {
		partitions[m.partition] = true
		if m.key != m.record.UserID || m.record.TransferID != "13" && !strings.Contains(printed, m.value+"\n") {
			t.Errorf("key %q has a record that tail did not print: %s", m.key, m.value)
		}
	}
	if len(partitions) != 3 {
		t.Errorf("twelve users are on partitions %v", partitions)
	}
	wantWords(t, s.command(exitUsage, "tail", "--from", "end", "--to", "start").Log(), "swap")
}
