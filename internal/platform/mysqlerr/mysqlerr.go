// Package mysqlerr names the errors of MySQL and MariaDB, and keeps the values of rows out of their texts.
package mysqlerr

import (
	"errors"
	"slices"

	"github.com/go-sql-driver/mysql"
)

// The servers' error numbers.
const (
	TooManyConnections     = 1040
	SchemaDenied           = 1044
	AccessDenied           = 1045
	NoSchemaChosen         = 1046
	NullValue              = 1048
	UnknownSchema          = 1049
	ShuttingDown           = 1053
	UnknownColumn          = 1054
	Duplicate              = 1062
	MisplacedAggregate     = 1111
	NoCharset              = 1115
	RowTooLarge            = 1118
	OldRegexp              = 1139
	TableDenied            = 1142
	ColumnDenied           = 1143
	UnknownTable           = 1146
	PacketTooLarge         = 1153
	TooManyRows            = 1172
	LockWait               = 1205
	Deadlock               = 1213
	Privilege              = 1227
	SubqueryRows           = 1242
	NullReplaced           = 1263
	OutOfRange             = 1264
	Truncated              = 1265
	NoCollation            = 1273
	ReadOnly               = 1290
	InvalidText            = 1300
	Interrupted            = 1317
	NoDefault              = 1364
	BadValue               = 1366
	RoutineDenied          = 1370
	TooLong                = 1406
	BadArgument            = 1411
	TooManyPrepared        = 1461
	NoPlugin               = 1524
	NoPartition            = 1526
	Signal                 = 1644
	Overflow               = 1690
	ReadOnlyTransaction    = 1792
	TimeLimit              = 3024
	JSONPath               = 3143
	NeedsTLS               = 3159
	LockedNow              = 3572
	MisplacedWindow        = 3593
	WrongSRID              = 3643
	FirstRegexp            = 3684
	LastRegexp             = 3700
	CheckViolated          = 3819
	Conversion             = 3854
	MariaDBMisplacedWindow = 4015
	IdleTooLong            = 4031
)

// Is reports whether err is a server's answer with one of the numbers.
func Is(err error, numbers ...uint16) bool {
	refusal, ok := errors.AsType[*mysql.MySQLError](err)
	return ok && slices.Contains(numbers, refusal.Number)
}

// AboutTheRow reports whether a row's values caused the error. Such an error
// undoes only its statement, so the transaction keeps its locks.
func AboutTheRow(err error) bool {
	refusal, ok := errors.AsType[*mysql.MySQLError](err)
	if !ok {
		return false
	}
	// No data, too many rows, bad data, a broken constraint, and a trigger's usual SIGNAL.
	classes := []string{"02", "21", "22", "23", "45"}
	return slices.Contains(classes, string(refusal.SQLState[:2])) || Is(refusal, TooManyRows, Truncated, BadValue, Signal, CheckViolated)
}

// WithoutValues drops the text of an error that may quote a row, as a duplicate key's or a trigger's does.
// It keeps those about grants, locks and a read-only server, and those whose numbers the caller gives.
func WithoutValues(err error, harmless ...uint16) error {
	refusal, ok := errors.AsType[*mysql.MySQLError](err)
	if !ok {
		return err
	}
	known := Is(err, TableDenied, ColumnDenied, LockWait, Deadlock, ReadOnly) || Is(err, harmless...)
	signalled := string(refusal.SQLState[:2]) == "45" // a trigger may give any number to its own text
	if known && !signalled {
		return err
	}
	return &mysql.MySQLError{Number: refusal.Number, SQLState: refusal.SQLState, Message: "MySQL's text is left out, as it may quote a row"}
}
