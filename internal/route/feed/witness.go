package feed

import (
	"context"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/binlane/binlane/internal/platform/topic"
	"github.com/binlane/binlane/position"
)

// A partition may end in tombstones and in others' records. The search for the feed's own reaches back ever further, up to a limit.
const (
	firstLookBack = 2
	lookBackRatio = 16
	mostLookBack  = 8192
)

// witness is what a topic's last records say. It is zero if the feed has none there.
type witness struct {
	turn int64
	// The others are of the record with the greatest version.
	version string
	epoch   int64
	op      Op
	// at has no server, and only the record's own GTID.
	at position.Position
}

func (f *feed) readWitness(ctx context.Context, t *topic.Topic) (w witness, err error) {
	starts, ends, err := extent(ctx, t)
	for partition := 0; partition < len(ends) && err == nil; partition++ {
		found, to := false, ends[partition]
		for back := int64(firstLookBack); back <= mostLookBack && to > starts[partition] && !found && err == nil; back *= lookBackRatio {
			from := max(starts[partition], ends[partition]-back)
			err = f.readOwn(ctx, t, topic.Fetch{Partition: partition, From: from}, to, func(head Head, record topic.Record) error {
				found = true
				w.add(head, record.Value)
				return nil
			})
			to = from
		}
	}
	return w, err
}

func (w *witness) add(head Head, value []byte) {
	w.turn = max(w.turn, head.Turn)
	if head.Version <= w.version {
		return
	}
	epoch, _, _ := strings.Cut(head.Version, ".")
	w.version, w.op = head.Version, head.Op
	w.epoch, _ = strconv.ParseInt(epoch, 10, 64) // ReadHead has seen its digits
	source := gjson.GetBytes(value, "source")
	w.at = position.Position{File: source.Get("file").Str, Offset: source.Get("pos").Uint(), GTIDs: source.Get("gtid").Str}
}
