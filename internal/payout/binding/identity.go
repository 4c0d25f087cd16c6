package binding

import (
	"cmp"
	"context"
	"slices"
)

// identify pins the id of a topic that was pinned without one.
func (t *Topic) identify(ctx context.Context, partitions int) error {
	if _, err := t.Ends(ctx, partitions); err != nil {
		return err
	}
	id, err := t.ID(ctx, 0)
	if id == "" {
		return err
	}
	return t.ledger.IdentifyTopic(ctx, id)
}

// SkipLost lets intake go on after all that Kafka has lost so far, so that no consumer finds
// that loss again. It is for a sweep to call while its gap is open, and before its scan.
//
// A topic that was made again is skipped to its end. The scan finds the rows of its
// records, and they would overtake those that were lost.
func (t *Topic) SkipLost(ctx context.Context) error {
	was, err := t.pinned(ctx)
	if err != nil {
		return err
	}
	// The id comes before the offsets, so that a topic which is replaced in between stays a gap.
	id, idErr := t.ID(ctx, 0)
	starts, err := t.Starts(ctx, len(was.Offsets))
	if err = cmp.Or(err, idErr); err != nil {
		return err
	}
	offsets, err := t.Ends(ctx, len(was.Offsets))
	if err != nil {
		return err
	}
	if id == "" || was.ID == "" || id == was.ID {
		id = was.ID
		for partition, end := range offsets {
			offsets[partition] = min(max(was.Offsets[partition], starts[partition]), end)
		}
	}
	if id == was.ID && slices.Equal(offsets, was.Offsets) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, ledgerTimeout)
	defer cancel()
	return t.ledger.SkipLost(ctx, was, id, offsets)
}
