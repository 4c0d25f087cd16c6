package table

import (
	"fmt"
	"slices"
	"strings"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/dbserver"
)

// Among returns the condition that some columns have one of the keys, whose values are as Key takes them.
// It leaves out a key that the table cannot have.
func (tx *Tx) Among(columns []int, keys [][]string) string {
	constants := make([]string, 0, len(keys)*len(columns))
	for _, key := range keys {
		start := len(constants)
		for n, text := range key {
			literal, err := Key(&tx.Layout.Columns[columns[n]], text)
			if err != nil {
				constants = constants[:start]
				break
			}
			constants = append(constants, literal)
		}
	}
	if len(constants) == 0 || !tx.isHindered(columns) {
		return OneOf(quoted(tx.Layout, columns), constants)
	}
	var rows []string
	for key := range slices.Chunk(constants, len(columns)) {
		for n, literal := range key {
			key[n] = tx.equals(columns[n], literal)
		}
		rows = append(rows, all(key))
	}
	return strings.Join(rows, " OR ")
}

// MostKeys returns how many keys to select rows by at once. Unless they make one list, the server
// tries each row that it finds against one key after another, which takes time by the square of their number.
func (tx *Tx) MostKeys(columns []int) int {
	if len(columns) > 1 || tx.isHindered(columns) {
		return 200
	}
	return mostPageRows
}

func (tx *Tx) isHindered(columns []int) bool {
	return slices.ContainsFunc(columns, func(i int) bool { return tx.hinderingPrefix(i) > 0 })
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
