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
}

// Tripped reports whether only probes pass.
func (b *Breaker) Tripped() bool { return b.Failures >= tripAfter }

// Spent reports whether no new call passes.
func (b *Breaker) Spent() bool { return b.Doubts >= mostDoubts }

// Settle notes that a lookup or an operator has ended a doubt, which pays for one more probe.
func (b *Breaker) Settle(now time.Time) {
	b.Doubts = min(b.Doubts, mostDoubts-1)
	if b.Tripped() && b.Probe == 0 {
		b.CallAt = now
	}
}

// pass notes a claim. The next probe waits for this one's deadline, in case its instance dies.
func (b *Breaker) pass(claim uint64, repeat bool, deadline, now time.Time) {
	switch {
	case !b.Tripped():
	case repeat:
		b.RepeatAt = now.Add(probeEvery)
	default:
		b.Probe, b.CallAt = claim, deadline
	}
}

// failure is a call without a definite outcome.
type failure struct {
	claim uint64
	// doubt means that it may have moved money, and news that its transfer had not failed so before.
	doubt, news bool
}

func (b *Breaker) fail(f failure, timeout time.Duration, now time.Time) {
	switch {
	case !b.Tripped() && f.news:
		b.Failures++
		if b.Tripped() && f.doubt {
			b.CallAt = now.Add(probeEvery)
		} else if b.Tripped() {
			b.CallAt = now.Add(firstProbe)
		}
	case b.Probe != f.claim:
	case f.doubt:
		// Each costs a user, so the few that there are must span a long outage: 2 and then 16 timeouts.
		b.Probe, b.CallAt = 0, now.Add(2*max(timeout, time.Second)<<(3*min(b.Doubts, 1)))
		b.Doubts++
	default:
		b.Refusals = min(b.Refusals+1, 8)
		b.Probe, b.CallAt = 0, now.Add(min(firstProbe<<b.Refusals, probeEvery))
	}
}
