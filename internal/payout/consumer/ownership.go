package consumer

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/binlane/binlane/internal/payout/ledger"
)

// ownership is the set of partitions whose fences this instance believes it holds.
type ownership struct {
	// changed tells the engine that there may be lanes which its page lacks.
	changed signal

	mu         sync.Mutex
	partitions map[int]grant
}

type grant struct {
	ledger.Ownership
	// rejoin ends the generation that the partition came with.
	rejoin context.CancelFunc
}

func (o *ownership) list() []int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Sorted(maps.Keys(o.partitions))
}

func (o *ownership) of(partition int) (ledger.Ownership, bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	g, ok := o.partitions[partition]
	return g.Ownership, ok
}

// release gives everything up. It comes before taking the fences anew, so that
// the engine's meeting an old one is not mistaken for a loss.
func (o *ownership) release() {
	o.mu.Lock()
	defer o.mu.Unlock()
	clear(o.partitions)
}

func (o *ownership) add(g grant) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.partitions[g.Partition] = g
	o.changed.send()
}

// lose drops a partition whose fence another instance took. That one may be a
// former member which woke up late, so the group has to decide again.
func (o *ownership) lose(lost ledger.Ownership) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if g, ok := o.partitions[lost.Partition]; ok && g.Ownership == lost {
		delete(o.partitions, lost.Partition)
		g.rejoin()
	}
}
