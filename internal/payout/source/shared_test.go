package source_test

import (
	"errors"
	"maps"
	"slices"
	"testing"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/platform/dbserver"
)

const insertTwin = "INSERT INTO transfers (id, created, n, user_id, status, due) VALUES "

func TestRowsThatShareAnIDAreNeitherReportedNorWritten(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		f := keyCases["monthly partitions"].create(t, server, 3, "'PREPARATION'")
		f.exec(insertTwin + "(1, '2027-01-01', 11, 'x', 'CANCELLED', NULL), (2, '2027-01-01', 12, 'x', 'PREPARATION', NULL)")
		table := f.open()
		mark := source.Change{From: source.StatusTrigger, To: source.StatusClaimed, Budget: 1 << 20}

		checked, err := table.Check(t.Context(), []string{"1"}, 1<<20)
		must(t, err)
		equal(t, "rows", len(checked.Rows), 0)
		// Two rows and a missing one are as many as the ids.
		_, err = table.Change(t.Context(), []string{"2", "9"}, mark)
		must(t, err)
		equal(t, "marked", f.idsIn("PROCESSING"), "")

		// A locking read skips the twin that the application holds.
		app := f.begin("UPDATE transfers SET amount = 2 WHERE id = 1 AND created = '2027-01-01'")
		checked, err = table.Check(t.Context(), []string{"1"}, 1<<20)
		must(t, err)
		equal(t, "rows beside a locked twin", len(checked.Rows), 0)
		must(t, app.Rollback())

		stacktest.Eventually(t, "the third row's mark", func() bool { // on 5.7 a slow read counts as a locked row
			checked, err = table.Change(t.Context(), []string{"1", "2", "3"}, mark)
			must(t, err)
			return len(checked.Busy) == 2 && len(checked.Shared) == 2
		})
		equal(t, "shared", slices.Sorted(maps.Keys(checked.Shared)), []string{"1", "2"})
		equal(t, "why", errors.Is(checked.Unwritten["2"], source.ErrSharedID), true)
		equal(t, "marked", f.idsIn("PROCESSING"), "3")

		rows, _, err := table.Committed(t.Context(), []string{"1"}, true)
		must(t, err)
		equal(t, "the status that an audit sees", rows["1"].Status, source.StatusTrigger)
		row, err := table.Peek(t.Context(), "1")
		must(t, err)
		equal(t, "the problem that a trace shows", errors.Is(row.Problem, source.ErrSharedID), true)
	})
}

func TestARowThatTakesALockedRowsIDIsNotWritten(t *testing.T) {
	t.Parallel()
	f := keyCases["monthly partitions"].create(t, stacktest.MySQL(t), 1, "'PREPARATION'")
	locked := f.lock(f.open(), dbserver.ForWriting, "1")
	f.exec(insertTwin + "(1, '2027-01-01', 11, 'x', 'CANCELLED', NULL)")
	_, err := locked.SetStatus(t.Context(), []string{"1"}, source.StatusClaimed, source.StatusTrigger)
	equal(t, "the write fails", errors.Is(err, source.ErrSharedID), true)
}

func TestDueRowsThatShareAnIDHoldBackOnlyTheirUsers(t *testing.T) {
	t.Parallel()
	f := keyCases["monthly partitions"].create(t, stacktest.MySQL(t), 3, "'DELAY'")
	f.exec(insertTwin + "(1, '2027-01-01', 11, 'x', 'DELAY', '2999-01-01'), (4, '2027-01-01', 4, '1', 'DELAY', '2021-01-01')")
	_, refusal, err := f.tryMoveDue(f.open())
	must(t, err)
	wantError(t, refusal, `"1"`, "two rows have the same id")
	equal(t, "moved", f.idsIn("PREPARATION"), "2,3")
}

func TestAnotherRowWithItsIDEndsNoCallAndLendsNoFields(t *testing.T) {
	t.Parallel()
	f := keyCases["monthly partitions"].create(t, stacktest.MySQL(t), 3, "IF(n = 3, 'DONE', 'PROCESSING')")
	f.exec(insertTwin + "(1, '2027-01-01', 11, 'x', 'FAILED', NULL), (2, '2027-12-01', 12, 'x', 'DONE', NULL)")
	f.config.Statuses = maps.Clone(f.config.Statuses)
	f.config.Statuses[source.StatusFinalSucceeded] = []string{"DONE"}
	f.config.Statuses[source.StatusFinalRejected] = []string{"FAILED"}
	table := f.open()

	outcomes, err := table.Finals(t.Context(), idsFrom(1, 3))
	must(t, err)
	if len(outcomes) != 1 || outcomes["3"] != "succeeded" {
		t.Errorf("the final statuses are %v", outcomes)
	}
	fields, err := table.PeekFields(t.Context(), idsFrom(1, 3))
	must(t, err)
	if fields["1"] != nil || fields["2"] != nil || fields["3"] == nil {
		t.Errorf("the fields are %s", fields)
	}
}

func TestSourceWhereHidesNoSecondRowWithAnID(t *testing.T) {
	t.Parallel()
	f := keyCases["monthly partitions"].create(t, stacktest.MySQL(t), 1, "'PREPARATION'")
	f.exec(insertTwin + "(1, '2027-01-01', 11, 'x', 'DONE', NULL)")
	var err error
	f.config.Where, err = source.ParseWhere("amount > 0")
	must(t, err)
	table := f.open()

	rows, _, err := table.Committed(t.Context(), []string{"1"}, true)
	must(t, err)
	equal(t, "the status that an audit sees", rows["1"].Status, source.StatusTrigger)
	row, err := table.Peek(t.Context(), "1")
	must(t, err)
	equal(t, "the problem that a trace shows", errors.Is(row.Problem, source.ErrSharedID), true)
}
