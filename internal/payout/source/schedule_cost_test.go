package source_test

import (
	"strings"
	"testing"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/platform/dbserver"
)

func TestAnIndexInTheSchedulersOrderKeepsAMoveCheap(t *testing.T) {
	t.Parallel()
	const rows, mostReadsAMove = 4000, 12
	uniqueID := strings.Replace(usualColumns, "PRIMARY KEY", "NOT NULL UNIQUE, serial_no INT AUTO_INCREMENT PRIMARY KEY", 1)
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		for name, columns := range map[string]string{
			"the primary key": usualColumns,
			"a text id":       strings.Replace(usualColumns, "BIGINT", "VARCHAR(40)", 1),
			"a unique id":     uniqueID + ", KEY (status, due, id)",
			"a third column":  strings.Replace(usualColumns, "due)", "due, amount), KEY (status, due, id)", 1),
		} {
			f := createOn(t, server, columns)
			f.insertMany(rows, "n % 50", "'DELAY'", "'2020-01-01'")
			db, err := connect.Source(f.dsn)
			must(t, err)
			t.Cleanup(func() { _ = db.Close() })
			inspected, err := dbserver.Inspect(t.Context(), db)
			must(t, err)
			survey, err := inspected.Survey(t.Context(), f.config.Schema, f.config.Table)
			must(t, err)
			equal(t, name+": an index serves", survey.IndexSortedBy("status", "due", "id") != "", true)
			table, err := source.Open(t.Context(), db, f.config)
			must(t, err)

			each := float64(countReads(t, table)(func() { equal(t, name+": moved", f.moveDue(table), rows) })) / rows
			t.Logf("%s: %.1f reads a move", name, each)
			if each < 1 || each > mostReadsAMove {
				t.Errorf("%s: want from 1 to %d reads a move", name, mostReadsAMove)
			}
		}
	})
}
