package cdc

import (
	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/cdc/internal/statement"
	"github.com/binlane/binlane/position"
)

// LayoutAt returns a table's layout at a checkpoint, or nil if that does not know it. former has the
// last few names that each column had before, the oldest first, by its name then.
func LayoutAt(checkpoint position.Checkpoint, table Table) (layout *column.Layout, former map[string][]string, err error) {
	if checkpoint.Layouts == nil {
		return nil, nil, nil
	}
	known, err := decodeLayouts(checkpoint.Layouts)
	if err != nil {
		return nil, nil, err
	}
	if found := known.Catalog.Table(statement.Name(table)); found != nil {
		return found.Layout, found.Former, nil
	}
	return nil, nil, nil
}
