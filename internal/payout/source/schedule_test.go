package source_test

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/position"
)

// tryMoveDue gives up on a round that never ends.
func (f *fixture) tryMoveDue(table *source.Table) (moved int, refusal, err error) {
	ctx, cancel := context.WithTimeout(f.t.Context(), time.Minute)
	defer cancel()
	err = table.MoveDue(ctx, time.Minute, func(rows int) { moved += rows }, func(why error) { refusal = why })
	return moved, refusal, err
}

func (f *fixture) moveDue(table *source.Table) int {
	f.t.Helper()
	moved, refusal, err := f.tryMoveDue(table)
	must(f.t, err)
	must(f.t, refusal)
	return moved
}

// logged runs work, and returns the ids of the rows that it changed, in the binlog's order.
func (f *fixture) logged(work func()) (ids []int) {
	t := f.t
	t.Helper()
	from, err := cdc.Now(t.Context(), f.app, f.dsn, cdc.Table{Schema: f.config.Schema, Name: "transfers"})
	must(t, err)
	work()
	end, err := position.Current(t.Context(), f.app)
	must(t, err)
	reader := cdc.Reader{Server: f.dsn, Until: &end, Commit: func(tx *cdc.Transaction) error {
		for change, err := range tx.Changes() {
			must(t, err)
			text, err := change.After.AppendText(nil, 0)
			must(t, err)
			id, err := strconv.Atoi(string(text))
			must(t, err)
			ids = append(ids, id)
		}
		return nil
	}}
	must(t, reader.Follow(t.Context(), from))
	return ids
}

// laterIDsFirst makes due order the reverse of the primary key's.
const laterIDsFirst = "TIMESTAMP '2020-01-01 00:00:00' - INTERVAL n SECOND"

func TestEachUsersRowsReachTheBinlogInDueOrder(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		const rows, users = 900, 7
		f := createOn(t, server, usualColumns)
		f.insertMany(rows, fmt.Sprint("n % ", users), "'DELAY'", laterIDsFirst)
		var moved atomic.Int64
		ids := f.logged(func() {
			var instances errgroup.Group
			for range 4 {
				table := f.open()
				instances.Go(func() error {
					for deadline := time.Now().Add(time.Minute); moved.Load() < rows && time.Now().Before(deadline); {
						count, _, err := f.tryMoveDue(table)
						moved.Add(int64(count))
						if err != nil {
							return err
						}
					}
					return nil
				})
			}
			must(t, instances.Wait())
		})
		equal(t, "moves counted and moves logged", []int{int(moved.Load()), len(ids)}, []int{rows, rows})
		last := map[int]int{}
		for _, id := range ids {
			if before, ok := last[id%users]; ok && before < id {
				t.Fatalf("row %d was logged after row %d of its user, which is due later", id, before)
			}
			last[id%users] = id
		}
	})
}

func TestALockedRowHoldsBackOnlyItsUsersLaterRows(t *testing.T) {
	for name, user := range map[string]string{
		"usual user": "'a'",
		// cp932 stores this kanji in two ways, so no SQL constant stands for it.
		"user without a constant": "_cp932 X'ED40'",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := create(t, strings.Replace(usualColumns, "user_id VARCHAR(20)", "user_id VARCHAR(20) CHARACTER SET cp932", 1))
			// The held rows fill more than one batch, and all come before the other users'.
			f.insertMany(450, "CASE WHEN n > 2 THEN "+user+" WHEN n = 2 THEN _cp932 'b' END", "'DELAY'", laterIDsFirst)
			table := f.open()
			app := f.begin("SELECT 1 FROM transfers WHERE id = 449 LOCK IN SHARE MODE")
			equal(t, "moved past the lock", f.logged(func() { f.moveDue(table) }), []int{450, 2, 1})
			must(t, app.Rollback())
			ids := f.logged(func() { f.moveDue(table) })
			slices.Reverse(ids)
			if len(ids) != 447 || !slices.IsSorted(ids) {
				t.Errorf("moved after the lock, last first: %v", ids)
			}
		})
	}
}

func TestARefusedRowHoldsBackOnlyItsUsersLaterRows(t *testing.T) {
	t.Parallel()
	f := create(t, usualColumns+", CHECK (id NOT IN (249, 4) OR status = 'DELAY')")
	f.insertMany(250, "CASE WHEN n > 4 THEN 'a' WHEN n < 3 THEN 'b' END", "'DELAY'", laterIDsFirst)
	ids := f.logged(func() {
		moved, refusal, err := f.tryMoveDue(f.open())
		must(t, err)
		wantError(t, refusal, "source.trigger", "3819")
		equal(t, "moves counted", moved, 4)
	})
	equal(t, "moved", ids, []int{250, 3, 2, 1})
}

func TestARowThatChangesMeanwhileIsNotMoved(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		for name, change := range map[string]string{
			"cancelled":  "UPDATE transfers SET status = 'CANCELLED' WHERE id = 1",
			"rebooked":   "UPDATE transfers SET due = '2999-01-01' WHERE id = 1",
			"given away": "UPDATE transfers SET user_id = 'c' WHERE id = 1",
			"deleted":    "DELETE FROM transfers WHERE id = 1",
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				f := createOn(t, server, usualColumns)
				f.exec(insertInto + "(1, 'a', 'DELAY', '2020-01-01'), (2, 'b', 'DELAY', '2020-01-01')")
				f.beforeSending("FOR UPDATE", func() { f.exec(change) })
				equal(t, "moves counted", f.moveDue(f.open()), 1)
				equal(t, "moved", f.idsIn("PREPARATION"), "2")
			})
		}
	})
}

func TestADueTimeIsReadInItsZone(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		east, west := time.FixedZone("", 9*3600), time.FixedZone("", -8*3600)
		for name, c := range map[string]struct {
			column  string
			zone    *time.Location
			written *time.Location
			margin  time.Duration
		}{
			"DATETIME east": {"DATETIME", east, east, 30 * time.Minute},
			"DATETIME west": {"DATETIME(3)", west, west, 30 * time.Minute},
			"TIMESTAMP":     {"TIMESTAMP(6) NULL", nil, time.UTC, 30 * time.Minute},
			"DATE":          {"DATE", east, east, 48 * time.Hour},
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				f := createOn(t, server, strings.Replace(usualColumns, "DATETIME(6)", c.column, 1))
				f.config.Zone, f.dsn.Params = c.zone, map[string]string{"time_zone": "'+03:00'"}
				past, future := time.Now().Add(-c.margin).In(c.written).Truncate(time.Second), time.Now().Add(c.margin).In(c.written)
				if c.column == "DATE" {
					past = time.Date(past.Year(), past.Month(), past.Day(), 0, 0, 0, 0, c.written)
				}
				f.exec(fmt.Sprintf("SET time_zone = '+00:00', sql_mode = ''; "+insertInto+
					"(1, 'a', 'DELAY', '%s'), (2, 'b', 'DELAY', '%s'), (3, 'c', 'DELAY', NULL), (4, 'd', 'DELAY', 0), (5, 'e', 'CANCELLED', '%[1]s')",
					past.Format(time.DateTime), future.Format(time.DateTime)))
				table := f.open()
				f.moveDue(table)
				equal(t, "moved", f.idsIn("PREPARATION"), "1")
				rows := f.lock(table, dbserver.ForReading, "1", "4").Rows
				equal(t, "the due times", []time.Time{rows["1"].Due, rows["4"].Due}, []time.Time{past, {}})
			})
		}
	})
}

func TestATimestampIsDueWhileTheSessionsClockRepeatsAnHour(t *testing.T) {
	t.Parallel()
	f := create(t, strings.Replace(usualColumns, "DATETIME(6)", "TIMESTAMP NULL", 1))
	// A zone of this test's own, whose clocks go back from 02:00 to 01:00 at this time.
	back := time.Date(2025, 10, 26, 1, 0, 0, 0, time.UTC).Unix()
	zone := stacktest.Name(t)
	f.exec(fmt.Sprintf(`INSERT INTO mysql.time_zone (Use_leap_seconds) VALUES ('N'); SET @zone = LAST_INSERT_ID();
		INSERT INTO mysql.time_zone_name VALUES ('%s', @zone);
		INSERT INTO mysql.time_zone_transition_type VALUES (@zone, 0, 0, 0, 'W'), (@zone, 1, 3600, 1, 'S');
		INSERT INTO mysql.time_zone_transition VALUES (@zone, %d, 1), (@zone, %d, 0)`, zone, back-1e7, back))
	f.exec(fmt.Sprintf("SET time_zone = '+00:00'; "+insertInto+
		"(1, 'a', 'DELAY', FROM_UNIXTIME(%d - 600)), (2, 'a', 'DELAY', FROM_UNIXTIME(%[1]d + 300)), (3, 'a', 'DELAY', FROM_UNIXTIME(%[1]d + 900))", back))
	moveAt := func(now int64) []int {
		// Sessions from package connect cannot be given another time.
		db, err := sql.Open("mysql", fmt.Sprintf("%s?multiStatements=true&time_zone='%s'&timestamp=%d", stacktest.MySQL(t).DSN(), zone, now))
		must(t, err)
		defer db.Close()
		table, err := source.Open(t.Context(), db, f.config)
		must(t, err)
		return f.logged(func() { f.moveDue(table) })
	}
	equal(t, "moved at the first 01:40", moveAt(back-1200), nil)
	equal(t, "moved at the second 01:10", moveAt(back+600), []int{1, 2})
}

func TestABlockedRowHoldsBackOnlyItsUsersLaterRows(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		f := createOn(t, server, usualColumns)
		f.insertMany(5, "IF(n IN (2, 4), 'a', 'b')", "'DELAY'", laterIDsFirst)
		app := f.blockWritesOf("a")
		table := f.open()
		ids := f.logged(func() {
			_, refusal, err := f.tryMoveDue(table)
			must(t, err)
			wantError(t, refusal, "another transaction holds a lock")
		})
		equal(t, "moved", ids, []int{5, 3, 1})
		must(t, app.Rollback())
		equal(t, "moved afterwards", f.logged(func() { f.moveDue(table) }), []int{4, 2})
	})
}
