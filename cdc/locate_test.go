package cdc_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/position"
)

func (f *fixture) locate(written string, known position.Checkpoint) (position.Checkpoint, error) {
	f.t.Helper()
	spec, err := position.Parse(written)
	must(f.t, err)
	return cdc.Locate(within(f.t), f.db, f.server, spec, known)
}

// from reads from a written position, with no knowledge but today's.
func (f *fixture) from(written string) *reading {
	f.t.Helper()
	checkpoint, err := f.locate(written, f.now())
	must(f.t, err)
	return f.read(checkpoint)
}

func (f *fixture) wantRefusal(written string, known position.Checkpoint, reason string, nearest *position.Position) {
	f.t.Helper()
	_, err := f.locate(written, known)
	refusal, ok := errors.AsType[*cdc.PositionError](err)
	if !ok || !strings.Contains(refusal.Reason, reason) || refusal.Nearest.String() != nearest.String() {
		f.t.Fatalf("%s gave %v, want a refusal with %q and %s", written, err, reason, nearest)
	}
	_, err = f.locate(nearest.String(), known)
	must(f.t, err)
}

// nextSecond returns a whole second that is later than all that was logged.
func (f *fixture) nextSecond() string {
	next := time.Now().Truncate(time.Second).Add(time.Second)
	stacktest.Eventually(f.t, "the next second", func() bool { return f.holds("UNIX_TIMESTAMP() >= ?", next.Unix()) })
	return next.Format(time.RFC3339)
}

func (f *fixture) purge(before string) {
	f.t.Helper()
	stacktest.Eventually(f.t, "the server to let go of the files", func() bool {
		f.exec("PURGE BINARY LOGS TO '" + before + "'")
		earliest, err := f.locate("earliest", f.start)
		return err == nil && earliest.Position.File == before
	})
}

func TestEveryFormOfPosition(t *testing.T) {
	stacktest.EachVersion(t, func(t *testing.T, version string) {
		f := newFixture(t, stacktest.OwnMySQL(t, stack.MySQLOptions{Version: version, GTID: true}))
		f.exec("INSERT INTO ours VALUES (1, 'a')", "FLUSH BINARY LOGS", "INSERT INTO ours VALUES (2, 'b')")
		second, middle := f.nextSecond(), f.end()
		f.exec("BEGIN; INSERT INTO ours VALUES (3, 'c'); INSERT INTO ours VALUES (4, 'd'); COMMIT")
		afterMiddle := f.end()
		f.exec("FLUSH BINARY LOGS", "FLUSH BINARY LOGS", "INSERT INTO ours VALUES (5, 'e')")
		all := []string{"+1,a", "+2,b", "+3,c +4,d", "+5,e"}

		whole := f.from("earliest").yields(all...)
		f.from("2001-01-01T00:00:00Z").yields(all...)
		f.from(middle.File + ":4").yields(all[1:]...)
		for _, written := range []string{middle.String(), middle.GTIDs, whole.commits[1].GTID, second} {
			equal(t, "commits from "+written, f.from(written).yields(all[2:]...).commits, whole.commits[2:])
		}
		f.from(afterMiddle.String()).yields(all[3:]...)
		for _, written := range []string{"now", f.end().String(), f.end().GTIDs, time.Now().Add(time.Hour).Format(time.RFC3339)} {
			f.from(written).yields()
		}

		for _, offset := range []uint64{middle.Offset + 1, afterMiddle.Offset - 31, afterMiddle.Offset - 1} {
			f.wantRefusal(fmt.Sprintf("%s:%d", middle.File, offset), f.start, "inside a transaction", middle)
		}
		f.wantRefusal(f.end().File+":99999", f.start, "ends at offset", f.end())
		f.wantRefusal("binlog.000099:4", f.start, "no binlog file", f.end())
		f.wantRefusal("3e11fa47-71ca-11e1-9e33-c80aa9429562:1-5", f.start, "lacks transactions", f.end())

		f.purge(middle.File)
		earliest := &whole.commits[1].Start
		f.from("earliest").yields(all[1:]...)
		f.from(middle.GTIDs).yields(all[2:]...)
		for _, written := range []string{f.start.Position.String(), f.start.Position.GTIDs, "2001-01-01T00:00:00Z", "saved"} {
			f.wantRefusal(written, f.start, "purged", earliest)
		}
	})
}

func TestGTIDsAreRefusedByAServerWithout(t *testing.T) {
	f := newFixture(t, stacktest.MySQL(t))
	f.wantRefusal("0-1-5", f.start, "no GTIDs", f.end())
}

func TestAPositionBetweenAPrepareAndItsCommitYieldsIt(t *testing.T) {
	f := newFixture(t, stacktest.MySQL(t))
	f.prepare("'across'", "INSERT INTO ours VALUES (1, 'a')")
	f.exec("INSERT INTO ours VALUES (2, 'b')")
	between := f.end()
	f.exec("XA COMMIT 'across'")
	f.from(between.String()).yields("+1,a")

	// One that was prepared in an earlier file is known only to a reader that passed it.
	f.prepare("'long'", "INSERT INTO ours VALUES (3, 'c')")
	f.exec("FLUSH BINARY LOGS")
	between = f.end()
	f.exec("INSERT INTO ours VALUES (4, 'd')")
	back, err := f.locate(between.String(), f.read(f.start).latest())
	must(t, err)
	f.exec("XA COMMIT 'long'")
	f.read(back).yields("+4,d", "+3,c")
}

func TestUntilTime(t *testing.T) {
	f := newFixture(t, stacktest.MySQL(t))
	f.exec("INSERT INTO ours VALUES (1, 'a')")
	reader := cdc.Reader{Server: f.server, UntilTime: time.Now()}
	follow(t, reader, f.start).wait().yields("+1,a")
	f.exec("INSERT INTO ours VALUES (2, 'b')")
	follow(t, reader, f.start).wait().yields("+1,a")
}

func TestDistanceOrdersFilesThatALongStatementDatedOutOfOrder(t *testing.T) {
	f := newFixture(t, stacktest.MySQL(t))
	before := f.end()
	f.exec("SET timestamp = 1000000000", "FLUSH BINARY LOGS", "SET timestamp = DEFAULT")
	after := f.end()
	f.exec("FLUSH BINARY LOGS")
	equal(t, "Reached", after.Reached(*before), false)

	distance, ok, err := cdc.Distance(within(t), f.db, f.server, *before, *after)
	must(t, err)
	equal(t, "one follows the other", ok && distance > 0, true)
	before.FileCreated-- // as after a reset
	_, ok, err = cdc.Distance(within(t), f.db, f.server, *before, *after)
	must(t, err)
	equal(t, "a file of that name from another time is in the log", ok, false)
}
