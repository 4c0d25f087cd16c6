package machine

import (
	"maps"
	"slices"

	"github.com/binlane/binlane/internal/payout/gate"
)

// mostWaiting is how many records the inbox takes before it is full.
const mostWaiting = 2048

// Delivery is a run of a partition's records, after which its offset is Next.
type Delivery struct {
	Holder    gate.Holder
	Partition int
	Arrivals  []Arrival
	Next      int64
}

// inbox has the records that were fetched and are not in the ledger.
type inbox struct {
	deliveries []Delivery
	strays     []Arrival
	// offsets are the ledger's.
	offsets map[int]int64
	// waiting counts the deliveries' arrivals, and taken the first of them, which the open step has.
	waiting, taken int
}

func newInbox(offsets map[int]int64) inbox { return inbox{offsets: maps.Clone(offsets)} }

func (in *inbox) partitions() []int { return slices.Sorted(maps.Keys(in.offsets)) }

// Hungry reports whether the machine has room for a delivery.
func (m *Machine) Hungry() bool { return m.inbox.waiting+len(m.inbox.strays) < mostWaiting }

// Deliver takes a partition's next records. They are dropped unless they were fetched for the present holder.
func (m *Machine) Deliver(d Delivery) {
	if d.Holder != m.Holder() {
		return
	}
	d.Arrivals = slices.DeleteFunc(d.Arrivals, func(a Arrival) bool {
		stray := !m.owns(a.lane())
		if stray {
			m.inbox.strays = append(m.inbox.strays, a)
		}
		return stray
	})
	m.inbox.deliveries = append(m.inbox.deliveries, d)
	m.inbox.waiting += len(d.Arrivals)
}

// resume takes the ledger's offsets. It fails if one has gone back, since moving that on would skip what the ledger has lost.
// One that is ahead only means that some records will be found entered already.
func (in *inbox) resume(offsets map[int]int64) bool {
	for partition, offset := range in.offsets {
		if offsets[partition] < offset {
			return false
		}
	}
	return true
}

// first returns up to count of the arrivals that no step has.
func (in *inbox) first(count int) (arrivals []Arrival) {
	skip := in.taken
	for _, d := range in.deliveries {
		from := min(skip, len(d.Arrivals))
		skip -= from
		arrivals = append(arrivals, d.Arrivals[from:min(len(d.Arrivals), from+count-len(arrivals))]...)
	}
	return arrivals
}

func (in *inbox) rewind() { in.taken = 0 }

// reached returns the offsets that the open step moves.
func (in *inbox) reached() map[int]int64 {
	offsets, left := map[int]int64{}, in.taken
	for _, d := range in.deliveries {
		if left < len(d.Arrivals) {
			if left > 0 {
				offsets[d.Partition] = d.Arrivals[left].Offset
			}
			break
		}
		left -= len(d.Arrivals)
		offsets[d.Partition] = d.Next
	}
	return offsets
}

// stored drops what the open step has put in the ledger.
func (in *inbox) stored() {
	maps.Copy(in.offsets, in.reached())
	in.waiting -= in.taken
	for len(in.deliveries) > 0 && in.taken >= len(in.deliveries[0].Arrivals) {
		in.taken -= len(in.deliveries[0].Arrivals)
		in.deliveries = slices.Delete(in.deliveries, 0, 1)
	}
	if in.taken > 0 {
		in.deliveries[0].Arrivals = in.deliveries[0].Arrivals[in.taken:]
	}
	in.taken = 0
}
