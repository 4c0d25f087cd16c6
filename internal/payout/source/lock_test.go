package source_test

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/platform/dbserver"
)

func idsOf[V any](byID map[string]V) []string { return slices.Sorted(maps.Keys(byID)) }

// keyings are the ways in which the id can be unique.
var keyings = map[string]string{
	"primary key": usualColumns,
	"unique key":  "n INT AUTO_INCREMENT PRIMARY KEY, " + strings.Replace(usualColumns, "PRIMARY KEY", "NOT NULL UNIQUE", 1),
}

func TestLockReadsARowsValues(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		f := createOn(t, server, usualColumns+", memo TEXT")
		f.config.Fields, f.config.Zone = []string{"AMOUNT", "memo"}, time.FixedZone("", 9*3600)
		f.exec(`INSERT INTO transfers VALUES (9007199254740993, '김', 'PREPARATION', '2026-03-02 00:30:00.5', 10500, '"'),
		(2, NULL, 'CANCELLED', NULL, 1, NULL), (3, 'a', 'PROCESSING', NULL, 1, REPEAT('secret', 200))`)
		rows := f.lock(f.open(), dbserver.ForReading, "9007199254740993", "2", "3").Rows
		equal(t, "a full row", rows["9007199254740993"], source.Row{
			ID: "9007199254740993", User: "김", Status: source.StatusTrigger, StatusJSON: []byte(`"PREPARATION"`),
			Due: time.Date(2026, 3, 1, 15, 30, 0, 5e8, time.UTC), Fields: []byte(`{"AMOUNT":"10500.00","memo":"\""}`),
		})
		equal(t, "a row with NULLs", rows["2"], source.Row{ID: "2", StatusJSON: []byte(`"CANCELLED"`), Fields: []byte(`{"AMOUNT":"1.00","memo":null}`)})
		equal(t, "fields that are too long", rows["3"].Fields, nil)
		equal(t, "their problem", rows["3"].Problem.Error(), "its source.fields take more than 1 KB")
	}, stack.MariaDB11)
}

func TestLockTellsALockedRowFromAMissingOne(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		for name, columns := range keyings {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				f := createOn(t, server, columns)
				f.exec(insertInto + "(1, 'a', 'PREPARATION', NULL), (2, 'a', 'DELAY', NULL), (4, 'a', 'PREPARATION', NULL), (6, 'a', 'PREPARATION', NULL)")
				f.exec("DELETE FROM transfers WHERE id = 6")
				table := f.open()
				app := f.begin("UPDATE transfers SET status = 'PREPARATION' WHERE id = 2; DELETE FROM transfers WHERE id = 4; " + insertInto + "(5, 'a', 'PREPARATION', NULL)")
				ids := []string{"1", "2", "3", "4", "5", "6"}
				for _, mode := range []dbserver.Mode{dbserver.ForReading, dbserver.ForWriting} {
					locked := f.lock(table, mode, ids...)
					equal(t, "the rows", idsOf(locked.Rows), []string{"1"})
					equal(t, "the busy rows", idsOf(locked.Busy), []string{"2", "4", "5"})
					locked.Release()
				}
				must(t, app.Commit())
				locked := f.lock(table, dbserver.ForReading, ids...)
				equal(t, "the rows after the commit", idsOf(locked.Rows), []string{"1", "2", "5"})
				equal(t, "the moved row's status", locked.Rows["2"].Status, source.StatusTrigger)
				equal(t, "the busy rows after the commit", idsOf(locked.Busy), nil)
			})
		}
	})
}

func TestLockHoldsItsRowsAndNoOthers(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		for name, columns := range keyings {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				f := createOn(t, server, columns)
				f.exec(insertInto + "(1, 'a', 'PREPARATION', NULL), (2, 'a', 'PREPARATION', NULL), (4, 'a', 'PREPARATION', NULL)")
				table := f.open()
				for _, mode := range []dbserver.Mode{dbserver.ForReading, dbserver.ForWriting} {
					locked := f.lock(table, mode, "1", "3", "4")
					other := f.lock(table, dbserver.ForWriting, "1", "2", "4")
					equal(t, "the free rows", idsOf(other.Rows), []string{"2"})
					other.Release()
					must(t, f.begin(insertInto+"(3, 'a', 'DELAY', NULL)").Rollback())
					locked.Release()
				}
			})
		}
	})
}

func TestHostileTextStaysText(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		hostile := []string{`' OR '1'='1`, `\`, `\'); DROP TABLE transfers; -- `, `"`, "`", "?", "%", "%s", "a\x00b", "縗' OR 1 -- ", "0"}
		for name, mode := range map[string]string{"default mode": "DEFAULT", "ANSI mode": "'ANSI,NO_BACKSLASH_ESCAPES'"} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				f := createOn(t, server, "id VARCHAR(40) COLLATE utf8mb4_bin PRIMARY KEY, user_id VARCHAR(40), status VARCHAR(40), due DATE, `a'``?%s` INT")
				f.dsn.Params = map[string]string{"sql_mode": mode}
				booked, trigger, done := `' OR 1 -- `, `\' OR ''='%s`, `x', user_id = 'y`
				f.config.Fields = []string{"a'`?%s"}
				f.config.Statuses = map[source.Status][]string{source.StatusBooked: {booked}, source.StatusTrigger: {trigger}, source.StatusSucceeded: {done}}
				f.exec(insertInto + "('bystander', 'b', 'other', '2020-01-01')")
				for _, text := range hostile {
					f.exec(insertInto+"(?, ?, ?, '2020-01-01')", text, text, booked)
				}
				table := f.open()
				equal(t, "rows moved when due", f.moveDue(table), len(hostile))
				equal(t, "rows swept", len(f.triggered(table)), len(hostile))
				for _, id := range hostile {
					locked := f.lock(table, dbserver.ForWriting, id)
					equal(t, "the rows", idsOf(locked.Rows), []string{id})
					_, err := locked.SetStatus(t.Context(), []string{id}, source.StatusSucceeded, source.StatusTrigger)
					must(t, err)
					must(t, locked.Commit())
					equal(t, "the stored status", f.text("SELECT status FROM transfers WHERE id = ? AND user_id = ?", id, id), done)
				}
				equal(t, "untouched", f.idsIn("other"), "bystander")
			})
		}
	})
}

func TestTextIsNeverCastToANumericID(t *testing.T) {
	t.Parallel()
	f := create(t, usualColumns)
	f.exec(insertInto + "(0, 'a', 'PREPARATION', NULL), (1, 'a', 'PREPARATION', NULL)")
	locked := f.lock(f.open(), dbserver.ForReading, "", "x", "1 OR 1", "1.0", "1e0", "id", "18446744073709551617")
	equal(t, "rows and busy rows", len(locked.Rows)+len(locked.Busy), 0)
}

func TestAnIDWithoutAConstantIsNotTakenToBeGone(t *testing.T) {
	t.Parallel()
	f := create(t, strings.Replace(usualColumns, "id BIGINT", "id VARCHAR(9) CHARACTER SET cp932", 1))
	f.exec(insertInto + "(_cp932 X'ED40', 'a', 'PREPARATION', NULL)") // cp932 stores this kanji in two ways
	equal(t, "not looked for", idsOf(f.lock(f.open(), dbserver.ForReading, "纊", "gone").Unnamable), []string{"纊"})
}

func TestManyLockedRowsHideNoFreeOne(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		f := createOn(t, server, usualColumns)
		f.insertMany(300, "n", "'PREPARATION'", "NULL")
		f.begin("UPDATE transfers SET amount = 2 WHERE id % 50 = 1 OR id BETWEEN 120 AND 140 OR id = 300")
		var ids, held []string
		for id := 300; id > 0; id-- {
			ids = append(ids, strconv.Itoa(id))
			if id%50 == 1 || id >= 120 && id <= 140 || id == 300 {
				held = append(held, strconv.Itoa(id))
			}
		}
		// 5.7 may take a slow row for a busy one, which the next check then finds free.
		table := f.open()
		stacktest.Eventually(t, "each free row to be locked", func() bool {
			locked := f.lock(table, dbserver.ForWriting, ids...)
			defer locked.Release()
			equal(t, "the rows that are locked or busy", len(locked.Rows)+len(locked.Busy), len(ids))
			ids = idsOf(locked.Busy)
			return len(ids) <= len(held)
		})
		equal(t, "the busy rows", ids, slices.Sorted(slices.Values(held)))
	})
}

func TestABusyRowUnlocksNoOtherWhereATimeoutUndoesTheTransaction(t *testing.T) {
	t.Parallel()
	for _, version := range []string{"5.7", stack.MariaDB} {
		f := createOn(t, stacktest.OwnMySQL(t, stack.MySQLOptions{Version: version, Flags: []string{"--innodb-rollback-on-timeout"}}), usualColumns)
		f.insertMany(3, "n", "'PREPARATION'", "NULL")
		app := f.begin("UPDATE transfers SET amount = 2 WHERE id = 2")
		table := f.open()
		locked := f.lock(table, dbserver.ForWriting, "1", "2", "3")
		equal(t, version+": the locked rows", idsOf(locked.Rows), []string{"1", "3"})
		must(t, app.Rollback())
		equal(t, version+": those that others find busy", idsOf(f.lock(table, dbserver.ForReading, "1", "2", "3").Busy), []string{"1", "3"})
	}
}

func TestARowCheckThatLosesADeadlockBeginsAgain(t *testing.T) {
	t.Parallel()
	f := createOn(t, stacktest.SharedMySQL(t, "5.7", false), usualColumns)
	f.insertMany(50, "n", "'PREPARATION'", "NULL")
	app, wrote := f.begin("UPDATE transfers SET amount = 2 WHERE id > 1"), make(chan error, 1)
	// By now the check holds row 1, and it is about to wait for row 2.
	f.beforeSending("IN (2)", func() {
		go func() {
			_, err := app.ExecContext(t.Context(), "UPDATE transfers SET amount = 3 WHERE id = 1")
			wrote <- err
		}()
		stacktest.Eventually(t, "the application to wait", func() bool {
			return f.text("SELECT COUNT(*) FROM information_schema.PROCESSLIST WHERE DB = DATABASE() AND STATE = 'updating'") == "1"
		})
	})
	locked := f.lock(f.open(), dbserver.ForReading, "1", "2")
	locked.Release()
	must(t, <-wrote)
	equal(t, "the rows that are locked or busy", len(locked.Rows)+len(locked.Busy), 2)
}

func TestGoneAndLockedRowsAreNotAskedForOneByOne(t *testing.T) {
	t.Parallel()
	f := create(t, usualColumns)
	f.insertMany(200, "'a'", "'PREPARATION'", "NULL")
	statements := f.countSending("NOWAIT")
	table := f.open()
	f.begin("UPDATE transfers SET amount = 2 WHERE id BETWEEN 2 AND 200")
	var ids []string
	for id := range 1000 {
		ids = append(ids, strconv.Itoa(id+1))
	}
	locked := f.lock(table, dbserver.ForWriting, ids...)
	equal(t, "the rows", idsOf(locked.Rows), []string{"1"})
	equal(t, "the busy rows", len(locked.Busy), 199)
	equal(t, "the statements", statements.Load(), 3)
}
