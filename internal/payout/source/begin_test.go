package source_test

import (
	"context"
	"database/sql"
	"errors"
	"testing"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/platform/dbserver"
)

func TestOnlyASweepReadsAReadOnlyServer(t *testing.T) {
	t.Parallel()
	f := createOn(t, stacktest.OwnMySQL(t, stack.MySQLOptions{Version: "5.7"}), usualColumns)
	f.exec(insertInto + "(1, 'a', 'PREPARATION', NULL), (2, 'a', 'DELAY', '2020-01-01')")
	table := f.open()
	f.exec("SET GLOBAL read_only = ON") // which does not stop root from writing
	_, checkErr := table.Lock(t.Context(), []string{"1"}, dbserver.ForReading)
	_, _, moveErr := f.tryMoveDue(table)
	if !errors.Is(checkErr, dbserver.ErrReadOnly) || !errors.Is(moveErr, dbserver.ErrReadOnly) {
		t.Errorf("the row check got %v and the scheduler %v", checkErr, moveErr)
	}
	equal(t, "swept", f.triggered(table), []string{"1"})
}

func TestEachTransactionOfASweepMustBeOnAFitServer(t *testing.T) {
	t.Parallel()
	f := create(t, usualColumns)
	f.exec(insertInto + "(1, 'a', 'PREPARATION', NULL)")
	table, unfit := f.open(), errors.New("another server")
	for failing, name := range []string{"the search for open moves", "the wait for them", "the scan"} {
		var errs []error
		asked := 0
		for _, err := range table.Triggered(t.Context(), func(context.Context, *sql.Tx) error {
			asked++
			if asked == failing+1 {
				return unfit
			}
			return nil
		}, func() {}) {
			errs = append(errs, err)
		}
		if len(errs) != 1 || !errors.Is(errs[0], unfit) {
			t.Errorf("%s on another server gave %v", name, errs)
		}
	}
}

func TestNothingIsDecidedInTheMiddleOfASwap(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		f := createOn(t, server, usualColumns)
		f.exec(insertInto + "(1, 'a', 'PREPARATION', NULL), (2, 'a', 'DELAY', '2020-01-01')")
		f.exec(`CREATE TABLE ghost (amount INT, status ENUM('DELAY','PREPARATION','PROCESSING','DONE','FAILED'), id INT NOT NULL UNIQUE, user_id CHAR(3), due DATE);
			INSERT INTO ghost SELECT amount, status, id, user_id, due FROM transfers`)
		table := f.open()

		f.exec("RENAME TABLE transfers TO former")
		_, err := table.Lock(t.Context(), []string{"1"}, dbserver.ForReading)
		wantError(t, err, "1146")
		_, _, err = f.tryMoveDue(table)
		wantError(t, err, "1146")

		f.exec("RENAME TABLE ghost TO transfers")
		stacktest.Eventually(t, "the due row to move", func() bool { return f.moveDue(table) == 1 })
		locked := f.lock(table, dbserver.ForReading, "1", "2")
		equal(t, "the statuses", []source.Status{locked.Rows["1"].Status, locked.Rows["2"].Status}, []source.Status{source.StatusTrigger, source.StatusTrigger})
		equal(t, "the fields", string(locked.Rows["1"].Fields), `{"amount":1}`)
	})
}

func TestTheLayoutCannotChangeBetweenItsCheckAndTheRead(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		f := createOn(t, server, usualColumns)
		var renameErr error
		f.beforeSending("FORCE INDEX", func() {
			_, renameErr = f.app.ExecContext(t.Context(), "SET lock_wait_timeout = 1; RENAME TABLE transfers TO former")
		})
		f.lock(f.open(), dbserver.ForReading, "1")
		wantError(t, renameErr, "1205")
	})
}
