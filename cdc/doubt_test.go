package cdc_test

import (
	"testing"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/position"
)

// doubting reads to the end of the log, and returns the doubts on the way.
func (f *fixture) doubting(from position.Checkpoint) (r *reading, doubts []cdc.Doubt) {
	reader := cdc.Reader{Server: f.server, Until: f.end(), Doubted: func(d cdc.Doubt) error {
		doubts = append(doubts, d)
		return nil
	}}
	r = follow(f.t, reader, from).wait()
	return r, doubts
}

// restrict has the log read with the grants of the guide.
func (f *fixture) restrict() {
	f.server.User = stacktest.Name(f.t)
	f.exec("CREATE USER "+f.server.User, "GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO "+f.server.User, "GRANT SELECT ON ours TO "+f.server.User)
}

func TestWhatMayHideAChangeIsADoubtAndTheReadingGoesOn(t *testing.T) {
	for _, version := range []string{"8.4", stack.MariaDB11} {
		for name, c := range map[string]struct {
			statements string
			cause      cdc.Cause
			copy       bool
		}{
			"a checksum": {"SET binlog_format = STATEMENT; REPLACE INTO other SELECT 1, BIT_XOR(CRC32(note)) FROM ours", cdc.CauseStatement, false},
			"a join":     {"SET binlog_format = STATEMENT; UPDATE other JOIN ours USING (id) SET other.note = '" + secret + "'", cdc.CauseStatement, false},
			"a copy":     {"CREATE TABLE ours_new LIKE ours; RENAME TABLE ours TO former, ours_new TO ours", cdc.CauseLayout, true},
			"a stranger": {"ALTER TABLE other MODIFY note TEXT; RENAME TABLE ours TO former, other TO ours", cdc.CauseLayout, false},
			"two steps":  {"DROP TABLE ours; ALTER TABLE other RENAME ours", cdc.CauseLayout, false},
		} {
			t.Run(version+" "+name, func(t *testing.T) {
				f := newFixture(t, stacktest.SharedMySQL(t, version, false))
				f.restrict()
				f.exec("INSERT INTO ours VALUES (1, 'a'); INSERT INTO other VALUES (1, 'x')", c.statements, "SET binlog_format = ROW; INSERT INTO ours VALUES (2, 'b')")
				r, doubts := f.doubting(f.start)
				r.yields("+1,a", "+2,b")
				equal(t, "doubts", len(doubts), 1)
				equal(t, "Copy", doubts[0].Copy, c.copy)
				equal(t, "At", wantGap(t, doubts[0].Gap, c.cause).At, doubts[0].From.Position)

				ahead, again := f.doubting(doubts[0].From)
				ahead.yields("+2,b")
				equal(t, "doubts from its own checkpoint", len(again), 1)
				if !c.copy {
					wantGap(t, f.read(f.start).err, c.cause)
				}
			})
		}
	}
}

func TestAStatementOnTheTableItselfIsNoDoubt(t *testing.T) {
	f := newFixture(t, stacktest.MySQL(t))
	f.exec("SET binlog_format = STATEMENT; INSERT INTO ours VALUES (1, 'a')")
	r, _ := f.doubting(f.start)
	wantGap(t, r.err, cdc.CauseStatement)
}

func TestADoubtInAPreparedTransactionComesAtItsCommitAlsoAfterARestart(t *testing.T) {
	f := newFixture(t, stacktest.MySQL(t))
	f.restrict()
	f.exec("SET binlog_format = STATEMENT")
	f.prepare("'doubt'", "INSERT INTO other VALUES (1, 'x')")
	first, doubts := f.doubting(f.start)
	equal(t, "doubts before the commit", len(doubts), 0)
	decision := f.end()
	f.exec("XA COMMIT 'doubt'")
	_, doubts = f.doubting(first.yields().latest())
	equal(t, "doubts", len(doubts), 1)
	equal(t, "At", doubts[0].Gap.At, *decision)
}
