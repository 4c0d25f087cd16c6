package cdc

import "github.com/binlane/binlane/position"

// Join returns a checkpoint that also follows the tables of a later one, as it must to follow a table through a rename.
// The rename is a Doubt.
func Join(checkpoint, later position.Checkpoint) (position.Checkpoint, error) {
	known, err := decodeLayouts(checkpoint.Layouts)
	if err != nil {
		return checkpoint, err
	}
	added, err := pastOf(later)
	if err != nil {
		return checkpoint, err
	}
	known.Catalog.Follow(added.Catalog.Followed()...)
	known.History, known.encoded = append(known.History, added.History...), nil
	checkpoint.Layouts = known.encode()
	return checkpoint, nil
}
