package source_test

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/position"
)

const roomy = 1 << 20

var mark = source.Change{From: source.StatusTrigger, To: source.StatusClaimed, Budget: roomy}

func idsFrom(first, last int) (ids []string) {
	for id := first; id <= last; id++ {
		ids = append(ids, strconv.Itoa(id))
	}
	return ids
}

func (f *fixture) check(table *source.Table, budget int, ids ...string) *source.Checked {
	f.t.Helper()
	checked, err := table.Check(f.t.Context(), ids, budget)
	must(f.t, err)
	return checked
}

func (f *fixture) change(table *source.Table, c source.Change, ids ...string) *source.Checked {
	f.t.Helper()
	checked, err := table.Change(f.t.Context(), ids, c)
	must(f.t, err)
	return checked
}

func TestTheUsualCheckAndChangeAreOneRoundTripEach(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		for name, columns := range map[string]string{
			"primary key": usualColumns, "unique key": keyings["unique key"], "text": strings.Replace(usualColumns, "BIGINT", "VARCHAR(9)", 1),
		} {
			t.Run(name, func(t *testing.T) {
				f := createOn(t, server, columns+", version INT NOT NULL DEFAULT 0")
				f.config.Version = "version"
				f.exec(insertInto + "(1, 'a', 'PREPARATION', NULL), (2, 'b', 'CANCELLED', NULL)")
				trips := f.countSending(f.config.Schema)
				table := f.open()
				before, err := position.Current(t.Context(), f.app)
				must(t, err)
				c := mark
				c.Budget = 1500 // which the server has to check
				// On a busy 5.7 the time limit may pass.
				stacktest.Eventually(t, "two round trips", func() bool {
					f.exec("UPDATE transfers SET status = 'PREPARATION', version = 0 WHERE id = '1'")
					trips.Store(0)
					checked := f.check(table, roomy, "1", "2")
					c.By = checked.Time.Add(time.Minute)
					changed := f.change(table, c, "1", "2")
					if trips.Load() != 2 {
						return false
					}
					equal(t, "the fields", string(checked.Rows["1"].Fields), `{"amount":"1.00"}`)
					equal(t, "the statuses", []source.Status{changed.Rows["1"].Status, changed.Rows["2"].Status}, []source.Status{source.StatusClaimed, source.StatusOther})
					if checked.At.Server != before.Server || checked.At.File == before.File && checked.At.Offset < before.Offset || time.Since(checked.Time).Abs() > time.Minute {
						t.Errorf("checked at %v and %v, after %v", checked.At, checked.Time, before)
					}
					return true
				})
				equal(t, "the rows", f.text("SELECT GROUP_CONCAT(status, version ORDER BY id) FROM transfers"), "PROCESSING1,CANCELLED0")
			})
		}
	})
}

func TestAChangeWritesOnlyWhatItReports(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		f := createOn(t, server, usualColumns+", memo TEXT, KEY (user_id, status)")
		f.config.Fields = []string{"memo"}
		f.insertMany(12, "n", "'PREPARATION'", "NULL")
		f.exec("UPDATE transfers SET memo = REPEAT('x', 900)")
		f.exec("CREATE TRIGGER guard BEFORE UPDATE ON transfers FOR EACH ROW IF OLD.id = 3 THEN SIGNAL SQLSTATE '45000'; END IF")
		table := f.open()

		late := mark
		late.By = time.Now().Add(-time.Hour)
		equal(t, "the status of a late row", f.change(table, late, "1").Rows["1"].Status, source.StatusTrigger)
		equal(t, "written late", f.idsIn("PROCESSING"), "")

		app := f.begin("UPDATE transfers SET amount = 2 WHERE id = 2")
		changed := f.change(table, mark, "1", "2", "3", "99")
		equal(t, "read, busy and refused", [][]string{idsOf(changed.Rows), idsOf(changed.Busy), idsOf(changed.Unwritten)}, [][]string{{"1", "3"}, {"2"}, {"3"}})
		equal(t, "written", f.idsIn("PROCESSING"), "1")
		must(t, app.Rollback())

		small := source.Change{From: source.StatusTrigger, To: source.StatusSucceeded, Budget: 2000}
		changed = f.change(f.open(), small, idsFrom(4, 9)...)
		equal(t, "kept and left", []int{len(changed.Rows), len(changed.Left)}, []int{2, 4})
		equal(t, "written within the budget", f.idsIn("DONE"), strings.Join(idsOf(changed.Rows), ","))
		for range 2 { // the second asks for fewer
			checked := f.check(table, 1, idsFrom(4, 9)...)
			equal(t, "kept and left by a check", []int{len(checked.Rows), len(checked.Left)}, []int{1, 5})
		}
		equal(t, "rows that are still held", len(f.lock(f.open(), dbserver.ForWriting, idsFrom(1, 12)...).Rows), 12)
	})
}

func TestAChangeLeavesAnotherSpellingOfAnIDAlone(t *testing.T) {
	t.Parallel()
	f := create(t, strings.Replace(usualColumns, "BIGINT", "VARCHAR(9)", 1))
	f.exec(insertInto + "('ABC', 'a', 'PREPARATION', NULL)")
	f.change(f.open(), mark, "abc")
	equal(t, "written", f.idsIn("PROCESSING"), "")
}

func TestAStaleShapeGivesNoValues(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		f := createOn(t, server, usualColumns)
		f.insertMany(2, "n", "'PREPARATION'", "NULL")
		table := f.open()
		f.exec("ALTER TABLE transfers MODIFY amount INT")
		equal(t, "the fields", string(f.check(table, roomy, "1").Rows["1"].Fields), `{"amount":1}`)
		f.check(table, roomy, "1")

		f.exec("ALTER TABLE transfers MODIFY due VARCHAR(30)")
		if changed, err := table.Change(t.Context(), []string{"1"}, mark); err == nil {
			equal(t, "left", idsOf(changed.Left), []string{"1"})
		}
		_, err := table.Change(t.Context(), []string{"2"}, mark)
		wantError(t, err, "the table was altered")
		equal(t, "the second row", f.text("SELECT status FROM transfers WHERE id = 2"), "PREPARATION")
	})
}

func TestNothingIsCheckedOrChangedOnAReadOnlyServer(t *testing.T) {
	t.Parallel()
	f := createOn(t, stacktest.OwnMySQL(t, stack.MySQLOptions{Version: "5.7"}), usualColumns)
	f.insertMany(1, "n", "'PREPARATION'", "NULL")
	table := f.open()
	f.exec("SET GLOBAL read_only = ON") // which does not stop root from writing
	_, checkErr := table.Check(t.Context(), []string{"1"}, roomy)
	_, changeErr := table.Change(t.Context(), []string{"1"}, mark)
	if !errors.Is(checkErr, dbserver.ErrReadOnly) || !errors.Is(changeErr, dbserver.ErrReadOnly) {
		t.Errorf("the check got %v and the change %v", checkErr, changeErr)
	}
	equal(t, "written", f.idsIn("PROCESSING"), "")
}

func TestHundredsOfLockedOrGoneRowsTakeFewRoundTripsAndHideNoOther(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		f := createOn(t, server, usualColumns)
		f.insertMany(510, "n", "'PREPARATION'", "NULL")
		trips := f.countSending(f.config.Schema)
		table := f.open()
		f.begin("UPDATE transfers SET amount = 2 WHERE id <= 500")
		ids := idsFrom(-500, 510)
		stacktest.Eventually(t, "the free and the gone rows to be told", func() bool {
			trips.Store(0)
			checked := f.check(table, roomy, ids...)
			if trips.Load() > 60 {
				t.Fatalf("a check took %d round trips", trips.Load())
			}
			ids = idsOf(checked.Busy)
			return len(ids) <= 500
		})
		equal(t, "the busy rows", ids, slices.Sorted(slices.Values(idsFrom(1, 500))))
	})
}
