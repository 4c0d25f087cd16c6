package ledger

import (
	"errors"
	"slices"

	"github.com/go-sql-driver/mysql"
)

// MySQL's error numbers.
const (
	errorDuplicate = 1062
	errorDeadlock  = 1213
)

func refused(err error, numbers ...uint16) bool {
	refusal, ok := errors.AsType[*mysql.MySQLError](err)
	return ok && slices.Contains(numbers, refusal.Number)
}
