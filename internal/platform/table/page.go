package table

import (
	"strconv"
	"strings"

	"github.com/binlane/binlane/cdc/column"
)

const (
	// PageBytes is the size that a page of a scan aims at.
	PageBytes = 512 << 10
	// MostPageBytes is where a page's reader stops.
	MostPageBytes = 4 << 20
	// FirstPageRows is small, since nothing is known yet of how large rows are.
	FirstPageRows = 16
	mostPageRows  = 2000
)

// NextPageRows returns how many rows to ask for after a page with so many rows and bytes.
func NextPageRows(rows, bytes int) int {
	return max(1, min(mostPageRows, PageBytes*rows/max(bytes, 1)))
}

// Page returns the clauses that select the first rows after a cursor, in the order of a unique key.
// The cursor is the key's values in their text form, or empty for the table's start. condition is SQL.
func (tx *Tx) Page(key []int, cursor []string, condition string, limit int) (string, error) {
	// Not every server uses an index to compare (a, b) with (x, y).
	var names, ranges []string
	var equal string
	for n, i := range key {
		c := &tx.Layout.Columns[i]
		name := column.QuoteName(c.Name)
		names = append(names, name)
		if len(cursor) == 0 {
			continue
		}
		value, err := Key(c, cursor[n])
		if err != nil {
			return "", err
		}
		ranges = append(ranges, equal+beyond(c, value))
		equal += name + " = " + value + " AND "
	}
	if len(ranges) > 0 {
		condition += " AND (" + strings.Join(ranges, " OR ") + ")"
	}
	return "WHERE " + condition + " ORDER BY " + strings.Join(names, ", ") + " LIMIT " + strconv.Itoa(limit), nil
}

// beyond takes the constant that Key gave. An ENUM's index serves only a list of values, so a scan by ">" would take quadratic time.
func beyond(c *column.Column, value string) string {
	if c.Kind() != column.KindEnum {
		return column.QuoteName(c.Name) + " > " + value
	}
	var later []string
	for number := len(c.Labels); number > 0 && strconv.Itoa(number) != value; number-- {
		later = append(later, strconv.Itoa(number))
	}
	if len(later) == 0 {
		return "FALSE"
	}
	return column.QuoteName(c.Name) + " IN (" + strings.Join(later, ", ") + ")"
}
