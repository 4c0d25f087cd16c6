package gate

import "time"

const (
	// tripAfter is how many transfers in a row must fail, so that one user cannot trip a breaker.
	tripAfter = 5
	// mostDoubts bounds the probes that one outage leaves in doubt.
	mostDoubts = 3

	firstProbe = 100 * time.Millisecond
	// probeEvery is the longest pause between probes that risk nothing: repeats, and those that are refused.
	probeEvery = time.Second
)

// Breaker pauses the calls to a service that refuses all of them, or answers none.
// Any definite outcome resets it to the zero Breaker.
type Breaker struct {
	Failures int `json:"failures,omitzero"`
	// Refusals and Doubts count the probes that ended so.
	Refusals int `json:"refusals,omitzero"`
	Doubts   int `json:"doubts,omitzero"`
	// Probe is the claim of the new call that is out, or 0.
	Probe    uint64    `json:"probe,omitzero"`
	CallAt   time.Time `json:"call_at,omitzero"`
	RepeatAt time.Time `json:"repeat_at,omitzero"`
	// SettledAt is when a doubt was last settled.
	SettledAt time.Time `json:"settled_at,omitzero"`
}

// Tripped reports whether only probes pass.
func (b Breaker) Tripped() bool { return b.Failures >= tripAfter }

// Spent reports whether no new call passes.
func (b Breaker) Spent() bool { return b.Doubts >= mostDoubts }

// opens returns when a tripped breaker next lets a call through.
func (b Breaker) opens(repeat bool, now time.Time) time.Time {
	switch {
	case repeat:
		return b.RepeatAt
	case b.Spent():
		return now.Add(Forever)
	}
	return b.CallAt
}

// settle pays for one more probe.
func (b *Breaker) settle(now time.Time) {
	b.Doubts = min(b.Doubts, mostDoubts-1)
	if b.Tripped() {
		b.SettledAt = now
	}
	if b.Tripped() && b.Probe == 0 {
		b.CallAt = now
	}
}

// pass notes a claim. The next probe waits for this one's deadline, in case its instance dies.
func (b *Breaker) pass(e Event) {
	switch {
	case !b.Tripped():
	case e.Repeat:
		b.RepeatAt = e.At.Add(probeEvery)
	default:
		b.Probe, b.CallAt = e.Claim, e.Deadline
	}
}

func (b *Breaker) fail(e Event) {
	switch {
	case !b.Tripped() && e.News:
		b.Failures++
		if b.Tripped() && e.Doubt {
			b.CallAt = e.At.Add(probeEvery)
		} else if b.Tripped() {
			b.CallAt = e.At.Add(firstProbe)
		}
	case b.Probe != e.Claim:
	case e.Doubt:
		// Each costs a user, so the few that there are must span a long outage: 2 and then 16 timeouts.
		b.Probe, b.CallAt = 0, e.At.Add(2*max(e.Timeout, time.Second)<<(3*min(b.Doubts, 1)))
		b.Doubts++
		if e.At.Before(b.SettledAt) { // the board hears late, and this may be the very doubt that was settled
			b.settle(b.SettledAt)
		}
	default:
		b.Refusals = min(b.Refusals+1, 8)
		b.Probe, b.CallAt = 0, e.At.Add(min(firstProbe<<b.Refusals, probeEvery))
	}
}

// Shift moves the breakers' times along with a step of the clock.
func (g Gates) Shift(step time.Duration) {
	for name, gate := range g {
		if gate.Breaker.Tripped() {
			gate.Breaker.CallAt = gate.Breaker.CallAt.Add(step)
			gate.Breaker.RepeatAt = gate.Breaker.RepeatAt.Add(step)
			gate.Breaker.SettledAt = gate.Breaker.SettledAt.Add(step)
			g[name] = gate
		}
	}
}
