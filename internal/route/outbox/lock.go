package outbox

import (
	"context"
	"errors"

	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/internal/platform/mysqlerr"
	"github.com/binlane/binlane/internal/platform/table"
)

// lockMilliseconds is how long MySQL 5.7 may take to lock several rows.
const lockMilliseconds = 20

// errBusy means that another transaction may hold one of the rows. Ask for fewer.
var errBusy = errors.New("a row is locked")

// lockRows visits at most count rows, which rest selects, and holds them. Only a single row is waited for:
// waiting with rows in hand can deadlock, and MySQL may choose the application's transaction to undo.
// key is nil unless the types in the rows' documents are to be read too.
func lockRows(ctx context.Context, tx *table.Tx, columns, key []int, rest string, count int, mode dbserver.Mode, visit func(*table.Selected) (more bool)) error {
	read := func(locking string) error {
		for row, err := range tx.ExactRows(ctx, columns, key, rest+locking) {
			if err != nil || !visit(row) {
				return err
			}
		}
		return nil
	}
	if count <= 1 {
		return read(string(mode))
	}
	var err error
	if tx.Dialect == dbserver.MySQL57 {
		err = tx.Exec(ctx, "SELECT "+dbserver.TimeLimit(lockMilliseconds)+"1 FROM "+tx.Table.Quoted()+" "+rest+string(mode))
	}
	if err == nil {
		err = read(tx.Dialect.NoWait(mode))
	}
	if mysqlerr.Is(err, mysqlerr.LockWait, mysqlerr.TimeLimit, mysqlerr.LockedNow) {
		return errBusy
	}
	return err
}
