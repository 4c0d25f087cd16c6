package consumer

import (
	"maps"
	"math"
	"time"

	"github.com/binlane/binlane/internal/payout/gate"
)

// slotPoll is how often an instance asks for a slot while others have them all.
const slotPoll = 50 * time.Millisecond

// room guesses how many claims the ledger would grant, so that no more rows are locked than that.
// A wrong guess costs a step or a short wait, since the ledger decides.
type room struct {
	limits gate.Limits
	// running counts by gate the calls that have not returned.
	running map[string]int
	heard   map[string]opening
	// notBefore is when the rate next allows a claim.
	notBefore time.Time
	reach     reach
	// late is about the most calls that have lately ended while a step waited for the ledger's lock.
	late int
}

// opening is what the ledger last said of a gate, and when.
type opening struct {
	gate.Opening
	at time.Time
	// askedAt is when a claim was last asked for there.
	askedAt time.Time
}

func newRoom(limits gate.Limits) *room {
	return &room{limits: limits, running: map[string]int{}, heard: map[string]opening{gate.Whole: {Opening: gate.Opening{Free: limits.MaxInFlight}}}}
}

func (r *room) hear(openings map[string]gate.Opening, now time.Time) {
	for name, o := range openings {
		r.heard[name] = opening{o, now, now}
	}
}

// refresh takes the whole pipeline's waits, and forgets the destinations that have not been asked for a while.
func (r *room) refresh(whole gate.Opening, now time.Time) {
	maps.DeleteFunc(r.heard, func(name string, o opening) bool { return name != gate.Whole && now.Sub(o.at) > 4*pageLife })
	o := r.heard[gate.Whole]
	whole.Free = o.Free
	r.heard[gate.Whole] = opening{whole, now, o.askedAt}
}

func (r *room) began(destination string) {
	for _, name := range gate.Of(destination) {
		r.running[name]++
	}
}

// ended counts on the call's slot, which its answer frees in the same commit unless it is in doubt.
func (r *room) ended(destination string) {
	for _, name := range gate.Of(destination) {
		r.running[name]--
		if r.running[name] == 0 {
			delete(r.running, name)
		}
		if o, known := r.heard[name]; known {
			o.Free++
			r.heard[name] = o
		}
	}
}

func (r *room) endedLate(calls int) { r.late = max(calls, r.late*3/4) }

// spare returns how many rows to check beyond the free slots. With several instances, steps queue for the
// ledger's lock. A call that ends meanwhile gets its successor in the same step only if that row is checked.
func (r *room) spare() int {
	if r.probing() || r.reach.lost() || r.limits.Rate > 0 {
		return 0
	}
	return min(2*r.late, r.running[gate.Whole], mostTurns/2)
}

func (r *room) probing() bool { return r.heard[gate.Whole].Probing }

// opens returns when a claim for the destination is next worth asking for. That is far off if a call has to end first.
func (r *room) opens(destination string, repeat bool) time.Time {
	if r.running[gate.Whole] >= r.limits.MaxInFlight || r.reach.probing {
		return time.Now().Add(gate.Forever)
	}
	at := later(r.notBefore, r.reach.nextProbe)
	for _, name := range gate.Of(destination) {
		o, known := r.heard[name]
		wait, poll := o.Wait(repeat), slotPoll
		if name != gate.Whole {
			wait, poll = min(wait, pageLife), pageLife // only asking shows that a destination was resumed
		}
		at = later(at, o.at.Add(wait))
		if known && o.Free <= 0 {
			at = later(at, o.askedAt.Add(poll))
		}
	}
	return at
}

func (r *room) free(destination string, repeat bool, now time.Time) int {
	if r.opens(destination, repeat).After(now) {
		return 0
	}
	free := min(r.limits.MaxInFlight-r.running[gate.Whole], mostTurns)
	for _, name := range gate.Of(destination) {
		if o, known := r.heard[name]; o.Probing || o.Wait(repeat) > 0 || r.reach.lost() {
			free = 1
		} else if known {
			free = min(free, max(o.Free, 1))
		}
	}
	if r.limits.Rate > 0 {
		free = min(free, 1+int(math.Ceil(r.limits.Rate*gate.RateHorizon.Seconds())))
	}
	return free
}

// left returns the slots that a destination's own gate has for this instance.
func (r *room) left(destination string) int {
	if o := r.heard[destination]; o.CallIn == 0 && !o.Probing {
		return max(o.Free, 0)
	}
	return 0
}

// reach lets one call at a time look for an executor that this instance cannot reach.
// A call that makes no connection is certainly not executed, so probing is safe.
type reach struct {
	pause     time.Duration
	nextProbe time.Time
	probing   bool // a call that began while the executor was lost has not returned
}

func (r *reach) lost() bool { return r.pause != 0 }

func (r *reach) fail(now time.Time) {
	if now.After(r.nextProbe) { // the calls that were in flight together count once
		r.pause = min(max(2*r.pause, 100*time.Millisecond), 2*time.Second)
		r.nextProbe = now.Add(r.pause)
	}
}
