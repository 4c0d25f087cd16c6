package gate

import (
	"math"
	"math/bits"
	"time"
)

// RateHorizon is how far ahead a rate's calls are claimed, so that many share a commit.
const RateHorizon = 50 * time.Millisecond

// ticker hands out a holder's ticks. Tick number n is at n spacings after the origin.
type ticker struct {
	spacing time.Duration
	origin  time.Time
	// next is the first tick that may be used. Idle time is not saved up for a burst.
	next int64
	// A tick that has changed hands is used only from freshAt on, since its former holder may have claimed ahead.
	held, fresh uint64
	freshAt     time.Time
}

// pace sets the rate. The first tick at a new one is at least a spacing after the last that was used.
func (t *ticker) pace(rate float64) {
	var spacing time.Duration
	if rate != 0 {
		spacing = time.Duration(math.Ceil(1e9 / rate))
	}
	if spacing == t.spacing {
		return
	}
	used, last := t.next != 0, t.at(t.next-1)
	t.spacing, t.next = spacing, 0
	if used {
		t.use(last)
	}
}

func (t *ticker) hold(ticks uint64, now time.Time) {
	if !now.Before(t.freshAt) {
		t.fresh = 0
	}
	if gained := ticks &^ t.held; gained != 0 {
		t.fresh |= gained
		t.freshAt = now.Add(2 * RateHorizon)
	}
	t.held = ticks
}

func (t *ticker) at(tick int64) time.Time { return t.origin.Add(time.Duration(tick) * t.spacing) }

func (t *ticker) firstFrom(at time.Time) int64 {
	return int64((at.Sub(t.origin) + t.spacing - 1) / t.spacing)
}

// bitOf reverses a tick's place in its round, so that the ticks of neighbouring bits lie far apart.
func bitOf(tick int64) uint64 { return 1 << (bits.Reverse8(uint8(tick%ticksInRound)) >> 2) }

// upcoming returns the time of the holder's first tick from now on.
func (t *ticker) upcoming(now time.Time) time.Time {
	if t.spacing == 0 {
		return now
	}
	if t.held == 0 {
		return now.Add(Forever)
	}
	tick, settled := max(t.next, t.firstFrom(now)), t.firstFrom(t.freshAt)
	if t.held&^t.fresh == 0 {
		tick = max(tick, settled)
	}
	for ; ; tick++ {
		if t.held&bitOf(tick) != 0 && (t.fresh&bitOf(tick) == 0 || tick >= settled) {
			return t.at(tick)
		}
	}
}

func (t *ticker) use(at time.Time) {
	if t.spacing != 0 {
		t.next = max(t.next, t.firstFrom(at)+1)
	}
}

// most returns how many ticks may lie within the horizon.
func (t *ticker) most() int {
	if t.spacing == 0 {
		return math.MaxInt
	}
	return 1 + int(RateHorizon/t.spacing)
}
