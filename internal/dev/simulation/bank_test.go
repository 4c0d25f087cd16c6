package simulation

import (
	"cmp"
	"slices"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/payout/machine"
	"github.com/binlane/binlane/transfer"
)

// call is one line in the bank's history.
type call struct {
	*claim
	sentAt time.Duration
	// running lasts until the call has taken effect, or never will.
	running bool
	// accepted means that the bank has put it off, and says so at acceptedAt.
	accepted   bool
	acceptedAt time.Duration
	// outcome is "" unless the call was executed.
	outcome transfer.Outcome
}

type trouble string

const (
	troubleHangs       trouble = "hangs"
	troubleFails       trouble = "answers 502"
	troubleRefuses     trouble = "refuses"
	troubleUnreachable trouble = "is unreachable"
)

type outage struct {
	destination string
	trouble     trouble
	until       time.Duration
}

type bank struct {
	w       *world
	outage  outage
	running []*call
}

func (b *bank) breakDown(oneDestination bool, length time.Duration) {
	w := b.w
	if b.outage.until > w.clock {
		return
	}
	b.outage = outage{gate.Whole, pick(w, troubleHangs, troubleFails, troubleRefuses, troubleUnreachable), min(w.clock+length, w.storm)}
	if oneDestination {
		b.outage.destination = pick(w, w.destinations...)
	}
	w.note("outage: %+v", b.outage)
	w.judge.outageBegan()
}

func (b *bank) down(destination string) bool {
	return b.outage.until > b.w.clock && (b.outage.destination == gate.Whole || b.outage.destination == destination)
}

// receive calls reply once, within the timeout.
func (b *bank) receive(claimed *claim, reply func(machine.Answer)) {
	w, r, c := b.w, b.w.table.row(claimed.transfer), &call{claim: claimed, sentAt: b.w.clock, running: true}
	w.note("bank: receives %s %s", c.key, c.body)
	w.judge.sent(c)
	r.calls, b.running = append(r.calls, c), append(b.running, c)
	say := func(wait time.Duration, outcome transfer.Outcome, retryAfter time.Duration) {
		a := machine.Answer{Answer: attempt.Answer{Claim: c.id, Outcome: outcome, Cause: string(outcome), RetryAfter: retryAfter}}
		a.Unreachable = b.down(c.destination) && b.outage.trouble == troubleUnreachable && outcome == transfer.OutcomeNotExecuted
		a.NewKey = outcome == transfer.OutcomeNotExecuted && !a.Unreachable && w.strikes(faultSpentKey, 50)
		if !a.Unreachable {
			a.Status = 200
		}
		w.after(wait, func() { reply(a) })
	}
	work, down := w.upTo(pick(w, timeout/20, timeout)), b.down(c.destination)
	switch {
	case down && (b.outage.trouble == troubleRefuses || b.outage.trouble == troubleUnreachable), !down && w.strikes(faultRefuse, 25):
		b.end(c)
		say(work/10, transfer.OutcomeNotExecuted, pick(w, 0, 0, time.Second))
	case down:
		w.judge.lostInOutage(c)
		b.queue(r, c, w.chance(30))
		if b.outage.trouble == troubleHangs {
			work = timeout
		}
		say(work, transfer.OutcomeUnknown, 0)
	case w.rules.Idempotent && r.pending(c.key), w.strikes(faultAccept, 60):
		c.acceptedAt = w.clock + work
		b.accept(r, c)
		if w.strikes(faultLostAnswer, 25) {
			say(pick(w, work, timeout), transfer.OutcomeUnknown, 0)
		} else {
			say(work, transfer.OutcomeAccepted, pick(w, 0, 0, time.Second))
		}
	case w.strikes(faultLostCall, 15):
		b.queue(r, c, false)
		say(pick(w, work, timeout), transfer.OutcomeUnknown, 0)
	case w.strikes(faultQueuedCall, 25):
		b.queue(r, c, true)
		say(pick(w, work, timeout), transfer.OutcomeUnknown, 0)
	default:
		w.after(work, func() {
			if outcome := b.execute(r, c); w.strikes(faultLostAnswer, 25) {
				say(pick(w, 0, timeout-work), transfer.OutcomeUnknown, 0)
			} else {
				say(0, outcome, 0)
			}
		})
	}
}

// queue keeps a call until its timeout, or executes it as late as settle_after allows.
func (b *bank) queue(r *row, c *call, executes bool) {
	w := b.w
	if !executes {
		w.after(timeout, func() { b.end(c) })
		return
	}
	latest := timeout + cmp.Or(w.rules.Lookups.SettleAfter, 8*time.Second)
	w.after(pick(w, w.upTo(latest), latest-time.Microsecond), func() { b.execute(r, c) })
}

func (b *bank) end(c *call) {
	c.running = false
	b.running = slices.DeleteFunc(b.running, func(other *call) bool { return other == c })
}

func (b *bank) execute(r *row, c *call) transfer.Outcome {
	w := b.w
	b.end(c)
	if first := r.executed(c.key); first != nil && w.rules.Idempotent {
		return first.outcome
	}
	switch {
	case w.strikes(faultReject, 35):
		c.outcome = transfer.OutcomeRejected
		if r.moved == c.seen.moved && (!w.rules.WritesRejected || w.chance(40)) {
			w.mayRebook(r)
		}
	case w.strikes(faultDefer, 20):
		c.outcome = transfer.OutcomeDeferred
		w.postpone(r, c.seen.moved)
	default:
		c.outcome = transfer.OutcomeSucceeded
	}
	w.note("bank: %s %s", c.key, c.outcome)
	w.judge.executed(r, c)
	return c.outcome
}

// executed returns the payment, or else the latest call that was executed, among those with the key or with "" among all.
func (a *account) executed(key string) (found *call) {
	for _, c := range a.calls {
		if c.outcome != "" && (key == "" || c.key == key) && (found == nil || found.outcome != transfer.OutcomeSucceeded) {
			found = c
		}
	}
	return found
}

// lookUp knows nothing of a call that is still queued.
func (b *bank) lookUp(r *row, key string) transfer.Outcome {
	w := b.w
	if !w.rules.Lookups.NamesKey {
		key = ""
	}
	switch c := r.executed(key); {
	case b.down(r.destination) && (w.siege || w.chance(50)), w.strikes(faultLostLookup, 25):
		return transfer.OutcomeUnknown
	case r.pending(key):
		return transfer.OutcomeAccepted
	case key == "" && len(r.earlier) > 0:
		return transfer.OutcomeSucceeded
	case c != nil:
		return c.outcome
	}
	return transfer.OutcomeNotExecuted
}
