package gate

import (
	"maps"
	"math/bits"
	"slices"
	"time"
)

// Room is one holder's use of its lease. It offers nothing before its first deal.
type Room struct {
	halts
	// limits are the strictest of all holders'.
	limits Limits
	lease  Lease
	// fair is less than the lease at a gate where other holders wait for slots.
	fair map[string]int
	// leases and gates are the board's at the latest deal. gates also has the events since, which the board has yet to be told.
	leases []Lease
	gates  Gates
	events []Event
	probes []string
	taken  map[string]int
	// marked counts by gate the slots that are kept for rows which are being marked.
	marked map[string]int
	doubts []doubt
	ticker ticker
	// probed means that a probe has ended, so that it is another holder's turn.
	probed bool
}

// doubt is a call that has returned, but may be running until its deadline.
type doubt struct {
	destination string
	deadline    time.Time
}

// NewRoom takes the origin of the rate's ticks, which must be the same for all holders.
func NewRoom(holder Holder, limits Limits, origin time.Time) *Room {
	r := &Room{
		limits: limits, lease: Lease{Holder: holder, Limits: limits, Rate: limits.Rate}, ticker: ticker{origin: origin},
		taken: map[string]int{}, marked: map[string]int{},
	}
	r.follow(limits.Closed)
	r.ticker.pace(limits.Rate)
	return r
}

// Reload replaces the holder's limits. Lower ones hold at once, and higher ones once every holder has them.
func (r *Room) Reload(limits Limits, now time.Time) {
	r.lease.Limits = limits
	r.follow(limits.Closed)
	if r.leases != nil {
		r.hold(newTable(r.leases, r.lease, now))
	}
}

// Probing reports whether a breaker lets only single calls to a destination through.
func (r *Room) Probing(destination string) bool {
	return r.gates[destination].Breaker.Tripped() || r.gates[Whole].Breaker.Tripped()
}

// Barred reports whether a pause, a window or a breaker keeps such a call back for some time, whichever holder has it.
func (r *Room) Barred(destination string, repeat bool, now time.Time) bool {
	return r.Halted(destination, now) || slices.ContainsFunc(Of(destination), func(name string) bool {
		b := r.gates[name].Breaker
		return b.Tripped() && b.opens(repeat, now).Sub(now) > probeEvery
	})
}

// Passing returns how many of a destination's due calls its own gate would let through at once.
func (r *Room) Passing(destination string, due int) int {
	switch g := r.gates[destination]; {
	case destination == Whole:
		return due
	case !g.Breaker.Tripped():
		return min(due, max(0, r.slots(destination))) // slots asked for beyond those would be kept from others, and never used
	case g.Prober == 0 || g.Prober == r.lease.Holder:
		return min(due, 1)
	}
	return 0
}

func (r *Room) slots(name string) int {
	slots := min(r.lease.share(name).Has, r.limits.of(name))
	if fair, known := r.fair[name]; known {
		slots = min(slots, fair)
	}
	return slots - r.taken[name] - r.marked[name]
}

// opens returns when one gate next lets a call through.
func (r *Room) opens(name string, repeat bool, now time.Time) time.Time {
	if resumes := r.resumes(name, now); resumes.After(now) {
		return resumes
	}
	switch g := r.gates[name]; {
	case r.slots(name) <= 0:
		return now.Add(Forever)
	case !g.Breaker.Tripped():
		return now
	case g.Prober != r.lease.Holder || !slices.Contains(r.probes, name) || r.marked[name] > 0:
		return now.Add(Forever)
	default:
		return g.Breaker.opens(repeat, now)
	}
}

// Opens returns when a call to a destination next has room, unless another call ends or a deal comes before.
func (r *Room) Opens(destination string, repeat bool, now time.Time) time.Time {
	if r.Halted(destination, now) {
		return r.Reopens(destination, now)
	}
	at := r.ticker.upcoming(now).Add(-RateHorizon)
	if passes := r.Passes(destination, repeat, now); passes.After(at) {
		return passes
	}
	return at
}

// Passes is Opens for a call that has its tick, and that no window keeps back.
func (r *Room) Passes(destination string, repeat bool, now time.Time) (at time.Time) {
	for _, name := range Of(destination) {
		if opens := r.opens(name, repeat, now); opens.After(at) {
			at = opens
		}
	}
	return at
}

// Free returns at most how many calls to a destination have room now.
func (r *Room) Free(destination string, repeat bool, now time.Time) int {
	switch {
	case r.Opens(destination, repeat, now).After(now):
		return 0
	case r.Probing(destination):
		return 1
	}
	return min(r.slots(destination), r.slots(Whole), r.ticker.most())
}

// Full reports whether a destination's own gate keeps a call back.
func (r *Room) Full(destination string, repeat bool, now time.Time) bool {
	return destination != Whole && r.opens(destination, repeat, now).After(now)
}

// SendAt returns the time of the next call that has room.
func (r *Room) SendAt(now time.Time) time.Time { return r.ticker.upcoming(now) }

// UseTick takes the tick at a time that SendAt gave.
func (r *Room) UseTick(at time.Time) { r.ticker.use(at) }

// Mark keeps a slot for a row that is being marked, until Unmark. So no more rows are marked than can be sent.
func (r *Room) Mark(destination string) { count(r.marked, destination, 1) }

// Unmark frees the slots that Mark has kept.
func (r *Room) Unmark() { clear(r.marked) }

// Begin takes a slot for a call that has room, and its tick.
func (r *Room) Begin(e Event, sendAt time.Time) {
	count(r.taken, e.Destination, 1)
	r.ticker.use(sendAt)
	r.Tell(e)
}

// End frees a call's slot. One in doubt keeps it until its deadline.
func (r *Room) End(destination string, inDoubt bool, deadline time.Time) {
	if inDoubt {
		r.doubts = append(r.doubts, doubt{destination, deadline})
	} else {
		count(r.taken, destination, -1)
	}
}

// Expire frees the slots of the doubts that are past their deadline.
func (r *Room) Expire(now time.Time) {
	r.doubts = slices.DeleteFunc(r.doubts, func(d doubt) bool {
		if d.deadline.After(now) {
			return false
		}
		count(r.taken, d.destination, -1)
		return true
	})
}

func count(slots map[string]int, destination string, change int) {
	for _, name := range Of(destination) {
		slots[name] += change
		if slots[name] == 0 {
			delete(slots, name)
		}
	}
}

// Tell applies an event to the breakers at once, and keeps it for the board.
func (r *Room) Tell(e Event) {
	r.probed = r.probed || e.Kind == Failed && r.Probing(e.Destination)
	if r.gates.Apply(e) {
		r.events = append(r.events, e)
	}
}

// Request gives up what others are waiting for, and asks for what the due calls need, which are counted by gate.
// One request may be out at a time, and Dealt must hear of its result unless that is an error.
func (r *Room) Request(due map[string]int, now time.Time) Request {
	r.Expire(now)
	t := newTable(r.leases, r.lease, now)
	own, names := t.own(), t.names()
	for _, counts := range []map[string]int{due, r.taken, r.marked} {
		for name := range counts {
			names[name] = true
		}
	}
	for name := range names {
		used := r.taken[name] + r.marked[name]
		share := Share{Has: own.share(name).Has, Wants: min(used+due[name], r.limits.of(name))}
		own.Slots[name] = share
		fair, _ := t.fairSlots(name)
		share.Has = min(share.Has, max(fair, used))
		own.Slots[name] = share
	}
	own.AnyDestination = min(own.AnyDestination, t.fairAnyDestination())
	own.WantsTicks = due[Whole]+r.marked[Whole] > 0
	fairTicks, _ := t.fairTicks()
	own.Ticks = lowest(own.Ticks, fairTicks)
	r.hold(t)
	r.chooseProbes(due)
	return Request{Lease: r.lease, Events: slices.Clone(r.events), Probes: r.probes}
}

// chooseProbes lets go after each probe, since the users who always fail may all be this holder's.
func (r *Room) chooseProbes(due map[string]int) {
	r.probes = nil
	for name, g := range r.gates {
		wanted := due[name]+r.marked[name] > 0 && (!r.probed || !r.Shared())
		if g.Breaker.Tripped() && wanted {
			r.probes = append(r.probes, name)
		}
	}
	r.probed = false
}

// Dealt takes the board as a request left it.
func (r *Room) Dealt(request Request, b Board, now time.Time) {
	r.events = r.events[len(request.Events):]
	r.gates = maps.Clone(b.Gates)
	for _, e := range r.events {
		r.gates.Apply(e)
	}
	lease := Lease{Holder: r.lease.Holder}
	if i := slices.IndexFunc(b.Leases, func(l Lease) bool { return l.Holder == lease.Holder }); i >= 0 {
		lease = b.Leases[i]
	}
	lease.Limits = r.lease.Limits // a reload may have come since the request
	r.hold(newTable(b.Leases, lease, now))
}

func (r *Room) hold(t table) {
	if own := t.own(); own.Rate != t.limits.Rate {
		own.Ticks, own.Rate = 0, t.limits.Rate
	}
	r.leases, r.lease, r.limits = t.leases, *t.own(), t.limits
	r.ticker.pace(r.limits.Rate)
	r.ticker.hold(r.lease.Ticks, t.now)
	r.fair = map[string]int{}
	for name := range t.names() {
		r.fair[name], _ = t.fairSlots(name)
	}
}

// Shared reports whether other holders have leases.
func (r *Room) Shared() bool { return len(r.leases) > 1 }

// Spacing returns the longest that the holder waits for a tick if all holders want them. Its ticks may lie unevenly, by up to twice.
func (r *Room) Spacing() time.Duration {
	return time.Duration(2*max(len(r.leases), 1)-1) * r.ticker.spacing
}

// Unsettled reports whether a deal is wanted soon: the board has events to hear of, or slots or ticks are changing hands.
func (r *Room) Unsettled(now time.Time) bool {
	for name, fair := range r.fair {
		if r.lease.share(name).Has != fair {
			return true
		}
	}
	fairTicks, _ := newTable(r.leases, r.lease, now).fairTicks()
	return len(r.events) > 0 || r.leases == nil || bits.OnesCount64(r.lease.Ticks) != fairTicks
}
