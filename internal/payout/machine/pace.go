package machine

import (
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
)

const (
	// mostTurns bounds a step's turns, and bulk the records that it enters without a turn.
	mostTurns, bulk = 512, 256
	// stepBytes bounds the fields that one step reads, and carriedBytes the bodies and fields of all calls in flight.
	stepBytes, carriedBytes = 1 << 20, 16 << 20
	longestWindow           = time.Minute
	// calm is how long nothing must have expired before the window is halved.
	calm = time.Minute
	// slowStep is when a step that succeeds is too large all the same.
	slowStep          = 5 * time.Second
	pauseAfterFailure = 500 * time.Millisecond

	// briskStep is how many slots a step must fill to show that binlane, and not the executor, is the limit. That holds for briskLife.
	briskStep, briskLife = 64, 250 * time.Millisecond
	// mostUnfed keeps a ledger that is full of retries from holding new records out for longer.
	mostUnfed = time.Second
)

// pace fits the steps to the servers and the rows, so that no failure can repeat for ever.
type pace struct {
	// size bounds a step's turns, its records and half of its facts.
	size int
	// spare is how many rows to check beyond the free slots, since so many have lately needed none.
	spare int
	// window is for claims and marks. It grows when one expires.
	window   time.Duration
	windowAt time.Time

	// No step comes before stepAt, no row check before checkAt, and no comparison with Kafka before witnessAt.
	stepAt, checkAt, witnessAt time.Time
	// briskAt is the time of the last brisk step, and fedAt of the last that let records in.
	briskAt, fedAt time.Time
	// hurried means that someone waits for intake to reach the topic's end.
	hurried bool
	reach   reach
}

func newPace() pace { return pace{size: mostTurns, window: attempt.SendWindow} }

// forgetTimes is for a clock that may have been set.
func (p *pace) forgetTimes() { *p = pace{size: p.size, window: p.window, hurried: p.hurried} }

func (p *pace) shrink(tried int) { p.size = max(1, min(p.size, tried)/2) }

func (p *pace) grow() { p.size = min(2*p.size, mostTurns) }

// expired counts once for all that had the same window.
func (p *pace) expired(window time.Duration, now time.Time) {
	p.window, p.windowAt = max(p.window, min(2*window, longestWindow)), now
}

func (p *pace) relax(now time.Time) {
	if now.Sub(p.windowAt) > calm {
		p.window, p.windowAt = max(p.window/2, attempt.SendWindow), now
	}
}

// bulkAt returns when records are next entered though no slot is free for them. A record that goes
// straight to a slot costs the ledger one write less, so while binlane is the limit the others wait in Kafka.
func (p *pace) bulkAt() time.Time {
	if p.hurried {
		return time.Time{}
	}
	return earlier(p.briskAt.Add(briskLife), p.fedAt.Add(mostUnfed))
}

// Hurry says whether someone waits for intake to reach the topic's end.
func (m *Machine) Hurry(hurried bool) { m.pace.hurried = hurried }

// reach lets one call at a time look for an executor that this instance cannot reach.
// A call that makes no connection is certainly not executed, so probing is safe.
type reach struct {
	pause     time.Duration
	nextProbe time.Time
	// probe is the claim of a call that began while the executor was lost, until it returns.
	probe uint64
}

func (r *reach) lost() bool { return r.pause != 0 }

// holdsBack keeps the instance from asking for slots that others could use.
func (r *reach) holdsBack(now time.Time) bool { return r.lost() && now.Before(r.nextProbe) }

func (r *reach) hear(a Answer, now time.Time) {
	if r.probe == a.Claim {
		r.probe = 0
	}
	switch {
	case a.Unreachable && now.After(r.nextProbe): // the calls that were in flight together count once
		r.pause = min(max(2*r.pause, 100*time.Millisecond), 2*time.Second)
		r.nextProbe = now.Add(r.pause)
	case !a.Unreachable && !a.Unsent:
		*r = reach{}
	}
}

func earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
