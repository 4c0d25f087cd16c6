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
	const rows, limit = 200, 20_000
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
			rule.LimitMemory(limit)
			var emitted, most int
			rule.IsTrigger = func(_ *column.Column, status []byte) (bool, error) {
				most = max(most, rule.HeldBytes())
				return string(status) == trigger, nil
			}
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
			if most > limit {
				t.Errorf("the fold held %d bytes with a limit of %d", most, limit)
			}
		})
	}
}

func TestFoldReadsATransactionThreeTimesAtMost(t *testing.T) {
	const rows, reads = 900, 3
	f := newFixture(t, stacktest.MySQL(t))
	f.exec("DELETE FROM transfers", "INSERT INTO transfers (id, user_id, status) WITH RECURSIVE n (id) AS "+
		"(SELECT 1 UNION ALL SELECT id + 1 FROM n WHERE id < "+strconv.Itoa(rows)+") SELECT id, 7, 'DELAY' FROM n")
	for _, twice := range []int{0, 1, rows} {
		f.exec("UPDATE transfers SET status = 'DELAY', memo = ''")
		start := f.now()
		f.exec("BEGIN", "UPDATE transfers SET status = 'PREPARATION'", "UPDATE transfers SET memo = 'again' WHERE id <= "+strconv.Itoa(twice), "COMMIT")

		rule := f.rule()
		rule.LimitMemory(5000) // far too little, even to count the ids
		var images, emitted int
		rule.IsTrigger = func(_ *column.Column, status []byte) (bool, error) {
			images++
			return string(status) == trigger, nil
		}
		must(t, f.follow(start, func(tx *cdc.Transaction) error {
			return rule.Fold(tx, transfer.KindBinlog, func(*transfer.Record) error {
				emitted++
				return nil
			})
		}))
		equal(t, "records", emitted, rows)
		if logged := 2 * (rows + twice); images > reads*logged {
			t.Errorf("with %d rows that change twice, the fold read %d images, and the transaction has %d", twice, images, logged)
		}
	}
}

func TestALaterChangeWithoutAMovedRowsFieldsIsAGap(t *testing.T) {
	f := newFixture(t, stacktest.MySQL(t))
	for status, wantGap := range map[string]bool{"PREPARATION": true, "DONE": false} {
		f.exec("UPDATE transfers SET status = 'DELAY', amount = 1, memo = ''")
		start := f.now()
		f.exec("SET binlog_row_image = NOBLOB", "BEGIN", "UPDATE transfers SET status = 'PREPARATION', memo = 'moved' WHERE id <= 2",
			"UPDATE transfers SET status = '"+status+"', amount = 2 WHERE id = 2", "COMMIT", "SET binlog_row_image = FULL")
		records, err := f.records(start, transfer.KindBinlog)
		gap, _ := errors.AsType[*cdc.Gap](err)
		if wantGap && (gap == nil || gap.Cause != cdc.CausePartialImage || len(records) > 0) || !wantGap && (err != nil || len(records) != 1) {
			t.Errorf("a row that ends in %s: got %d records and %v", status, len(records), err)
		}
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
	for name, limit := range map[string]int{"ids are counted at once": 0, "in a filter": 20_000, "in a filter that is full": 900} {
		rule := f.rule()
		rule.LimitMemory(limit)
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
	for _, limit := range []int{0, 1000} {
		rule := f.rule()
		rule.LimitMemory(limit)
		var records []transfer.Record
		err := f.follow(start, func(tx *cdc.Transaction) error { return rule.Fold(tx, transfer.KindBinlog, collect(&records)) })
		if gap, _ := errors.AsType[*cdc.Gap](err); gap == nil || gap.Cause != cdc.CausePartialImage || len(records) > 0 {
			t.Errorf("a limit of %d: got %d records and %v, want only the gap of a partial image", limit, len(records), err)
		}
	}
}
