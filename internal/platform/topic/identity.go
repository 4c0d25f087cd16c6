package topic

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
)

// ErrReplaced means that the topic has the pinned name, but not the pinned id.
var ErrReplaced = errors.New("was deleted and made again")

// Verify returns ErrReplaced unless what a partition's leader answered before was about the
// topic with the id. It cannot tell if the ledger or the broker has no id.
func (t *Topic) Verify(ctx context.Context, id string, partition int) error {
	if id == "" {
		return nil
	}
	found, err := t.id(ctx, partition)
	if found != "" && found != id {
		return fmt.Errorf("topic %s %w, which leaves a gap: run binlane sweep", t.Name, ErrReplaced)
	}
	return err
}

func (t *Topic) id(ctx context.Context, partition int) (string, error) {
	id, err := t.Kafka.TopicID(ctx, t.Name, partition)
	if err != nil {
		return "", t.Kafka.Explain(ctx, fmt.Errorf("topic %s is not available: look at its brokers (%w)", t.Name, err))
	}
	return id, nil
}

// identify pins the id of a topic that was pinned without one.
func (t *Topic) identify(ctx context.Context, partitions int) error {
	if _, err := t.Ends(ctx, partitions); err != nil {
		return err
	}
	id, err := t.id(ctx, 0)
	if id == "" {
		return err
	}
	return t.book.IdentifyTopic(ctx, id)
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
	id, idErr := t.id(ctx, 0)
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
	ctx, cancel := context.WithTimeout(ctx, 3*requestTimeout)
	defer cancel()
	return t.book.SkipLost(ctx, was, id, offsets)
}
