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
	errorTableDenied   = 1142
	errorColumnDenied  = 1143
	errorLockWait      = 1205
	errorDeadlock      = 1213
	errorPrivilege     = 1227
	errorReadOnly      = 1290
	errorLockedNow     = 3572
	errorCheckViolated = 3819
)

func refused(err error, numbers ...uint16) bool {
	refusal, ok := errors.AsType[*mysql.MySQLError](err)
	return ok && slices.Contains(numbers, refusal.Number)
}

var errRowRefused = errors.New("a constraint or a trigger refused it")

// withoutValues drops the text of an error that may quote a row, as a duplicate
// key's or a trigger's does.
func withoutValues(err error) error {
	refusal, ok := errors.AsType[*mysql.MySQLError](err)
	if !ok {
		return err
	}
	// These SQL states are bad data, a broken constraint and a trigger's SIGNAL. Each undoes only its statement.
	if class := string(refusal.SQLState[:2]); class == "22" || class == "23" || class == "45" || refusal.Number == errorCheckViolated {
		return fmt.Errorf("%w, with MySQL error %d", errRowRefused, refusal.Number)
	}
	if refused(err, errorTableDenied, errorColumnDenied, errorLockWait, errorDeadlock, errorReadOnly) {
		return err
	}
	return fmt.Errorf("MySQL error %d", refusal.Number)
}
