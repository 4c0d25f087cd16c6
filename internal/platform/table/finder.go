package table

import (
	"fmt"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/cdc/column"
)

// Finder finds configured columns in a layout: the table's present one, or that of a transaction in the binlog.
// It keeps its first failure, so that a list of columns reads as one.
type Finder struct {
	Table  cdc.Table
	Layout *column.Layout
	// Logged is nil for the present layout. Otherwise a column is also found by a former or a later name, and a failure is a gap.
	Logged *cdc.Transaction
	Err    error
}

// Find returns a column's index, or -1 for no name or after a failure. key is where the configuration has the name.
func (f *Finder) Find(key, name string) int {
	if name == "" || f.Err != nil {
		return -1
	}
	i, found := f.Layout.Find(name)
	if !found && f.Logged != nil {
		i, found, f.Err = f.Logged.Find(f.Table, f.Layout, name)
	}
	if !found {
		f.Failf("%s has no column %s: correct %s", f.Table, name, key)
		return -1
	}
	return f.Readable(i)
}

// Readable returns i, and fails unless that column's values can be read.
func (f *Finder) Readable(i int) int {
	if err := f.Layout.Columns[i].Check(); err != nil {
		f.Failf("%s cannot be read: %v", f.Table, err)
	}
	return i
}

// Failf notes a failure, unless there is one.
func (f *Finder) Failf(format string, args ...any) {
	switch {
	case f.Err != nil:
	case f.Logged != nil:
		f.Err = &cdc.Gap{Cause: cdc.CauseLayout, Tables: []cdc.Table{f.Table}, At: f.Logged.Start, Detail: fmt.Sprintf(format, args...)}
	default:
		f.Err = fmt.Errorf(format, args...)
	}
}

// Need returns a gap unless a logged row has all the columns. An index of -1 is no column.
func Need(tx *cdc.Transaction, name cdc.Table, row *column.Row, columns ...int) error {
	for _, i := range columns {
		if i >= 0 && !row.Has(i) {
			return &cdc.Gap{Cause: cdc.CausePartialImage, Tables: []cdc.Table{name}, At: tx.Start, Detail: fmt.Sprintf(
				"a change to %s was logged without the value of %s; find the client that sets binlog_row_image or binlog_row_value_options",
				name, row.Layout().Columns[i].Name)}
		}
	}
	return nil
}
