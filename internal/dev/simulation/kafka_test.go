package simulation

import (
	"maps"
	"slices"
	"time"
)

const sessionTimeout = 2 * time.Second

// counts are what has been witnessed, by partition.
type counts map[int]uint64

func (c counts) raise(to counts) {
	for partition, count := range to {
		c[partition] = max(c[partition], count)
	}
}

// kafka is the consumer group, with its committed offsets. The topic is the relay's.
type kafka struct {
	w          *world
	generation int
	committed  counts
	// highest is the highest count that anyone has tried to commit.
	highest   uint64
	downUntil time.Duration
}

func (k *kafka) down() bool { return k.downUntil > k.w.clock }

func (k *kafka) breakDown() {
	w := k.w
	k.downUntil = max(k.downUntil, w.clock+w.upTo(8*time.Second))
	w.after(k.downUntil-w.clock, w.stir)
}

// commit refuses a member of a former generation.
func (k *kafka) commit(generation int, c counts) bool {
	k.highest = max(k.highest, slices.Max(slices.Collect(maps.Values(c))))
	if k.down() || generation != k.generation {
		return false
	}
	maps.Copy(k.committed, c)
	return true
}

// deleteOffsets spares a restore, which has it in restartAll.
func (k *kafka) deleteOffsets() {
	if !k.w.operator.restoring {
		clear(k.committed)
	}
}

// rebalance deals the partitions out. A member that is frozen or cut off goes on with those that it had.
func (k *kafka) rebalance(cutOff *instance) {
	w := k.w
	if k.down() {
		k.rebalanceAfter(k.downUntil - w.clock)
		return
	}
	k.generation++
	members := slices.DeleteFunc(slices.Clone(w.instances), func(in *instance) bool { return in.dead || in == cutOff || in.frozenUntil > w.clock })
	first := w.random.IntN(partitions)
	for i, in := range members {
		a := assignment{generation: k.generation}
		for p := range partitions {
			if (first+p)%len(members) == i {
				a.partitions = append(a.partitions, p)
			}
		}
		in.assigned = &a
		in.after(w.upTo(20*time.Millisecond), in.wake)
	}
	if cutOff != nil {
		k.rebalanceAfter(w.upTo(2 * sessionTimeout))
	}
}

func (k *kafka) rebalanceAfter(wait time.Duration) { k.w.after(wait, func() { k.rebalance(nil) }) }

type assignment struct {
	generation int
	partitions []int
}
