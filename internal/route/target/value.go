package target

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/table"
)

// rowWriter spells rows as SQL. It refuses each value that a strict server would change without an error.
type rowWriter struct {
	*copyShape
	stash *stash
	sql   []byte
	// odd is as in an upsert, for the last row.
	odd []int
}

func (w *rowWriter) row(c *change) (string, error) {
	w.sql, w.odd = append(w.sql[:0], '('), nil
	for _, each := range c.plan.writes {
		v, i := c.values[each.place], each.column
		if v.json == `""` && isSpatial(&w.Columns[i]) && !w.Columns[i].Nullable {
			w.odd = append(w.odd, i) // which only comes of giving the column no value
			continue
		}
		if err := w.value(each.from, i, v); err != nil {
			return "", err
		}
		w.sql = append(w.sql, ',')
	}
	w.sql[len(w.sql)-1] = ')'
	return string(w.sql), nil
}

func isSpatial(c *column.Column) bool {
	return c.Kind() == column.KindBinary && !isBytes(c) && c.Type != "vector"
}

func (w *rowWriter) value(from *column.Column, i int, v value) error {
	c := &w.Columns[i]
	kind := c.Kind()
	switch {
	case v.isNull() && c.Nullable:
		w.sql = append(w.sql, "NULL"...)
		return nil
	case v.isNull() && (kind != column.KindJSON || from.Nullable): // some servers would store the time, or the next number
		return fmt.Errorf("column %s cannot be NULL", c.Name)
	case kind == column.KindJSON:
		return w.document(from, c, v)
	case v.exact != nil && v.exact.Hex != "":
		return w.literal(c.ExactLiteral(v.exact))
	}
	text := v.json
	if kind != column.KindText || from.Kind() != column.KindJSON {
		text = v.text()
	}
	switch kind {
	case column.KindText:
		w.sql = appendText(w.sql, text)
		return c.Holds(text)
	case column.KindEnum, column.KindSet:
		return w.labels(from, i, text)
	case column.KindTimestamp, column.KindDateTime, column.KindDate, column.KindTime:
		text, err := table.Moment(c, text)
		w.sql = appendText(w.sql, text)
		return err
	case column.KindFloat, column.KindYear:
		if w.rounds(i, text) {
			return fmt.Errorf("column %s would change the value", c.Name)
		}
	default:
	}
	return w.literal(table.Value(c, text))
}

func (w *rowWriter) literal(sql string, err error) error {
	w.sql = append(w.sql, sql...)
	return err
}

// labels takes only those that are spelled as the column's. The server would also take another case, or a label's number.
func (w *rowWriter) labels(from *column.Column, i int, text string) error {
	c := &w.Columns[i]
	labels := []string{text}
	switch {
	case c.LabelsInexact:
		return w.literal(table.Value(c, text))
	case c.Kind() == column.KindSet:
		labels = strings.FieldsFunc(text, func(r rune) bool { return r == ',' })
	case text == "" && from.Kind() == column.KindEnum && !slices.Contains(c.Labels, "") && !slices.Contains(from.Labels, ""):
		w.odd = append(w.odd, i)
		return w.literal("0", nil)
	}
	if slices.ContainsFunc(labels, func(label string) bool { return !slices.Contains(c.Labels, label) }) {
		return fmt.Errorf("column %s has none of that label", c.Name)
	}
	w.sql = appendText(w.sql, text)
	return nil
}

// rounds reports whether a FLOAT(M,D) would drop digits of a number, or a YEAR give it a century.
func (w *rowWriter) rounds(i int, text string) bool {
	c := &w.Columns[i]
	decimals, fixed := w.decimals[i]
	if !fixed && c.Kind() != column.KindYear {
		return false
	}
	number, _ := strconv.ParseFloat(text, 64) // table.Value refuses anything else
	if c.Kind() == column.KindYear {
		return number != math.Trunc(number) || 0 < number && number < 100
	}
	// What a column of this type has rounded is itself a few bits off.
	slack := 0x1p-50
	if c.Type == "float" {
		slack = 0x1p-22
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(number, 'f', decimals, 64), 64)
	return math.Abs(rounded-number) > slack*math.Abs(number)
}

// appendText appends a constant as table.Text does. It quotes ASCII that no mode reads differently, which the server parses sooner.
func appendText(dst []byte, text string) []byte {
	for i := range len(text) {
		if b := text[i]; b < ' ' || b > '~' || b == '\'' || b == '\\' {
			return append(dst, table.Text(text)...)
		}
	}
	return append(append(append(dst, '\''), text...), '\'')
}
