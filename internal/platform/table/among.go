package table

import (
	"fmt"
	"slices"
	"strings"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/dbserver"
)

// Among returns the condition that some columns have one of the keys, whose values are as Key takes them.
// It leaves out a key that the table cannot have. Not every server uses an index for a row constructor.
func (tx *Tx) Among(columns []int, keys [][]string) string {
	asList := len(columns) == 1 && tx.hinderingPrefix(columns[0]) == 0
	var rows []string
	for _, key := range keys {
		var parts []string
		for n, text := range key {
			switch literal, err := Key(&tx.Layout.Columns[columns[n]], text); {
			case err != nil:
			case asList:
				parts = append(parts, literal)
			default:
				parts = append(parts, tx.equals(columns[n], literal))
			}
		}
		if len(parts) == len(columns) {
			rows = append(rows, all(parts))
		}
	}
	switch {
	case len(rows) == 0:
		return "FALSE"
	case asList:
		return Names(tx.Layout, columns) + " IN (" + strings.Join(rows, ", ") + ")"
	}
	return strings.Join(rows, " OR ")
}

// equals returns the condition that a column has a constant's value, in a form that the row key's index serves.
func (tx *Tx) equals(i int, literal string) string {
	name, prefix := column.QuoteName(tx.Layout.Columns[i].Name), tx.hinderingPrefix(i)
	if prefix == 0 {
		return name + " = " + literal
	}
	pattern := fmt.Sprintf("CONCAT(REPLACE(REPLACE(REPLACE(RPAD(%s, %d, ' '), '!', '!!'), '%%', '!%%'), '_', '!_'), '%%')", literal, prefix)
	return fmt.Sprintf("(%[1]s = LEFT(%[2]s, %[3]d) OR %[1]s LIKE %[4]s ESCAPE '!') AND STRCMP(%[1]s, %[2]s) = 0", name, literal, prefix, pattern)
}

// hinderingPrefix returns how many characters of a column the row key has, if longer constants would have the server read
// the whole table, and otherwise 0. Later releases of MySQL 8 do that as soon as a condition has two of them.
func (tx *Tx) hinderingPrefix(i int) int {
	n := slices.Index(tx.RowKey.Columns(), i)
	if n < 0 || tx.Dialect != dbserver.MySQL8 || tx.Layout.Columns[i].Kind() != column.KindText {
		return 0
	}
	return tx.RowKey.Parts[n].Prefix
}
