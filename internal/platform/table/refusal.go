package table

import (
	"errors"

	"github.com/go-sql-driver/mysql"

	"github.com/binlane/binlane/internal/platform/mysqlerr"
)

// namesOnly are MySQL's errors whose texts name a table, a column or a constraint at most.
var namesOnly = []uint16{
	1048, 1054, 1264, 1265, 1364, 1406, 3819, // a column's value is NULL, missing or does not fit; a check fails
	mysqlerr.SchemaDenied, mysqlerr.TableDenied, mysqlerr.UnknownTable, 1143, // a column is denied
	1205, 1213, 1290, // a lock's timeout, a deadlock, a read-only server
}

// WithoutValues drops the text of an error that may quote a row, as a duplicate key's or a trigger's does.
func WithoutValues(err error) error {
	refusal, ok := errors.AsType[*mysql.MySQLError](err)
	// A trigger's SIGNAL may give any number to its own text.
	if !ok || mysqlerr.Is(err, namesOnly...) && string(refusal.SQLState[:2]) != "45" {
		return err
	}
	return &mysql.MySQLError{Number: refusal.Number, SQLState: refusal.SQLState, Message: "MySQL's text is left out, as it may quote a row"}
}
