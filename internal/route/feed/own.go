package feed

import (
	"context"

	"github.com/binlane/binlane/internal/platform/topic"
	"github.com/binlane/binlane/internal/route"
)

// extent returns the offsets between which each partition has its records.
func extent(ctx context.Context, t *topic.Topic) (starts, ends []int64, err error) {
	err = route.Briefly(ctx, func(ctx context.Context) error {
		description, err := t.Describe(ctx)
		if err == nil {
			starts, err = t.Starts(ctx, description.Partitions)
		}
		if err == nil {
			ends, err = t.Ends(ctx, description.Partitions)
		}
		return err
	})
	return starts, ends, err
}

// eachOwn visits all of the feed's records on its topic. It asks for each partition's start anew, since retention moves that.
func (f *feed) eachOwn(ctx context.Context, t *topic.Topic, visit func(Head, topic.Record) error) error {
	for partition := 0; ; partition++ {
		starts, ends, err := extent(ctx, t)
		if err != nil || partition >= len(ends) {
			return err
		}
		if err := f.readOwn(ctx, t, topic.Fetch{Partition: partition, From: starts[partition]}, ends[partition], visit); err != nil {
			return err
		}
	}
}

// readOwn visits the records that the feed has published in a partition, up to an offset.
func (f *feed) readOwn(ctx context.Context, t *topic.Topic, fetch topic.Fetch, to int64, visit func(Head, topic.Record) error) error {
	for fetch.From < to {
		fetched, err := t.Fetch(ctx, fetch, func(record topic.Record) error {
			if head, ours := ReadHead(record, f.origin.Pipeline, f.Table); ours && !head.Replayed {
				return visit(head, record)
			}
			return nil
		})
		if err != nil || fetched.Next == fetch.From { // compaction has left nothing
			return err
		}
		fetch.From = fetched.Next
	}
	return nil
}
