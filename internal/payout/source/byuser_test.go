package source_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/payout/source"
)

func (f *fixture) rowsOfUser(table *source.Table, user string) (ids []string, partial error) {
	f.t.Helper()
	found, err := table.RowsOfUser(f.t.Context(), user)
	must(f.t, err)
	for _, row := range found.Rows {
		ids = append(ids, row.ID)
	}
	return ids, found.Partial
}

func TestAUsersRowsAreFoundUnderEachSpellingWithinABound(t *testing.T) {
	t.Parallel()
	// Each row that is kept is read twice, and the search for unfinished ones may keep as many again.
	const rows, mostReads = 16_000, 5 * source.MostOfUser
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		f := createOn(t, server, strings.Replace(usualColumns, "user_id VARCHAR(20)", "user_id VARCHAR(20) COLLATE utf8mb4_general_ci", 1))
		f.insertMany(rows/16, "'shop'", "'DONE'", "'2020-01-01'")
		for step := rows / 16; step < rows; step *= 2 {
			f.exec("INSERT INTO transfers (id, user_id, status, due) SELECT id + ?, user_id, status, due + INTERVAL 1 DAY FROM transfers", step)
		}
		f.exec(`UPDATE transfers SET status = 'DELAY' WHERE id = 5;
			` + insertInto + `(20001, 'José', 'DELAY', '2030-01-01'), (20002, 'JOSE ', 'CANCELLED', '2030-01-02'), (20003, 'josef', 'DELAY', NULL), (20004, NULL, 'DELAY', NULL)`)

		ids, partial := f.rowsOfUser(f.open(), "jose")
		equal(t, "without an index, the status finds", ids, []string{"20001"})
		wantError(t, partial, "no index", "ADD INDEX (`user_id`)")

		for _, index := range []string{"user_id", "user_id, due DESC, amount", "user_id, status", "user_id(4)"} {
			f.exec("ALTER TABLE transfers ADD KEY by_user (" + index + ")")
			table := f.open()
			ids, partial = f.rowsOfUser(table, "jose  ")
			must(t, partial)
			equal(t, index+": the spellings", slices.Sorted(slices.Values(ids)), []string{"20001", "20002"})

			reads := countReads(t, table)(func() { ids, partial = f.rowsOfUser(table, "SHOP") })
			if !errors.Is(partial, source.ErrManyRows) || !slices.Contains(ids, "5") || reads > mostReads {
				t.Errorf("%s: %d rows after %d reads, with the booked one: %t; %v", index, len(ids), reads, slices.Contains(ids, "5"), partial)
			}
			if index == "user_id" {
				equal(t, "the first is the latest", ids[0], "16000")
			}
			f.exec("ALTER TABLE transfers DROP KEY by_user")
		}
	})
}
