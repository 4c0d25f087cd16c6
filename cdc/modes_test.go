package cdc_test

import (
	"testing"

	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

func TestALogFromAnotherGTIDModeIsReadWhole(t *testing.T) {
	t.Parallel()
	for _, version := range []string{"5.7", "8.4"} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			server := stacktest.OwnMySQL(t, stack.MySQLOptions{Version: version})
			f := newFixture(t, server)
			f.restrict()
			restart := func(mode string) {
				must(t, server.Restart(t.Context(), "--gtid-mode="+mode, "--enforce-gtid-consistency=ON"))
				f.session = f.connect()
			}
			// agree allows for the one thing that the server tells only in the event which it withholds.
			agree := func(got, want []commit) {
				t.Helper()
				equal(t, "transactions", len(got), len(want))
				for i, w := range want {
					if early := w.CommittedAt.Sub(got[i].CommittedAt); early < 0 || early > patience {
						t.Errorf("transaction %d was committed at %v, want %v", i, got[i].CommittedAt, w.CommittedAt)
					}
					if version != "5.7" {
						w.CommittedAt, w.Stamp = got[i].CommittedAt, got[i].Stamp
					}
					equal(t, "a transaction", got[i], w)
				}
			}

			f.exec("INSERT INTO ours VALUES (1, 'a')", "INSERT INTO other VALUES (1, 'x')", "ALTER TABLE ours MODIFY note TEXT",
				"SET @a = 1 /*!80020 , binlog_transaction_compression = ON */", "INSERT INTO ours VALUES (2, 'b')")
			anonymous := f.read(f.start).yields("+1,a", "+2,b")
			restart("ON")
			between := f.now()
			f.exec("SET @a = 1 /*!80300 , gtid_next = 'AUTOMATIC:tag' */", "INSERT INTO ours VALUES (3, 'c')", "SET gtid_next = AUTOMATIC", "INSERT INTO ours VALUES (4, 'd')")
			numbered := f.read(between).yields("+3,c", "+4,d")
			both := f.read(f.start).yields("+1,a", "+2,b", "+3,c", "+4,d")
			agree(both.commits[:2], anonymous.commits)
			equal(t, "checkpoint", both.latest().Position, f.now().Position)

			restart("OFF")
			f.exec("INSERT INTO ours VALUES (5, 'e')")
			all := f.read(f.start).yields("+1,a", "+2,b", "+3,c", "+4,d", "+5,e")
			agree(all.commits[2:4], numbered.commits)
			equal(t, "checkpoint", all.latest().Position, f.now().Position)
			located, err := f.locate(all.commits[3].Start.String(), all.latest())
			must(t, err)
			f.read(located).yields("+4,d", "+5,e")

			// The mode can also be changed under a reader.
			live := follow(t, cdc.Reader{Server: f.server}, all.latest())
			for i, mode := range []string{"OFF_PERMISSIVE", "ON_PERMISSIVE", "ON"} {
				f.exec("UPDATE ours SET note = '"+mode+"' WHERE id = 1", "SET GLOBAL gtid_mode = "+mode)
				live.awaitCommits(i + 1)
			}
		})
	}
}

// MariaDB 11.7 and later make a large transaction's own cache the next file of the log.
func TestMariaDBsEventsWithoutAPlaceAreReadAndVerified(t *testing.T) {
	t.Parallel()
	f := newFixture(t, stacktest.OwnMySQL(t, stack.MySQLOptions{Version: stack.MariaDB11, Flags: []string{"--binlog-large-commit-threshold=10M"}}))
	f.exec("INSERT INTO ours VALUES (1, 'a')",
		"BEGIN; INSERT INTO other SELECT seq, REPEAT('x', 1 << 20) FROM seq_1_to_11; INSERT INTO ours VALUES (2, 'b'); COMMIT",
		"INSERT INTO ours VALUES (3, 'c')")
	r := f.read(f.start).yields("+1,a", "+2,b", "+3,c")
	if r.commits[1].Start.File == r.commits[0].Start.File {
		t.Error("the large transaction has no file of its own")
	}
	f.resumesAnywhere(r)

	from := f.now()
	f.exec("INSERT INTO ours VALUES (4, 'd')")
	spoiler := startProxy(t, f.server, func(_ int, p packet) bool {
		if p.kind() == replication.XID_EVENT {
			p[1+13]++ // its end, as if the events before it were not all there
			p.seal()
		}
		return true
	})
	spoiled := follow(t, cdc.Reader{Server: spoiler.server, Until: f.end()}, from).wait()
	wantNoGap(t, spoiled.err)
	equal(t, "transactions", len(spoiled.commits), 0)
}
