package source

import (
	"errors"
	"fmt"
	"slices"

	"github.com/go-sql-driver/mysql"
)

// MySQL's error numbers.
const (
	errorSyntax        = 1064
	errorNoCharset     = 1115
	errorOldRegexp     = 1139
	errorTableDenied   = 1142
	errorColumnDenied  = 1143
	errorTooManyRows   = 1172
	errorLockWait      = 1205
	errorDeadlock      = 1213
	errorPrivilege     = 1227
	errorTruncated     = 1265
	errorNoCollation   = 1273
	errorReadOnly      = 1290
	errorBadValue      = 1366
	errorSignal        = 1644
	errorTimeLimit     = 3024
	errorJSONPath      = 3143
	errorLockedNow     = 3572
	errorFirstRegexp   = 3684
	errorLastRegexp    = 3700
	errorCheckViolated = 3819
	errorConversion    = 3854
)

func refused(err error, numbers ...uint16) bool {
	refusal, ok := errors.AsType[*mysql.MySQLError](err)
	return ok && slices.Contains(numbers, refusal.Number)
}

// Why one row was not moved, while others may have been.
var (
	errRowRefused = errors.New("a constraint or a trigger refused it")
	// ErrBlocked means that the write had to wait too long, though its own row was locked.
	ErrBlocked = errors.New("another transaction holds a lock that it needs, on an index of the table or on what its triggers use")
	// ErrPassedOver means that the row was not tried, because an earlier one failed.
	ErrPassedOver = errors.New("it came after a row that could not be moved")
)

func rowsFault(err error) bool { return errors.Is(err, errRowRefused) || errors.Is(err, ErrBlocked) }

// withoutValues drops the text of an error that may quote a row, as a duplicate
// key's or a trigger's does.
func withoutValues(err error) error {
	refusal, ok := errors.AsType[*mysql.MySQLError](err)
	switch {
	case !ok:
		return err
	case AboutTheRow(refusal):
		return fmt.Errorf("%w, with MySQL error %d", errRowRefused, refusal.Number)
	case refused(err, errorTableDenied, errorColumnDenied, errorLockWait, errorDeadlock, errorReadOnly):
		return err
	}
	return &mysql.MySQLError{Number: refusal.Number, SQLState: refusal.SQLState, Message: "MySQL's text is left out, as it may quote a row"}
}

// AboutTheRow reports whether a row's values caused the error. Such an error
// undoes only its statement, so the transaction keeps its locks.
func AboutTheRow(refusal *mysql.MySQLError) bool {
	// No data, too many rows, bad data, a broken constraint, and a trigger's usual SIGNAL.
	classes := []string{"02", "21", "22", "23", "45"}
	return slices.Contains(classes, string(refusal.SQLState[:2])) ||
		refused(refusal, errorTooManyRows, errorTruncated, errorBadValue, errorSignal, errorCheckViolated)
}
