package source

import (
	"context"
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/binlane/binlane/cdc/column"
)

// CheckStatus fails unless the status column can hold a status, written as in the configuration.
func (t *Table) CheckStatus(written string) error {
	if _, err := statusLiteral(t.shapes.Latest().status, written); err != nil {
		return fmt.Errorf("%q is not a value of %s's status column: %w", written, t, err)
	}
	return nil
}

// InStatus reports whether MySQL takes the row's status for one of those, written as in the configuration.
func (t *Table) InStatus(ctx context.Context, row Row, written ...string) (bool, error) {
	status := gjson.ParseBytes(row.StatusJSON)
	if status.Type == gjson.Null {
		return false, nil
	}
	for _, one := range written {
		if in, err := t.matches(ctx, t.shapes.Latest().status, one, status.String()); in || err != nil {
			return in, err
		}
	}
	return false, nil
}

// Written returns the row's status as a configuration would write it.
func (t *Table) Written(row Row) string {
	status := gjson.ParseBytes(row.StatusJSON)
	if status.Type == gjson.Null {
		return "NULL"
	}
	if text, err := hex.DecodeString(status.String()); err == nil && t.shapes.Latest().status.Kind() == column.KindBinary {
		return strings.TrimRight(string(text), "\x00")
	}
	return status.String()
}

// Field is a member of a Row's Fields.
type Field struct {
	Key    string
	Number bool
	// Scale is the digits after a DECIMAL's point.
	Scale int
	// Unsent means that what a call has under this key is a computed value, and not the column's.
	Unsent bool
}

func (t *Table) field(s *shape, i int) Field {
	c := s.fields[i]
	f := Field{Key: t.config.Fields[i], Number: slices.Contains([]column.Kind{column.KindInteger, column.KindDecimal, column.KindFloat}, c.Kind())}
	if c.Kind() == column.KindDecimal {
		f.Scale = c.Scale
	}
	return f
}

var noteName = regexp.MustCompile(`(?i)(memo|note|remark|comment|description|메모)s?$`)

// Terms returns the fields that say what is to be paid. The status, the version, the columns of writeback.set and the times of day
// change with a payment itself, and users edit a note at any time, so those are none.
func (t *Table) Terms() (terms []Field) {
	s := t.shapes.Latest()
	for i, c := range s.fields {
		if c != s.status && c != s.version && (c != s.due || t.config.DueFormat.IsZero()) && !s.everSets(c) && c.Kind() != column.KindTimestamp && c.Kind() != column.KindDateTime && !noteName.MatchString(c.Name) {
			terms = append(terms, t.field(s, i))
		}
	}
	return terms
}

// ColumnError says why a column cannot be summed.
type ColumnError struct{ error }

// WithNumber returns the table with a numeric column among its rows' Fields.
func (t *Table) WithNumber(ctx context.Context, name string) (*Table, Field, error) {
	layout, err := column.Load(ctx, t.db, t.config.Schema, t.config.Table)
	if err != nil {
		return nil, Field{}, err
	}
	c, err := t.findColumn(layout, name, nil)
	if err != nil {
		return nil, Field{}, ColumnError{err}
	}
	wider := t
	i := slices.IndexFunc(t.shapes.Latest().fields, func(f *column.Column) bool { return f.Name == c.Name })
	if i < 0 {
		config := t.config
		i = len(config.Fields)
		config.Fields = append(slices.Clone(config.Fields), c.Name)
		wider, err = Open(ctx, t.db, config)
		if err != nil {
			return nil, Field{}, err
		}
	}
	f := wider.field(wider.shapes.Latest(), i)
	f.Unsent = slices.ContainsFunc(t.config.Computed, func(value Computed) bool { return value.Name == f.Key })
	if !f.Number {
		return nil, f, ColumnError{fmt.Errorf("column %s is a %s, which holds no amount: name an integer, DECIMAL, FLOAT or DOUBLE column", c.Name, strings.ToUpper(c.Type))}
	}
	return wider, f, nil
}
