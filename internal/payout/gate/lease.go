package gate

import (
	"cmp"
	"maps"
	"math/bits"
	"slices"
	"time"
)

// Holder names one instance, for as long as it keeps the partitions that it took under that name. It is never 0.
type Holder uint32

// HolderOf returns who made a claim.
func HolderOf(claim uint64) Holder { return Holder(claim >> 32) }

// ticksInRound is how many of the rate's ticks in a row are shared out. The next round goes to the same holders.
const ticksInRound = 64

// Lease is one holder's part of the limits. It ends when the holder has no partition, and so can claim nothing.
type Lease struct {
	Holder Holder `json:"holder"`
	// Limits are the holder's own.
	Limits Limits `json:"limits,omitzero"`
	// Slots has Whole, and the destinations at which the holder has or wants other than AnyDestination.
	Slots          map[string]Share `json:"slots,omitempty"`
	AnyDestination int              `json:"any_destination,omitzero"`
	// Ticks has a bit for each tick of a round that is the holder's.
	Ticks      uint64 `json:"ticks,omitzero"`
	WantsTicks bool   `json:"wants_ticks,omitzero"`
	// Rate is the one whose grid the ticks are on.
	Rate float64 `json:"rate,omitzero"`
}

// Share is a holder's slots at one gate. Wants is 0 while an equal part is enough for everyone, so that it seldom changes.
type Share struct {
	Has   int `json:"has,omitzero"`
	Wants int `json:"wants,omitzero"`
}

func (l Lease) share(name string) Share {
	if share, own := l.Slots[name]; own || name == Whole {
		return share
	}
	return Share{Has: l.AnyDestination}
}

// table is all leases, as one of their holders sees them.
type table struct {
	leases []Lease
	mine   int
	limits Limits
	now    time.Time
}

// newTable puts a lease in its place among the others.
func newTable(leases []Lease, mine Lease, now time.Time) table {
	leases = slices.DeleteFunc(slices.Clone(leases), func(l Lease) bool { return l.Holder == mine.Holder })
	at, _ := slices.BinarySearchFunc(leases, mine.Holder, func(l Lease, h Holder) int { return cmp.Compare(l.Holder, h) })
	mine.Slots = maps.Clone(mine.Slots)
	if mine.Slots == nil {
		mine.Slots = map[string]Share{}
	}
	leases = slices.Insert(leases, at, mine)
	return table{leases, at, Strictest(leases), now}
}

func (t table) own() *Lease { return &t.leases[t.mine] }

// names returns Whole, and each destination that some lease names.
func (t table) names() map[string]bool {
	names := map[string]bool{Whole: true}
	for _, l := range t.leases {
		for name := range l.Slots {
			names[name] = true
		}
	}
	return names
}

// equalPart returns a lease's part of a limit while nobody wants more than that.
func (t table) equalPart(limit, lease int) int {
	return (limit + len(t.leases) - 1 - lease) / len(t.leases)
}

// fairPart returns the holder's part of a limit, and whether anyone wants more than an equal part.
func (t table) fairPart(limit int, wants func(Lease) int) (part int, contested bool) {
	var wanting []int
	for i, l := range t.leases {
		contested = contested || wants(l) > t.equalPart(limit, i)
		if wants(l) > 0 {
			wanting = append(wanting, i)
		}
	}
	if !contested {
		return t.equalPart(limit, t.mine), false
	}
	if len(wanting) > limit { // too few for all, so they take turns
		// The order is shifted every 16 seconds, or a holder might get the slot only ever at another's tick.
		second := uint64(t.now.Unix())
		first := (second + (second/16*0x9E3779B97F4A7C15)>>32) % uint64(len(wanting))
		wanting = slices.Concat(wanting[first:], wanting[:first])
	}
	// Who wants least is served first, and leaves the rest to the others. The last gets what is over.
	if len(wanting) <= limit {
		slices.SortStableFunc(wanting, func(a, b int) int { return cmp.Compare(wants(t.leases[a]), wants(t.leases[b])) })
	}
	for served, i := range wanting {
		left := len(wanting) - served
		part = (limit + left - 1) / left
		if left > 1 {
			part = min(part, wants(t.leases[i]))
		}
		if i == t.mine {
			return part, true
		}
		limit -= part
	}
	return 0, true
}

func (t table) fairSlots(name string) (part int, contested bool) {
	return t.fairPart(t.limits.of(name), func(l Lease) int { return l.share(name).Wants })
}

func (t table) fairAnyDestination() int { return t.equalPart(t.limits.ofDestination(), t.mine) }

func (t table) fairTicks() (part int, contested bool) {
	if t.limits.Rate == 0 {
		return 0, false
	}
	return t.fairPart(ticksInRound, func(l Lease) int {
		if l.WantsTicks {
			return ticksInRound
		}
		return 0
	})
}

// lowest returns the count lowest of the bits that are set, or all.
func lowest(set uint64, count int) uint64 {
	for bits.OnesCount64(set) > max(count, 0) {
		set &^= 1 << (bits.Len64(set) - 1)
	}
	return set
}
