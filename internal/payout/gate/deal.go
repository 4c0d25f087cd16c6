package gate

import (
	"math/bits"
	"slices"
	"time"
)

// Request is what a room tells the board.
type Request struct {
	// Lease is what the room keeps, and what it wants.
	Lease  Lease
	Events []Event
	// Probes are the gates at which it would send probes.
	Probes []string
}

// Running counts by holder and gate the calls that the ledger has as running.
type Running map[Holder]map[string]int

// Add counts calls to a destination.
func (r Running) Add(holder Holder, destination string, calls int) {
	if r[holder] == nil {
		r[holder] = map[string]int{}
	}
	for _, name := range Of(destination) {
		r[holder][name] += calls
	}
}

// Deal applies a request, and gives its holder as much of its fair part as is free. owners are
// the holders that have partitions, and running must have been read after them.
func (b *Board) Deal(r Request, owners []Holder, running Running, now time.Time) {
	for _, e := range r.Events {
		b.Gates.Apply(e)
	}
	b.Gates.Expire(now) // or a step back of the clock would pause them again
	b.Leases = slices.DeleteFunc(b.Leases, func(l Lease) bool { return !slices.Contains(owners, l.Holder) })
	if !slices.Contains(owners, r.Lease.Holder) {
		return
	}
	b.chooseProbers(r, owners)
	t := newTable(b.Leases, r.Lease, now)
	t.growSlots(running)
	t.growTicks()
	b.Leases = t.leases
}

func (b *Board) chooseProbers(r Request, owners []Holder) {
	for name, g := range b.Gates {
		if g.Prober != r.Lease.Holder && slices.Contains(owners, g.Prober) {
			continue
		}
		g.Prober = 0
		if slices.Contains(r.Probes, name) {
			g.Prober = r.Lease.Holder
		}
		b.Gates.Set(name, g)
	}
}

func (t table) growSlots(running Running) {
	own, names := t.own(), t.names()
	for _, calls := range running {
		for name := range calls {
			names[name] = true
		}
	}
	for name := range names {
		share := own.share(name)
		fair, contested := t.fairSlots(name)
		share.Has = max(share.Has, min(fair, t.limits.of(name)-t.othersUse(name, running)))
		if !contested {
			share.Wants = 0
		}
		own.Slots[name] = share
	}
	free := t.limits.ofDestination()
	for i, l := range t.leases {
		if i != t.mine {
			free -= l.AnyDestination
		}
	}
	own.AnyDestination = max(own.AnyDestination, min(t.fairAnyDestination(), free))
	for name, share := range own.Slots {
		if name != Whole && share.Has == own.AnyDestination && share.Wants == 0 {
			delete(own.Slots, name)
		}
	}
}

// othersUse also counts the calls of a holder that has lost its lease, since they may still be running.
func (t table) othersUse(name string, running Running) (slots int) {
	for holder, calls := range running {
		if holder != t.own().Holder {
			slots += calls[name]
		}
	}
	for i, l := range t.leases {
		if i != t.mine {
			slots += max(0, l.share(name).Has-running[l.Holder][name])
		}
	}
	return slots
}

// growTicks gives none while a holder has yet to leave the grid of another rate.
func (t table) growTicks() {
	free, own := ^uint64(0), t.own()
	for i, l := range t.leases {
		if i != t.mine {
			own.Ticks &^= l.Ticks // a restored board may have given them out twice
		}
		free &^= l.Ticks
		if l.Rate != t.limits.Rate && (l.Ticks != 0 || l.Holder == own.Holder) {
			free = 0
		}
	}
	fair, contested := t.fairTicks()
	own.Ticks |= lowest(free, fair-bits.OnesCount64(own.Ticks))
	own.WantsTicks = own.WantsTicks && contested
}

// At counts the calls of all holders at a gate.
func (r Running) At(name string) (calls int) {
	for _, counts := range r {
		calls += counts[name]
	}
	return calls
}
