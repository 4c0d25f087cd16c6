package source_test

import (
	"database/sql"
	"fmt"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/payout/source"
)

// An application that has locked a row's entry will ask for the row next, so waiting for the entry would be a deadlock.
func TestARowIsPassedOverWhileItsEntryForAWrittenColumnIsHeld(t *testing.T) {
	t.Parallel()
	for _, version := range []string{"8.4", stack.MariaDB} {
		f := createOn(t, stacktest.SharedMySQL(t, version, false), usualColumns+", ref VARCHAR(9), KEY by_ref (ref)")
		f.insertMany(50, "n", "IF(n = 3, 'PREPARATION', 'PROCESSING')", "NULL")
		f.config.Set.Succeeded = f.assign("ref", "R{id}")
		table := f.open()
		entries, err := f.app.BeginTx(t.Context(), &sql.TxOptions{Isolation: sql.LevelReadCommitted})
		must(t, err)
		stacktest.Exec(t, entries, "SELECT id FROM transfers FORCE INDEX (by_ref) WHERE ref IS NULL AND id IN (2, 3) LOCK IN SHARE MODE")
		changed := f.change(table, success(nil), "2", "40")
		equal(t, "the busy rows", idsOf(changed.Busy), []string{"2"})
		equal(t, "the successes", f.idsIn("DONE"), "40")
		equal(t, "the busy rows of a mark, which leaves that index alone", len(f.change(table, mark, "3").Busy), 0)
		must(t, entries.Rollback())
	}
}

func TestNewEntriesForAWrittenColumnComeInRisingOrder(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		f := createOn(t, server, usualColumns+", ref VARCHAR(9), KEY (ref)")
		f.insertMany(4, "n", "'PROCESSING'", "NULL")
		f.exec(`CREATE TABLE writes (n SERIAL, ref TEXT); CREATE TRIGGER noting AFTER UPDATE ON transfers FOR EACH ROW INSERT INTO writes (ref) VALUES (NEW.ref)`)
		f.config.Set.Succeeded = f.assign("ref", "{answer.ref}")
		table := f.open()
		stacktest.Eventually(t, "one batch", func() bool { // on a busy 5.7 the time limit may pass
			f.exec("UPDATE transfers SET status = 'PROCESSING'; DELETE FROM writes")
			return len(f.change(table, success(answers{"1": {"ref": "c"}, "2": {"ref": "a"}, "3": {"ref": "D"}, "4": {"ref": "b"}}), idsFrom(1, 4)...).Busy) == 0
		})
		equal(t, "the order", f.text("SELECT GROUP_CONCAT(ref ORDER BY n) FROM writes"), "a,b,c,D")
	})
}

func TestAnIndexOnAWrittenColumnCostsNoScanOfThePendingRows(t *testing.T) {
	t.Parallel()
	const rows = 2000
	for _, version := range []string{"8.4", stack.MariaDB} {
		for _, index := range []string{"KEY (ref)", "UNIQUE (ref)", "KEY (ref(3))"} {
			f := createOn(t, stacktest.SharedMySQL(t, version, false), usualColumns+", ref VARCHAR(9), "+index)
			f.insertMany(rows, "n", "'PROCESSING'", "NULL")
			f.config.Set.Succeeded = f.assign("ref", "R{id}")
			table := f.open()
			table.Session().SetMaxOpenConns(1)
			reads := func() (count int) {
				must(t, table.Session().QueryRowContext(t.Context(), "SHOW SESSION STATUS LIKE 'Handler_read_next'").Scan(new(string), &count))
				return count
			}
			other := f.begin("UPDATE transfers SET ref = 'x' WHERE id = " + strconv.Itoa(rows))
			before := reads()
			f.change(table, success(nil), idsFrom(1, 10)...)
			if read := reads() - before; read >= rows {
				t.Errorf("with %s, %s read %d entries", index, version, read)
			}
			must(t, other.Rollback())
			equal(t, fmt.Sprint("the successes with ", index), f.text("SELECT COUNT(ref) FROM transfers"), "10")
		}
	}
}

func TestTheApplicationIsNoDeadlockVictimThroughAWrittenColumn(t *testing.T) {
	for _, index := range []string{"user_id, touched", "user_id, ref"} {
		f := create(t, "id BIGINT PRIMARY KEY, user_id VARCHAR(20), status VARCHAR(20), due DATETIME, amount INT DEFAULT 1, touched DATETIME(6), ref VARCHAR(9), KEY ("+index+")")
		f.config.Set = source.Set{Always: f.assign("touched", "{now}"), Succeeded: f.assign("ref", "R{id}")}
		f.insertMany(spikeRows, fmt.Sprintf("LPAD(n %% %d, 3, '0')", spikeUsers), "'PROCESSING'", "NULL")
		table := f.open()
		statements, victims := f.spike("PREPARATION", func(at *atomic.Int64) error { return changeAll(t.Context(), table, success(nil), at) })
		if victims > 0 {
			t.Errorf("through (%s), the application lost %d deadlocks in %d statements", index, victims, statements)
		}
		equal(t, "the references", f.text("SELECT COUNT(ref) FROM transfers"), strconv.Itoa(spikeRows))
	}
}
