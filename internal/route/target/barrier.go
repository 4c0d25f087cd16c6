package target

import (
	"context"
	"sync/atomic"
)

// barrier keeps a key's order across a repartition: no fetcher passes it until all have handed over what comes before it.
type barrier struct {
	// offsets has one for each partition.
	offsets []int64
	arrived atomic.Int64
	open    chan struct{}
}

// newBarriers takes the route's rehashes, and the partitions' present ends, which a loss may have set back.
func newBarriers(rehashes [][]int64, ends []int64) (barriers []*barrier) {
	for _, rehash := range rehashes {
		b := &barrier{offsets: make([]int64, len(ends)), open: make(chan struct{})}
		for partition := range min(len(rehash), len(ends)) {
			b.offsets[partition] = min(rehash[partition], ends[partition])
		}
		barriers = append(barriers, b)
	}
	return barriers
}

// await is called once for each partition.
func (b *barrier) await(ctx context.Context) error {
	if b.arrived.Add(1) == int64(len(b.offsets)) {
		close(b.open)
	}
	select {
	case <-b.open:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
