package cdc_test

import (
	"testing"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/position"
)

// prepare leaves an XA transaction prepared, and the session free for others.
func (f *fixture) prepare(xid, statement string) {
	f.t.Helper()
	f.exec("XA START " + xid + ";" + statement + "; XA END " + xid + "; XA PREPARE " + xid)
	f.t.Cleanup(func() { _, _ = f.db.Exec("XA ROLLBACK " + xid) }) // or a failed test could not drop its schema
}

func TestXARowsComeAtTheirCommit(t *testing.T) {
	withAndWithoutGTIDs(t, func(t *testing.T, f *fixture) {
		f.prepare("'a'", "INSERT INTO ours VALUES (1, 'committed')")
		f.prepare("'a', 'branch', 7", "INSERT INTO ours VALUES (2, 'undone')")
		f.prepare("'b'", "INSERT INTO other VALUES (1, 'x')")
		f.exec("XA START 'c'; INSERT INTO ours VALUES (3, 'one-phase'); XA END 'c'; XA COMMIT 'c' ONE PHASE",
			"XA START 'd'; INSERT INTO ours VALUES (4, 'unprepared'); XA END 'd'; XA ROLLBACK 'd'",
			"XA ROLLBACK 'a', 'branch', 7", "XA COMMIT 'b'")
		decision := f.end()
		f.exec("XA COMMIT 'a'")
		f.prepare("'a'", "INSERT INTO ours VALUES (5, 'again')")
		f.exec("XA COMMIT 'a'")

		r := f.read(f.start).yields("+3,one-phase", "+1,committed", "+5,again")
		equal(t, "Start", r.commits[1].Start.String(), decision.String())
		equal(t, "Prepared", r.latest().Prepared, nil)
	})
}

func TestResumeWithOpenPrepares(t *testing.T) {
	withAndWithoutGTIDs(t, func(t *testing.T, f *fixture) {
		f.prepare("'first'", "INSERT INTO ours VALUES (1, 'a')")
		second := f.end()
		f.prepare("'second'", "INSERT INTO ours VALUES (2, 'b')")
		f.prepare("'early'", "INSERT INTO ours VALUES (3, 'c')")
		f.prepare("'undone'", "INSERT INTO ours VALUES (4, 'd')")
		f.exec("XA COMMIT 'early'", "FLUSH BINARY LOGS", "INSERT INTO ours VALUES (5, 'e')")
		checkpoint := f.read(f.start).yields("+3,c", "+5,e").latest()
		equal(t, "Prepared", checkpoint.Prepared, &f.start.Position)

		f.exec("XA COMMIT 'first'")
		checkpoint = f.read(checkpoint).yields("+1,a").latest()
		equal(t, "Prepared", checkpoint.Prepared, second)

		f.exec("XA ROLLBACK 'undone'", "XA COMMIT 'second'")
		checkpoint = f.read(checkpoint).yields("+2,b").latest()
		equal(t, "checkpoint", [2]*position.Position{&checkpoint.Position, checkpoint.Prepared}, [2]*position.Position{f.end(), nil})
	})
}

func TestXAPreparedBeforeNowIsLeftOut(t *testing.T) {
	f := newFixture(t, stacktest.MySQL(t))
	f.prepare("'old'", "INSERT INTO ours VALUES (1, 'a')")
	start := f.now()
	f.exec("XA COMMIT 'old'", "INSERT INTO ours VALUES (2, 'b')")
	f.read(start).yields("+2,b")
}

func TestXAPreparedBeforeNowIsFoundIfThatIsAsked(t *testing.T) {
	withAndWithoutGTIDs(t, func(t *testing.T, f *fixture) {
		f.prepare("'old'", "INSERT INTO ours VALUES (1, 'a')")
		f.prepare("'foreign'", "INSERT INTO other VALUES (1, 'x')")
		f.exec("INSERT INTO ours VALUES (2, 'before')", "FLUSH BINARY LOGS")
		f.prepare("'young'", "INSERT INTO ours VALUES (3, 'c')")
		f.prepare("'undone'", "INSERT INTO ours VALUES (4, 'd')")
		start := f.now()
		f.exec("INSERT INTO ours VALUES (5, 'e')", "XA COMMIT 'young'", "XA COMMIT 'foreign'", "XA COMMIT 'old'", "XA ROLLBACK 'undone'")
		follow(t, cdc.Reader{Server: f.server, Until: f.end(), FindsPrepared: true}, start).wait().yields("+5,e", "+3,c", "+1,a")
	})
}

func TestXAWithAFormatOfMoreThan32Bits(t *testing.T) {
	f := newFixture(t, stacktest.MySQL(t))
	f.prepare("'a', 'b', 4294967297", "INSERT INTO ours VALUES (1, 'a')")
	f.exec("XA COMMIT 'a', 'b', 4294967297")
	f.read(f.start).yields("+1,a")
}

func TestXADecidedUnloggedIsAGapWhenItsIDComesAgain(t *testing.T) {
	for _, table := range []string{"ours", "other"} {
		t.Run(table, func(t *testing.T) {
			f := newFixture(t, stacktest.MySQL(t))
			f.prepare("'a'", "INSERT INTO ours VALUES (1, 'undone')")
			f.exec("SET sql_log_bin = 0; XA ROLLBACK 'a'; SET sql_log_bin = 1")
			again := f.end()
			f.prepare("'a'", "INSERT INTO "+table+" VALUES (2, 'b')")
			past := f.end()
			f.exec("XA COMMIT 'a'")

			r := f.read(f.start)
			equal(t, "transactions", r.changes(), nil)
			equal(t, "At", wantGap(t, r.err, cdc.CauseUnreadable).At, *again)
			f.from(past.String()).yields(map[string][]string{"ours": {"+2,b"}}[table]...)
		})
	}
}

// MySQL 5.7 lets go of a prepared transaction's metadata lock with its session.
func TestATableChangedUnderAPrepareIsAGap(t *testing.T) {
	f := newFixture(t, stacktest.SharedMySQL(t, "5.7", false))
	f.prepare("'held'", "INSERT INTO ours VALUES (1, 'a')")
	must(t, f.session.Close())
	f.session = f.connect()
	f.exec("RENAME TABLE ours TO away")
	wantGap(t, f.read(f.start).err, cdc.CauseLayout)
}
