package table

import (
	"strconv"
	"strings"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/dbserver"
)

const (
	// PageBytes is the size that a page of a scan aims at. Each page of a snapshot costs some 15 round trips.
	PageBytes = 1 << 20
	// MostPageBytes is where a page's reader stops.
	MostPageBytes = 4 << 20
	// FirstPageRows is small, since nothing is known yet of how large rows are.
	FirstPageRows = 16
	mostPageRows  = 10_000
)

// NextPageRows returns how many rows to ask for after a page with so many rows and bytes.
func NextPageRows(rows, bytes int) int {
	return max(1, min(mostPageRows, PageBytes*rows/max(bytes, 1)))
}

// Page returns the clauses that select the first rows after a cursor, in the order of a unique key.
// The cursor is the key's values in their text form, or empty for the table's start. condition is SQL.
func (tx *Tx) Page(key []int, cursor []string, condition string, limit int) (string, error) {
	parts := dbserver.AscendingParts(key)
	after, err := tx.edgeAt(parts, cursor)
	return tx.ordered(parts, condition+" AND "+after.beyond(), limit), err
}

func (tx *Tx) ordered(parts []dbserver.KeyPart, condition string, limit int) string {
	names := make([]string, len(parts))
	for n, part := range parts {
		names[n] = column.QuoteName(tx.Layout.Columns[part.Column].Name)
		if part.Descending {
			names[n] += " DESC"
		}
	}
	return "WHERE " + condition + " ORDER BY " + strings.Join(names, ", ") + " LIMIT " + strconv.Itoa(limit)
}

// edge is a place in the order of a key. It has the conditions that each part is equal to it, and that each comes later.
// The table's start has none.
type edge struct{ equal, later []string }

func (tx *Tx) edgeAt(parts []dbserver.KeyPart, values []string) (e edge, err error) {
	for n, text := range values {
		c, part := &tx.Layout.Columns[parts[n].Column], parts[n]
		value, err := Key(c, text)
		if err != nil {
			return edge{}, err
		}
		e.equal = append(e.equal, column.QuoteName(c.Name)+" = "+value)
		e.later = append(e.later, laterThan(c, value, part.Descending))
	}
	return e, nil
}

// beyond is the condition for the rows after the edge. Not every server uses an index to compare (a, b) with (x, y).
func (e edge) beyond() string {
	if len(e.later) == 0 {
		return "TRUE"
	}
	ranges := make([]string, len(e.later))
	for n, later := range e.later {
		ranges[n] = all(append(e.equal[:n:n], later))
	}
	return "(" + strings.Join(ranges, " OR ") + ")"
}

// fromHere takes the edge's own rows too.
func (e edge) fromHere() string { return "(" + e.beyond() + " OR " + all(e.equal) + ")" }

func all(conditions []string) string { return strings.Join(conditions, " AND ") }

// laterThan takes the constant that Key gave. An ENUM's index serves only a list of values, so a scan by ">" would take quadratic time.
func laterThan(c *column.Column, value string, descending bool) string {
	name := column.QuoteName(c.Name)
	switch {
	case c.Kind() != column.KindEnum && descending:
		return name + " < " + value
	case c.Kind() != column.KindEnum:
		return name + " > " + value
	}
	var numbers []string
	own, _ := strconv.Atoi(value)
	for number := range len(c.Labels) + 1 {
		if number != own && number < own == descending {
			numbers = append(numbers, strconv.Itoa(number))
		}
	}
	if len(numbers) == 0 {
		return "FALSE"
	}
	return name + " IN (" + strings.Join(numbers, ", ") + ")"
}
