package main

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/transfer"
)

// wantTransfers compares the ids in tail's output with a list that has spaces between them.
func wantTransfers(t *testing.T, printed, want string) {
	t.Helper()
	var ids []string
	for line := range strings.Lines(printed) {
		record, err := transfer.Parse([]byte(line))
		must(t, err)
		ids = append(ids, record.TransferID)
	}
	if got := strings.Join(ids, " "); got != want {
		t.Errorf("printed the transfers %q, want %q", got, want)
	}
}

// purge removes the binlog's first file, once the server has let go of it.
func (s *scene) purge() {
	s.t.Helper()
	stacktest.Eventually(s.t, "the server to let go of its old log", func() bool {
		s.exec("PURGE BINARY LOGS TO 'binlog.000002'")
		_, err := s.db.Exec("SHOW BINLOG EVENTS IN 'binlog.000001' LIMIT 1")
		return err != nil
	})
}

func TestTailAndReplayTakeEveryFormOfPosition(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{mysql: stacktest.OwnMySQL(t, stack.MySQLOptions{GTID: true})})
	p := s.serve("relay")
	s.save("first")
	s.insert("PREPARATION", 7)
	s.exec("FLUSH BINARY LOGS")
	s.insert("PREPARATION", 8)
	s.save("middle")
	middle, at := s.binlogEnd(), time.Now().In(time.FixedZone("", 9*3600)).Format(time.RFC3339Nano)
	s.insert("PREPARATION", 7, 8)
	s.exec("ALTER TABLE {table} ADD tenant BIGINT FIRST")
	s.insert("PREPARATION", 8)
	s.awaitRelay()
	s.stop(p)

	tail := func(want string, args ...string) {
		t.Helper()
		wantTransfers(t, s.command(0, append([]string{"tail"}, args...)...).Output(), want)
	}
	for _, written := range []string{"middle", middle.String(), middle.GTIDs, at} {
		tail("3 4 5", "--from", written, "--to", "now")
		tail("1 2", "--from", "earliest", "--to", written)
		if got := ask[replayResult](s, "replay", "--from", written, "--user", "8"); got.Published != 2 {
			t.Errorf("from %s: %+v", written, got)
		}
	}
	tail("1 2 3 4 5", "--from", "24h", "--to", "now")
	tail("3 4 5", "--from", strings.Replace(strings.TrimSuffix(at, "+09:00"), "T", " ", 1)+" Asia/Seoul", "--to", "now")
	s.command(0, "position", "save", "24h")
	tail("", "--from", "24h", "--to", "now") // a saved name comes before a time
	tail("1 3", "--from", "earliest", "--to", time.Now().Add(time.Second).Format(time.RFC3339Nano), "--user", "7")

	s.purge()
	wantWords(t, s.command(0, "position", "list").Output(), "first", "purged: ")
	start := s.binlogEnd()
	s.insert("PREPARATION", 7)
	for written, words := range map[string][]string{
		fmt.Sprintf("%s:%d", start.File, start.Offset+1): {"inside a transaction", "the nearest usable position is " + start.String()},
		"binlog.000001:4":      {"purged", "the nearest usable position is binlog.000002:"},
		"first":                {"purged", "the nearest usable position is binlog.000002:"},
		"2999-01-01T00:00:00Z": {"has yet to come"},
		"2099-01-01":           {"has yet to come"},
		"2026-03-01 15:30 KST": {"not a time zone"},
	} {
		for _, command := range [][]string{{"tail", "--from"}, {"replay", "--from"}, {"position", "set"}} {
			wantWords(t, s.command(exitUsage, append(command, written)...).Log(), words...)
		}
	}
	if count := len(s.messages(3)); count != 5+4*2 {
		t.Errorf("the topic has %d records, so a refused command published some", count)
	}
}

func TestALongReplayShowsItsProgress(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{})
	s.exec(textUsers)
	s.serve("relay")
	s.save("start")
	s.insert("PREPARATION", spread(6000, 6000)...)
	s.awaitRelay()

	// The replay needs the users' lanes, so this keeps it running.
	locks, err := s.db.Conn(t.Context())
	must(t, err)
	defer locks.Close()
	stacktest.Exec(t, locks, s.sql("LOCK TABLES {name}_state.lanes WRITE"))
	replay := s.watch(s.program.Start("replay", "--from", "start"))
	s.awaitLog(replay, `"percent":`)
	stacktest.Exec(t, locks, "UNLOCK TABLES")
	s.awaitExit(replay, 0)
	wantWords(t, replay.Output(), "published 6000 records")
}
