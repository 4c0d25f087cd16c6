package source

import (
	"errors"
	"fmt"

	"github.com/go-sql-driver/mysql"

	"github.com/binlane/binlane/internal/platform/mysqlerr"
)

// Why one row was not written, while others may have been.
var (
	errRowRefused = errors.New("a constraint or a trigger refused it")
	// ErrBlocked means that the write had to wait too long, though its own row was locked.
	ErrBlocked = errors.New("another transaction holds a lock that it needs, on an index of the table or on what its triggers use")
	// ErrPassedOver means that the row was not tried, because an earlier one failed or another transaction is waiting for it.
	ErrPassedOver = errors.New("it came after a row that could not be moved, or another transaction is waiting for it")
)

// refusedByServer tells an answer from a broken connection, after which a write may have committed.
func refusedByServer(err error) bool {
	_, answered := errors.AsType[*mysql.MySQLError](err)
	return answered
}

func rowsFault(err error) bool { return errors.Is(err, errRowRefused) || errors.Is(err, ErrBlocked) }

// withoutValues gives only the number of an error that a row's values caused.
func withoutValues(err error) error {
	if refusal, ok := errors.AsType[*mysql.MySQLError](err); ok && mysqlerr.AboutTheRow(err) {
		return fmt.Errorf("%w, with MySQL error %d", errRowRefused, refusal.Number)
	}
	return mysqlerr.WithoutValues(err)
}
