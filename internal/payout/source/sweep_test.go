package source_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/platform/dbserver"
)

// triggered fails the test if the sweep has to wait.
func (f *fixture) triggered(table *source.Table) []string {
	f.t.Helper()
	return f.sweep(table, func() { f.t.Fatal("the sweep waited") })
}

func (f *fixture) sweep(table *source.Table, waiting func()) (ids []string) {
	f.t.Helper()
	for row, err := range table.Triggered(f.t.Context(), dbserver.AnyServer, waiting) {
		must(f.t, err)
		ids = append(ids, row.ID)
	}
	return ids
}

// insertMany adds the rows with ids 1 to count. Each value is SQL that may use the id, n.
func (f *fixture) insertMany(count int, user, status, due string) {
	f.t.Helper()
	numbers := make([]string, count)
	for i := range numbers {
		numbers[i] = fmt.Sprintf("SELECT %d AS n", i+1)
	}
	f.exec(fmt.Sprintf("INSERT INTO transfers (id, user_id, status, due) SELECT n, %s, %s, %s FROM (%s) AS ids",
		user, status, due, strings.Join(numbers, " UNION ALL ")))
}

func TestASweepGoesByDueTimeThenID(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		f := createOn(t, server, usualColumns)
		f.exec(insertInto + `(1, 'a', 'PREPARATION', '2020-01-03'), (10, 'a', 'PREPARATION', '2020-01-02'), (9, 'b', 'preparation', '2020-01-02'),
		(20, 'a', 'PREPARATION', NULL), (2, 'a', 'DELAY', '2020-01-01'), (3, 'a', 'PROCESSING', '2020-01-01')`)
		equal(t, "with a schedule", f.triggered(f.open()), []string{"20", "9", "10", "1"})
		f.config.Due = ""
		table := f.open()
		equal(t, "without one", f.triggered(table), []string{"1", "9", "10", "20"})

		for row, err := range table.Triggered(t.Context(), dbserver.AnyServer, func() {}) {
			must(t, err)
			equal(t, "the first row's fields", string(row.Fields), `{"amount":"1.00"}`)
			break
		}
		equal(t, "connections in use after leaving the loop", table.Session().Stats().InUse, 0)
	})
}

func TestASweepWaitsForAnUncommittedMove(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		for name, c := range map[string]struct {
			move   string
			commit bool
			want   int
		}{
			"update in a full batch":   {"UPDATE transfers SET status = 'PREPARATION' WHERE id = 1", true, 601},
			"insert in the last batch": {insertInto + "(999, 'a', 'PREPARATION', NULL)", true, 601},
			"rolled back":              {"UPDATE transfers SET status = 'PREPARATION' WHERE id = 1", false, 600},
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				f := createOn(t, server, usualColumns)
				f.insertMany(601, "'a'", "IF(n = 1, 'DELAY', 'PREPARATION')", "NULL")
				app, waited := f.begin(c.move), false
				ids := f.sweep(f.open(), func() {
					waited = true
					if c.commit {
						must(t, app.Commit())
					} else {
						must(t, app.Rollback())
					}
				})
				equal(t, "waited", waited, true)
				equal(t, "rows", len(ids), c.want)
			})
		}
	})
}

func TestASweepWaitsForNoOtherRow(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		f := createOn(t, server, usualColumns)
		f.exec(insertInto + "(1, 'a', 'DELAY', NULL), (2, 'a', 'PREPARATION', NULL), (3, 'a', 'PREPARATION', NULL)")
		f.begin("UPDATE transfers SET amount = 2 WHERE id = 1; UPDATE transfers SET status = 'CANCELLED' WHERE id = 3")
		// The cancellation may yet be rolled back.
		equal(t, "rows", f.triggered(f.open()), []string{"2", "3"})
	})
}

func TestASweepWaitsForNoRowThatItWouldFindEitherWay(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		f := createOn(t, server, usualColumns)
		f.exec(insertInto + "(1, 'a', 'PREPARATION', NULL), (2, 'a', 'PREPARATION', NULL), (3, 'a', 'PREPARATION', NULL)")
		f.begin("UPDATE transfers SET amount = 2 WHERE id = 1; SELECT 1 INTO @one FROM transfers WHERE id = 2 FOR UPDATE")
		equal(t, "rows", f.triggered(f.open()), []string{"1", "2", "3"})

		app, waited := f.begin("UPDATE transfers SET user_id = 'b' WHERE id = 3"), false
		f.sweep(f.open(), func() {
			waited = true
			must(t, app.Commit())
		})
		equal(t, "waited for a change of user", waited, true)
	})
}
