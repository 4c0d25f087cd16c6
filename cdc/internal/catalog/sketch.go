package catalog

import (
	"cmp"
	"slices"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/cdc/internal/statement"
)

// Sketch returns an unknown table whose columns' names and places are certain, or nil. A column whose
// definition is not has no Type. A decoder steps over that by the table map, and can read all the others.
func (c *Catalog) Sketch(name statement.Name) *Table {
	if f := c.find(name); f != nil {
		return f.Sketch
	}
	return nil
}

// IsSketch reports whether some column lacks its definition.
func (t *Table) IsSketch() bool { return slices.ContainsFunc(t.Layout.Columns, vague) }

func vague(c column.Column) bool { return c.Type == "" }

// takeUpSketch lets a statement work on the sketch as on the table, until setSketchAside.
func (f *followed) takeUpSketch() { f.Table, f.Sketch = cmp.Or(f.Table, f.Sketch), nil }

func (f *followed) setSketchAside() {
	if f.Table != nil && f.Table.IsSketch() {
		f.Table, f.Sketch = nil, f.Table
	}
}
