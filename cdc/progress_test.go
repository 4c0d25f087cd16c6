package cdc_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/position"
)

func TestEveryCheckpointResumesWithTheRest(t *testing.T) {
	withAndWithoutGTIDs(t, func(t *testing.T, f *fixture) {
		live := follow(t, cdc.Reader{Server: f.server}, f.start)
		for _, step := range []string{
			"INSERT INTO ours VALUES (1, 'a')",
			"INSERT INTO other VALUES (1, 'x')",
			"INSERT INTO ours VALUES (2, 'b'); INSERT INTO ours VALUES (3, 'c')",
			"FLUSH BINARY LOGS",
			"XA START 'r'; UPDATE ours SET note = 'd' WHERE id = 1; XA END 'r'; XA PREPARE 'r'",
			"FLUSH BINARY LOGS; FLUSH BINARY LOGS; DELETE FROM ours WHERE id = 2",
			"XA COMMIT 'r'",
			"CREATE TABLE third (n INT); DELETE FROM ours WHERE id = 3",
		} {
			f.exec(step)
			end := f.end()
			live.awaitProgress(end)
			live.locked(func() { equal(t, "position after "+step, live.latest().Position, *end) })
		}
		if err := live.stop().err; !errors.Is(err, context.Canceled) {
			t.Fatalf("Follow returned %v, want the context's error", err)
		}
		equal(t, "transactions", live.changes(), []string{"+1,a", "+2,b", "+3,c", "-2,b", "1,a>1,d", "-3,c"})
		equal(t, "calls of Connected", live.connected, 1)
		f.resumesAnywhere(live)
	})
}

func TestDrainedIsCalledAfterTheLastCommit(t *testing.T) {
	f := newFixture(t, stacktest.MySQL(t))
	var drained atomic.Bool
	live := follow(t, cdc.Reader{
		Server: f.server, Drained: func() { drained.Store(true) },
		Commit: func(*cdc.Transaction) error { drained.Store(false); return nil },
	}, f.start)
	f.exec("INSERT INTO ours VALUES (1, 'a')")
	live.awaitProgress(f.end())
	live.await("a call of Drained", drained.Load)
}

func TestProgressWhileOnlyOtherTablesChange(t *testing.T) {
	f := newFixture(t, stacktest.MySQL(t))
	// The second follows too closely for a call of its own, so it takes a heartbeat.
	f.exec("INSERT INTO other VALUES (1, 'x')", "INSERT INTO other VALUES (2, 'y')")
	live := follow(t, cdc.Reader{Server: f.server}, f.start)
	live.awaitProgress(f.end())
	equal(t, "transactions", live.stop().changes(), nil)
}

func TestQuietTablesCauseNoProgress(t *testing.T) {
	f := newFixture(t, stacktest.MySQL(t))
	quiet := []cdc.Table{{Schema: f.ours.Schema, Name: "other"}}
	f.exec("INSERT INTO other VALUES (1, 'x')", "UPDATE other SET note = 'y'",
		"BEGIN; DELETE FROM other; INSERT INTO ours VALUES (1, 'a'); COMMIT")

	// The first call is never put off, so one for the quiet writes would show.
	live := follow(t, cdc.Reader{Server: f.server, Quiet: quiet}, f.start)
	live.awaitProgress(f.end())
	equal(t, "calls of Progress", len(live.stop().progress), 1)
}

func TestFollowedTableIsNeverQuiet(t *testing.T) {
	f := newFixture(t, stacktest.MySQL(t))
	f.exec("INSERT INTO ours VALUES (1, 'a')")
	live := follow(t, cdc.Reader{Server: f.server, Quiet: []cdc.Table{f.ours}}, f.start)
	live.awaitProgress(f.end())
	equal(t, "transactions", live.stop().changes(), []string{"+1,a"})
}

func TestUntil(t *testing.T) {
	withAndWithoutGTIDs(t, func(t *testing.T, f *fixture) {
		reader := cdc.Reader{Server: f.server, Quiet: []cdc.Table{{Schema: f.ours.Schema, Name: "other"}}}
		reader.Until = f.end()
		follow(t, reader, f.start).wait().yields()

		type stop struct {
			at   *position.Position
			want []string
		}
		check := func(s stop) {
			reader.Until = s.at
			r := follow(t, reader, f.start).wait().yields(s.want...)
			equal(t, "last position", r.latest().Position, *s.at)
		}
		var stops []stop
		for _, step := range []struct {
			sql  string
			want []string
		}{
			{"INSERT INTO other VALUES (1, 'quiet')", nil},
			{"INSERT INTO ours VALUES (1, 'a')", []string{"+1,a"}},
			{"INSERT INTO other VALUES (2, 'quiet')", []string{"+1,a"}},
			{"FLUSH BINARY LOGS", []string{"+1,a"}},
			{"INSERT INTO ours VALUES (2, 'b')", []string{"+1,a", "+2,b"}},
		} {
			f.exec(step.sql)
			stops = append(stops, stop{f.end(), step.want})
			check(stops[len(stops)-1]) // at the end of the log
		}
		for _, s := range stops {
			check(s) // with more behind it
		}
	})
}

func TestCallbackErrorsEndTheReading(t *testing.T) {
	f := newFixture(t, stacktest.MySQL(t))
	f.exec("INSERT INTO ours VALUES (1, 'a')", "INSERT INTO ours VALUES (2, 'b')")
	failure := errors.New("the callback failed")

	r := follow(t, cdc.Reader{Server: f.server, Commit: func(*cdc.Transaction) error { return failure }}, f.start).wait()
	if !errors.Is(r.err, failure) || len(r.commits) != 1 || len(r.progress) != 0 {
		t.Errorf("a failed Commit gave %v after %d commits and %d checkpoints, want its error, 1 and 0", r.err, len(r.commits), len(r.progress))
	}

	reader := cdc.Reader{
		Server:   f.server,
		Commit:   func(*cdc.Transaction) error { return nil },
		Progress: func(position.Checkpoint) error { return failure },
	}
	if err := reader.Follow(within(t), f.start); !errors.Is(err, failure) {
		t.Errorf("a failed Progress gave %v, want its error", err)
	}
}
