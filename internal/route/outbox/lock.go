package outbox

import (
	"context"
	"errors"
	"strings"

	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/internal/platform/mysqlerr"
	"github.com/binlane/binlane/internal/platform/table"
)

// errBusy means that another transaction may hold one of the rows. Ask for fewer.
var errBusy = errors.New("a row is locked")

// lockRows visits at most count rows, which rest selects, and holds them. Only a single row is waited for:
// waiting with rows in hand can deadlock, and MySQL may choose the application's transaction to undo.
func lockRows(ctx context.Context, tx *table.Tx, columns []int, rest string, count int, mode dbserver.Mode, visit func(*table.Selected) (more bool)) (err error) {
	clause := string(mode)
	if count > 1 {
		clause, err = withoutWaiting(ctx, tx, rest, mode)
	}
	if err == nil {
		for row, failure := range tx.Rows(ctx, columns, rest+clause) {
			if err = failure; err != nil || !visit(row) {
				break
			}
		}
	}
	if count > 1 && mysqlerr.Is(err, mysqlerr.LockWait, mysqlerr.TimeLimit, mysqlerr.LockedNow) {
		return errBusy
	}
	return err
}

// withoutWaiting returns the locking clause. MySQL 5.7 has none that does not wait, so there it takes the locks itself, under a time limit.
func withoutWaiting(ctx context.Context, tx *table.Tx, rest string, mode dbserver.Mode) (string, error) {
	var version string
	switch err := tx.QueryRowContext(ctx, "SELECT VERSION()").Scan(&version); {
	case err != nil:
		return "", err
	case strings.Contains(version, "MariaDB"):
	case strings.HasPrefix(version, "5."):
		return string(mode), tx.Exec(ctx, "SELECT /*+ MAX_EXECUTION_TIME(20) */ 1 FROM "+tx.Table.Quoted()+" "+rest+string(mode))
	case mode == dbserver.ForReading:
		mode = " FOR SHARE"
	}
	return string(mode) + " NOWAIT", nil
}
