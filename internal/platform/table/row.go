package table

import (
	"context"
	"database/sql"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/binlane/binlane/cdc/column"
)

// Row is a row from the binlog or from a query. Its methods are those of a column.Row.
type Row interface {
	IsNull(i int) bool
	Size(i int) int
	AppendText(dst []byte, i int) ([]byte, error)
	AppendJSON(dst []byte, i int) ([]byte, error)
	AppendExactJSON(dst []byte, i int) ([]byte, *column.Exact, error)
}

// Within fails if the values of some columns take more than so many megabytes. An index of -1 is no column.
func Within(megabytes int, row Row, columns []int) error {
	var size int
	for _, i := range columns {
		if i >= 0 {
			size += row.Size(i)
		}
	}
	if size > megabytes<<20 {
		return fmt.Errorf("its values take more than %d MB, which is binlane's limit", megabytes)
	}
	return nil
}

// Selected is a query's row. It has only the columns that were asked for, and is valid until the next.
type Selected struct {
	layout *column.Layout
	// Raw has what the server sent, by the column's index.
	Raw []sql.RawBytes
	// Types has those of each document's scalars, by the column's index. It is empty unless ExactRows has read them.
	Types [][]byte
	// Computed is the value of the expression that RowsWith was given.
	Computed sql.RawBytes
	// results is nil unless a selection has read the row.
	results []column.Result
}

// IsNull reports whether column i is NULL.
func (s *Selected) IsNull(i int) bool { return s.Raw[i] == nil }

// AppendText appends column i's value as text.
func (s *Selected) AppendText(dst []byte, i int) ([]byte, error) {
	return s.layout.Columns[i].AppendQueryText(dst, s.Raw[i])
}

// AppendJSON appends column i's value as JSON.
func (s *Selected) AppendJSON(dst []byte, i int) ([]byte, error) {
	return s.layout.Columns[i].AppendQueryJSON(dst, s.Raw[i])
}

// AppendExactJSON appends column i's value as JSON, and returns what that leaves out.
func (s *Selected) AppendExactJSON(dst []byte, i int) ([]byte, *column.Exact, error) {
	var types []byte
	if len(s.Types) > 0 {
		types = s.Types[i]
	}
	if s.results != nil {
		return s.results[i].AppendExactJSON(dst, s.Raw[i], types)
	}
	return s.layout.Columns[i].AppendExactQueryJSON(dst, s.Raw[i], types)
}

// Texts returns the values of columns that are not NULL, as Key takes them.
func (s *Selected) Texts(columns []int) ([]string, error) {
	texts := make([]string, len(columns))
	for n, i := range columns {
		text, err := s.AppendText(nil, i)
		texts[n] = KeyText(&s.layout.Columns[i], string(text), nil)
		if err == nil {
			continue
		}
		_, exact, _ := s.AppendExactJSON(nil, i)
		if exact == nil {
			return nil, err
		}
		texts[n] = KeyText(&s.layout.Columns[i], "", exact)
	}
	return texts, nil
}

// Cursor is Texts for finding the row again. It gives the bytes of text that no other constant equals, as where a character set has two codes for one character.
func (s *Selected) Cursor(columns []int) ([]string, error) {
	texts, err := s.Texts(columns)
	for n := 0; n < len(texts) && err == nil; n++ {
		c := &s.layout.Columns[columns[n]]
		_, err = Key(c, texts[n])
		if err != nil && c.Kind() == column.KindText {
			var stored *column.Exact
			stored, err = c.QueryExact(s.Raw[columns[n]])
			texts[n] = KeyText(c, "", stored)
		}
	}
	return texts, err
}

// Size returns how many bytes the server sent of column i.
func (s *Selected) Size(i int) int { return len(s.Raw[i]) }

// Bytes returns how many it sent of all.
func (s *Selected) Bytes() (size int) {
	for _, raw := range s.Raw {
		size += len(raw)
	}
	return size
}

// Rows yields the columns of the rows that rest, which follows the table's name, selects. An index of -1 is no column. An error comes last.
func (tx *Tx) Rows(ctx context.Context, columns []int, rest string) iter.Seq2[*Selected, error] {
	return tx.RowsWith(ctx, columns, "", rest)
}

// RowsWith is Rows, but also reads an expression for each row, unless that is "".
func (tx *Tx) RowsWith(ctx context.Context, columns []int, expression string, rest string) iter.Seq2[*Selected, error] {
	return func(yield func(*Selected, error) bool) {
		row := &Selected{layout: tx.Layout, Raw: make([]sql.RawBytes, len(tx.Layout.Columns))}
		var expressions []string
		var targets []any
		for i := range tx.Layout.Columns {
			if slices.Contains(columns, i) {
				expressions = append(expressions, tx.Layout.Columns[i].Select())
				targets = append(targets, &row.Raw[i])
			}
		}
		if expression != "" {
			expressions, targets = append(expressions, expression), append(targets, &row.Computed)
		}
		if err := tx.each(ctx, tx.selecting(expressions, rest), targets, func() bool { return yield(row, nil) }); err != nil {
			yield(nil, err)
		}
	}
}

// manyRows is Rows for a page of a scan. It prepares more, and each row then costs both sides less.
func (tx *Tx) manyRows(ctx context.Context, columns []int, rest string) iter.Seq2[*Selected, error] {
	return func(yield func(*Selected, error) bool) {
		many := tx.newSelection(columns)
		if err := tx.each(ctx, tx.selecting(many.expressions, rest), many.targets, func() bool { return yield(many.scanned(), nil) }); err != nil {
			yield(nil, err)
		}
	}
}

// selection reads some columns of many rows, one row after another.
type selection struct {
	expressions []string
	targets     []any
	row         *Selected
	// tagged is room for each column's value with its tag.
	tagged [][]byte
}

func (tx *Tx) newSelection(columns []int) *selection {
	count := len(tx.Layout.Columns)
	row := &Selected{layout: tx.Layout, Raw: make([]sql.RawBytes, count), results: make([]column.Result, count)}
	s := &selection{row: row, tagged: make([][]byte, count)}
	for i := range count {
		if slices.Contains(columns, i) {
			row.results[i] = tx.Layout.Columns[i].Result()
			s.expressions = append(s.expressions, row.results[i].Select)
			s.targets = append(s.targets, &row.Raw[i])
		}
	}
	return s
}

// scanned is called once after each scan into the targets.
func (s *selection) scanned() *Selected {
	for i, raw := range s.row.Raw {
		if tag := s.row.results[i].Tag; tag != "" && raw != nil {
			s.tagged[i] = append(append(s.tagged[i][:0], tag...), raw...)
			s.row.Raw[i] = s.tagged[i]
		}
	}
	return s.row
}

func (tx *Tx) selecting(expressions []string, rest string) string {
	return "SELECT " + strings.Join(expressions, ", ") + " FROM " + tx.Table.Quoted() + " " + rest
}

// each scans one row after another into the targets, for as long as visit returns true.
func (tx *Tx) each(ctx context.Context, query string, targets []any, visit func() bool) error {
	rows, err := tx.QueryContext(ctx, query)
	if err != nil {
		return WithoutValues(err)
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return WithoutValues(err)
		}
		if !visit() {
			return nil
		}
	}
	return WithoutValues(rows.Err())
}
