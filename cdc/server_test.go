package cdc_test

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

// These tests restart the server, change its settings or destroy its log.
func TestOnAServerOfItsOwn(t *testing.T) {
	for _, gtid := range []bool{false, true} {
		t.Run(fmt.Sprint("GTIDs ", gtid), func(t *testing.T) {
			t.Parallel()
			server := stacktest.OwnMySQL(t, stack.MySQLOptions{GTID: gtid, Flags: []string{"--local-infile"}})
			t.Run("restart", func(t *testing.T) { testRestart(t, server) })
			t.Run("purge", func(t *testing.T) { testPurge(t, newFixture(t, server)) })
			t.Run("reset", func(t *testing.T) { testReset(t, newFixture(t, server)) })
			t.Run("reset while idle", func(t *testing.T) { testResetWhileIdle(t, newFixture(t, server)) })
			t.Run("reset and rotation", func(t *testing.T) { testResetAndRotation(t, newFixture(t, server)) })
			t.Run("settings", func(t *testing.T) { testSettings(newFixture(t, server)) })
			t.Run("load data", func(t *testing.T) { testLoadData(t, newFixture(t, server)) })
		})
	}
}

func testRestart(t *testing.T, server *stack.MySQL) {
	f := newFixture(t, server)
	f.exec("INSERT INTO ours VALUES (1, 'a')")
	f.prepare("'survivor'", "INSERT INTO ours VALUES (2, 'b')")
	live := follow(t, cdc.Reader{Server: f.server}, f.start)
	live.awaitProgress(f.end())
	s := f.share(patience)
	leader, subscriber := s.lead(cdc.Reader{}, f.start), follow(t, cdc.Reader{Server: f.server, Share: s.Share}, f.start)
	subscriber.awaitProgress(f.end())

	must(t, server.Stop())
	for _, r := range []*reading{live, leader, subscriber} {
		wantNoGap(t, r.wait().err)
	}
	wantNoGap(t, follow(t, cdc.Reader{Server: f.server}, live.latest()).wait().err)
	must(t, server.Start(t.Context()))

	f.session = f.connect()
	f.exec("INSERT INTO ours VALUES (3, 'c')", "XA COMMIT 'survivor'")
	rest := f.read(live.latest()).yields("+3,c", "+2,b")
	equal(t, "checkpoint", rest.latest().Position, f.now().Position)
	equal(t, "commits", append(live.commits, rest.commits...), f.read(f.start).commits)

	s = f.share(patience)
	s.lead(cdc.Reader{}, leader.latest())
	s.join(cdc.Reader{Until: f.end()}, subscriber.latest()).wait().yields("+3,c", "+2,b")
	s.wantStreams(0)
}

// wantNoGap checks for an error that a new connection may cure.
func wantNoGap(t *testing.T, err error) {
	t.Helper()
	if _, gap := errors.AsType[*cdc.Gap](err); gap || err == nil {
		t.Fatalf("got %v, want the connection's error", err)
	}
}

func testPurge(t *testing.T, f *fixture) {
	f.exec("INSERT INTO ours VALUES (1, 'a')", "FLUSH BINARY LOGS", "INSERT INTO ours VALUES (2, 'b')")
	stacktest.Eventually(t, "the server to let go of the file", func() bool {
		f.exec("PURGE BINARY LOGS TO '" + f.end().File + "'")
		_, err := f.db.ExecContext(t.Context(), "SHOW BINLOG EVENTS IN '"+f.start.Position.File+"' LIMIT 1")
		return err != nil
	})
	r := f.read(f.start)
	equal(t, "At", wantGap(t, r.err, cdc.CausePurged).At, f.start.Position)
	equal(t, "callbacks", r.connected+len(r.commits)+len(r.progress), 0)
}

// startAnew gives the log the same history at each call, in a file of a later second.
func (f *fixture) startAnew() {
	f.t.Helper()
	created := f.end().FileCreated
	stacktest.Eventually(f.t, "the next second", func() bool { return f.holds("UNIX_TIMESTAMP() > ?", created) })
	f.exec("DELETE FROM ours", "RESET BINARY LOGS AND GTIDS", "INSERT INTO ours VALUES (1, 'a')")
}

func testReset(t *testing.T, f *fixture) {
	f.startAnew()
	before := f.now()
	f.startAnew()
	again := f.now()
	equal(t, "position after regrowth", again.Position.String(), before.Position.String())
	f.exec("INSERT INTO ours VALUES (2, 'b')")

	r := f.read(before)
	wantGap(t, r.err, cdc.CauseReset)
	equal(t, "callbacks", r.connected+len(r.commits)+len(r.progress), 0)

	s := f.share(patience)
	s.lead(cdc.Reader{}, again)
	r = s.join(cdc.Reader{Until: f.end()}, before).wait()
	wantGap(t, r.err, cdc.CauseReset)
	equal(t, "callbacks behind a leader of the new file", r.connected+len(r.commits)+len(r.progress), 0)

	earliest, err := f.locate("earliest", before)
	must(t, err)
	f.wantRefusal("saved", before, "reset", &earliest.Position)
}

// resetUnder resets the log while it is read in its first file: alone, behind a leader, and by readers that share without one.
func (f *fixture) resetUnder(renewAfter time.Duration) []*reading {
	f.t.Helper()
	f.startAnew()
	reader, from, led, unled := cdc.Reader{Server: f.server}, f.now(), f.share(patience), f.share(patience)
	reader.RenewAfter(renewAfter)
	live := []*reading{follow(f.t, reader, from), led.lead(reader, from), led.join(reader, from), unled.join(reader, from), unled.join(reader, from)}
	f.exec("INSERT INTO ours VALUES (2, REPEAT('b', 1000))") // further than the new file will grow
	for _, r := range live {
		r.awaitProgress(f.end())
	}
	f.startAnew()
	return live
}

func testResetWhileIdle(t *testing.T, f *fixture) {
	for _, r := range f.resetUnder(time.Second) {
		wantGap(t, r.wait().err, cdc.CausePurged)
	}
}

func testResetAndRotation(t *testing.T, f *fixture) {
	live := f.resetUnder(time.Hour)
	f.exec("FLUSH BINARY LOGS", "INSERT INTO ours VALUES (3, 'c')")
	for _, r := range live {
		wantGap(t, r.wait().err, cdc.CausePurged)
	}
}

func testSettings(f *fixture) {
	f.exec("INSERT INTO ours VALUES (1, 'a')",
		"SET GLOBAL binlog_checksum = NONE", "INSERT INTO ours VALUES (2, 'b')")
	unchecked := f.now()
	f.exec("SET GLOBAL binlog_row_metadata = FULL", "INSERT INTO ours VALUES (3, 'c')",
		"SET GLOBAL binlog_checksum = CRC32", "INSERT INTO ours VALUES (4, 'd')")
	f.read(f.start).yields("+1,a", "+2,b", "+3,c", "+4,d")
	f.read(unchecked).yields("+3,c", "+4,d")
}

func testLoadData(t *testing.T, f *fixture) {
	mysql.RegisterReaderHandler("row", func() io.Reader { return strings.NewReader("1\t" + secret + "\n") })
	const load = "LOAD DATA LOCAL INFILE 'Reader::row' INTO TABLE "
	f.exec("SET binlog_format = STATEMENT", load+"other")
	f.read(f.start).yields()
	f.exec(load + "ours")
	wantGap(t, f.read(f.start).err, cdc.CauseStatement)
}
