package transfer_test

import (
	"errors"
	"strconv"
	"testing"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/transfer"
)

func TestFoldHoldsABoundedPartOfATransaction(t *testing.T) {
	const rows, window = 200, 20_000
	for name, c := range map[string]struct{ status, changes string }{
		"large moves":           {"'DELAY'", "UPDATE transfers SET status = 'PREPARATION', memo = REPEAT('m', 1000)"},
		"moves that grow later": {"'DELAY'", "UPDATE transfers SET status = 'PREPARATION'; UPDATE transfers SET memo = REPEAT('m', 1000)"},
		"large first images":    {"REPEAT('s', 1000)", "UPDATE transfers SET status = 'DONE'; UPDATE transfers SET status = 'PREPARATION'"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, stacktest.MySQL(t))
			f.exec("DELETE FROM transfers", "ALTER TABLE transfers MODIFY status TEXT",
				"INSERT INTO transfers (id, user_id, status) WITH RECURSIVE n (id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM n WHERE id < "+
					strconv.Itoa(rows)+") SELECT id, 7, "+c.status+" FROM n")
			start := f.now()
			f.exec("BEGIN", c.changes, "COMMIT")

			rule := f.rule()
			rule.LimitWindow(window)
			var emitted, most int
			must(t, f.follow(start, func(tx *cdc.Transaction) error {
				return rule.Fold(tx, transfer.KindBinlog, func(record *transfer.Record) error {
					emitted++
					if record.TransferID != strconv.Itoa(emitted) {
						return errors.New("record " + strconv.Itoa(emitted) + " is of transfer " + record.TransferID)
					}
					most = max(most, rule.HeldBytes())
					return nil
				})
			}))
			equal(t, "records", emitted, rows)
			if most > window {
				t.Errorf("the fold held %d bytes in a window of %d", most, window)
			}
		})
	}
}

func TestFoldStopsAtACallbacksError(t *testing.T) {
	f := newFixture(t, stacktest.MySQL(t))
	start := f.now()
	f.exec("UPDATE transfers SET status = 'PREPARATION'")
	failure := errors.New("failed")
	var emitted int
	fold := func(rule *transfer.Rule) error {
		return f.follow(start, func(tx *cdc.Transaction) error {
			return rule.Fold(tx, transfer.KindBinlog, func(*transfer.Record) error {
				emitted++
				return failure
			})
		})
	}

	undecided := f.rule()
	undecided.IsTrigger = func(*column.Column, []byte) (bool, error) { return false, failure }
	equal(t, "IsTrigger's error is returned", errors.Is(fold(undecided), failure), true)
	equal(t, "records", emitted, 0)

	equal(t, "emit's error is returned", errors.Is(fold(f.rule()), failure), true)
	equal(t, "records", emitted, 1)
}

func TestFoldPassesOverAnotherFollowedTable(t *testing.T) {
	f := newFixture(t, stacktest.MySQL(t))
	f.exec("CREATE TABLE archive LIKE transfers")
	start, err := cdc.Now(t.Context(), f.db, f.server, f.table, cdc.Table{Schema: f.table.Schema, Name: "archive"})
	must(t, err)
	f.exec("BEGIN; INSERT INTO archive SELECT * FROM transfers; UPDATE transfers SET status = 'PREPARATION' WHERE id = 2; COMMIT")

	records, err := f.records(start, transfer.KindBinlog)
	must(t, err)
	equal(t, "records", len(records), 1)
	equal(t, "transfer", records[0].TransferID, "2")
}

func TestFoldFindsTheOneRowThatChangesTwice(t *testing.T) {
	const rows = 200
	f := newFixture(t, stacktest.MySQL(t))
	f.exec("DELETE FROM transfers", "INSERT INTO transfers (id, user_id, status) WITH RECURSIVE n (id) AS "+
		"(SELECT 1 UNION ALL SELECT id + 1 FROM n WHERE id < "+strconv.Itoa(rows)+") SELECT id, 7, 'DELAY' FROM n")
	start := f.now()
	var want []string
	for undone := 0; undone <= rows; undone += 10 { // there is no row 0
		f.exec("BEGIN", "UPDATE transfers SET status = 'PREPARATION'", "UPDATE transfers SET status = 'DONE' WHERE id = "+strconv.Itoa(undone), "COMMIT",
			"UPDATE transfers SET status = 'DELAY'")
		for id := 1; id <= rows; id++ {
			if id != undone {
				want = append(want, strconv.Itoa(id))
			}
		}
	}
	for name, window := range map[string]int{"ids are counted at once": 0, "in parts": 20_000, "in parts that overflow": 900} {
		rule := f.rule()
		rule.LimitWindow(window)
		var got []string
		must(t, f.follow(start, func(tx *cdc.Transaction) error {
			return rule.Fold(tx, transfer.KindBinlog, func(record *transfer.Record) error {
				got = append(got, record.TransferID)
				return nil
			})
		}))
		equal(t, name, got, want)
	}
}

func TestNoRecordComesBeforeTheGapInItsTransaction(t *testing.T) {
	f := newFixture(t, stacktest.MySQL(t))
	start := f.now()
	f.exec("SET binlog_row_image = NOBLOB", "BEGIN", "UPDATE transfers SET status = 'PREPARATION', memo = REPEAT('m', 1000) WHERE id = 1",
		"UPDATE transfers SET status = 'PREPARATION' WHERE id = 2", "COMMIT")
	for _, window := range []int{0, 1000} {
		rule := f.rule()
		rule.LimitWindow(window)
		var records []transfer.Record
		err := f.follow(start, func(tx *cdc.Transaction) error { return rule.Fold(tx, transfer.KindBinlog, collect(&records)) })
		if gap, _ := errors.AsType[*cdc.Gap](err); gap == nil || gap.Cause != cdc.CausePartialImage || len(records) > 0 {
			t.Errorf("a window of %d: got %d records and %v, want only the gap of a partial image", window, len(records), err)
		}
	}
}
