package cdc_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

func TestCommittedChangesComeInOrder(t *testing.T) {
	withAndWithoutGTIDs(t, func(_ *testing.T, f *fixture) {
		f.exec(
			"INSERT INTO ours VALUES (1, 'a'), (2, NULL)",
			"INSERT INTO other VALUES (1, 'x')",
			"BEGIN; INSERT INTO ours VALUES (3, 'undone'); ROLLBACK",
			"BEGIN; UPDATE ours SET note = 'b' WHERE id = 1; DELETE FROM other; UPDATE ours SET note = 'c' WHERE id = 1; COMMIT",
			"SET binlog_rows_query_log_events = ON; DELETE FROM ours WHERE id = 2",
			"SET binlog_row_image = MINIMAL; UPDATE ours SET note = 'd'",
		)
		f.read(f.start).yields("+1,a +2,NULL", "1,a>1,b 1,b>1,c", "-2,NULL", "1,?>?,d")
	})
}

func TestTransactionTellsWhereAndWhen(t *testing.T) {
	withAndWithoutGTIDs(t, func(t *testing.T, f *fixture) {
		f.exec("SET original_commit_timestamp = 1772379000123456; INSERT INTO ours VALUES (1, 'a')")
		end := f.end()
		got := f.read(f.start).yields("+1,a").commits[0]

		start := f.start.Position
		start.GTIDs = ""
		equal(t, "Start", got.Start, start)
		equal(t, "CommittedAt", got.CommittedAt.String(), "2026-03-01 15:30:00.123456 +0000 UTC")
		if !f.holds("GTID_SUBTRACT(?, ?) = ?", end.GTIDs, f.start.Position.GTIDs, got.GTID) {
			t.Errorf("GTID is %q, but the server went from %q to %q", got.GTID, f.start.Position.GTIDs, end.GTIDs)
		}
	})
}

func TestTaggedAndForeignGTIDs(t *testing.T) {
	f := newFixture(t, stacktest.MySQLWithGTIDs(t))
	source := fmt.Sprintf("ff80017f-00fe-4081-c0e0-%012x", f.start.Position.Offset)
	gtids := []string{source + ":batch_1:1", source + ":7", source + ":batch_1:300", source + ":z:9000000000000000"}
	for id, gtid := range gtids {
		f.exec(fmt.Sprintf("SET gtid_next = '%s'; INSERT INTO ours VALUES (%d, 'a')", gtid, id))
	}
	f.exec("SET gtid_next = '"+source+":8'; BEGIN; COMMIT", "SET gtid_next = AUTOMATIC")

	r := f.read(f.start).yields("+0,a", "+1,a", "+2,a", "+3,a")
	for i, c := range r.commits {
		equal(t, "GTID", c.GTID, gtids[i])
		equal(t, "CommittedAt is about now", f.holds("ABS(UNIX_TIMESTAMP() - ?) < 3600", c.CommittedAt.Unix()), true)
	}
	if set := r.latest().Position.GTIDs; !f.holds("GTID_SUBSET(?, @@gtid_executed) AND GTID_SUBSET(@@gtid_executed, ?)", set, set) {
		t.Errorf("the checkpoint has the GTIDs %q, the server %q", set, f.end().GTIDs)
	}
	f.exec("INSERT INTO ours VALUES (4, 'a')")
	f.read(r.latest()).yields("+4,a")
}

func TestSeveralTablesAreToldApart(t *testing.T) {
	f := newFixture(t, stacktest.MySQL(t))
	other := cdc.Table{Schema: f.ours.Schema, Name: "other"}
	start, err := cdc.Now(t.Context(), f.db, f.server, f.ours, other)
	must(t, err)
	twin := stacktest.Schema(t, f.db) + ".ours"
	f.exec("CREATE TABLE "+twin+" LIKE ours", "CREATE TABLE Ours LIKE ours",
		"BEGIN; INSERT INTO other VALUES (1, 'a'); INSERT INTO "+twin+" VALUES (2, 'b'); INSERT INTO Ours VALUES (3, 'c');"+
			"INSERT INTO ours VALUES (4, 'd'); COMMIT")

	var tables []cdc.Table
	follow(t, cdc.Reader{Server: f.server, Until: f.end(), Commit: func(tx *cdc.Transaction) error {
		for change, err := range tx.Changes() {
			if err != nil {
				return err
			}
			tables = append(tables, change.Table)
		}
		return nil
	}}, start).wait().yields("+1,a +4,d")
	equal(t, "tables", tables, []cdc.Table{other, f.ours})
}

func TestCompressedTransactions(t *testing.T) {
	withAndWithoutGTIDs(t, func(t *testing.T, f *fixture) {
		long := strings.Repeat("a", 50_000)
		f.exec("SET binlog_transaction_compression = ON",
			"BEGIN; INSERT INTO ours VALUES (1, '"+long+"'); INSERT INTO other VALUES (1, 'x'); INSERT INTO ours VALUES (2, 'b'); COMMIT",
			"UPDATE other SET note = '"+long+"'",
			"XA START 'z'; DELETE FROM ours WHERE id = 1; XA END 'z'; XA PREPARE 'z'; XA COMMIT 'z'")
		end := f.end()
		if grown := end.Offset - f.start.Position.Offset; grown > 10_000 {
			t.Fatalf("the log grew by %d bytes, so nothing was compressed", grown)
		}
		r := f.read(f.start).yields("+1,"+long+" +2,b", "-1,"+long)
		equal(t, "last position", r.latest().Position, *end)
	})
}

func TestLargeTransactionWaitsOnDisk(t *testing.T) {
	f := newFixture(t, stacktest.MySQL(t))
	const size = 100_000
	var want []string
	insert := func(from, to int, kept bool) string {
		for id := from; kept && id <= to; id++ {
			want = append(want, fmt.Sprintf("+%d,%s", id, strings.Repeat(string(rune('a'+id%26)), size)))
		}
		return fmt.Sprintf("INSERT INTO ours WITH RECURSIVE n (id) AS (SELECT %d UNION ALL SELECT id + 1 FROM n WHERE id < %d) "+
			"SELECT id, REPEAT(CHAR(97 + id %% 26), %d) FROM n", from, to, size)
	}
	f.logRollbacks()
	f.exec("BEGIN", insert(1, 50, true), "SAVEPOINT a", insert(51, 100, false), loggedRollbackTo("a"),
		insert(101, 150, true), "COMMIT",
		"INSERT INTO ours VALUES (0, 'small')")

	folder := t.TempDir()
	t.Setenv("TMPDIR", folder)
	f.read(f.start).yields(strings.Join(want, " "), "+0,small")
	must(t, os.Remove(folder)) // fails if a file was left

	r := f.read(f.start)
	if r.err == nil || !strings.Contains(r.err.Error(), "TMPDIR") || len(r.commits) > 0 {
		t.Errorf("without a temporary folder: %d commits and %v, want none and an error that names TMPDIR", len(r.commits), r.err)
	}
}
