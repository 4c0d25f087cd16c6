package outbox

import "github.com/binlane/binlane/cdc/column"

// Fit fails unless a table with this layout has the outbox's columns. It asks no server anything.
func (c Config) Fit(layout *column.Layout) error {
	_, err := (&outbox{Config: c}).bind(layout, nil)
	return err
}
