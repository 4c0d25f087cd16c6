package simulation

import (
	"slices"
	"strconv"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/transfer"
)

// account is what is known of one transfer outside the ledger. No restore reaches it.
type account struct {
	calls     []*call
	lastClaim *claim
	firstMove uint64
	// acknowledged is a call whose success the ledger was told of.
	acknowledged *call
	// refusal is the latest rejection or deferral.
	refusal *call
	// lostMove and lostStatus are what a restore of the table took from the row.
	lostMove   uint64
	lostStatus status
	// decided means that an operator's order has given it another place in its lane.
	decided bool
}

func (a *account) paid() bool {
	return slices.ContainsFunc(a.calls, func(c *call) bool { return c.outcome == transfer.OutcomeSucceeded })
}

func (a *account) running() bool {
	return slices.ContainsFunc(a.calls, func(c *call) bool { return c.running })
}

// refused reports whether the bank has said no to the row's move, and no retry has come since.
func (j *judge) refused(r *row, moved uint64) bool {
	return r.refusal != nil && moved <= r.refusal.seen.moved && !slices.Contains(j.lifted, r.refusal)
}

// judge holds a run to docs/reference/guarantees.md.
type judge struct {
	w *world
	orders
	stopped bool
	// Moves before recoveredAt, and calls before restoredAt, are in the order that the operator gives them.
	recoveredAt uint64
	restoredAt  time.Duration
	// unnoticed means that a restore lost no claim, mark or decision, so that no witness could tell.
	unnoticed bool
	topicLost bool

	lastSendAt time.Time
	// paced is when the calls so far would have left at the rate.
	paced time.Duration
	outageCount
}

func (j *judge) claimed(c *claim) {
	w, r := j.w, j.w.table.row(c.transfer)
	repeat := c.seen == values{}
	switch last := r.lastClaim; {
	case j.stopped || slices.Contains(j.paused, gate.Whole) || slices.Contains(j.paused, c.destination):
		w.fail("%s was claimed while calls were paused or stopped", c.key)
	case slices.Contains(j.excludedIDs, r.id):
		w.fail("%s was claimed though it is excluded", c.key)
	case r.acknowledged != nil && r.acknowledged.sentAt > j.restoredAt:
		w.fail("%s was claimed though the ledger was told of its transfer's success", c.key)
	case w.limits.Rate > 0 && c.sendAt.Sub(j.lastSendAt) < j.spacing():
		w.fail("%s may leave sooner after the call before than the rate allows", c.key)
	case repeat && (!w.rules.Idempotent || last == nil || last.key != c.key || last.body != c.body):
		w.fail("%s was claimed without a row check, and is no idempotent repeat", c.key)
	case repeat:
		c.seen = last.seen
		w.reach(reachedRepeat, true)
	case !c.seen.asks() || w.rules.Mark != "" && c.seen.status != statusClaimed:
		w.fail("%s was claimed for a row that was %s", c.key, c.seen.status)
	case c.seen.foreign:
		w.fail("%s was claimed on another system's mark", c.key)
	case c.body != c.seen.user+"/"+strconv.Itoa(c.seen.amount) || c.destination != c.seen.destination:
		w.fail("%s does not carry the row's values", c.key)
	case j.refused(r, max(c.seen.moved, r.lostMove)):
		w.fail("%s starts again with neither a later move nor a retry", c.key)
	case r.executed(c.key) != nil:
		w.fail("%s starts again under a key that was executed", c.key)
	default:
		j.inOrder(r, c)
	}
	r.lastClaim, j.lastSendAt = c, c.sendAt
}

func (j *judge) recorded(a answer) {
	r := j.w.table.row(a.transfer)
	i := slices.IndexFunc(r.calls, func(c *call) bool { return c.id == a.Claim })
	if a.Outcome == transfer.OutcomeSucceeded {
		r.acknowledged = r.calls[i]
	}
	if a.Outcome != transfer.OutcomeUnknown && a.Outcome != transfer.OutcomeNotExecuted {
		j.answered(r.calls[i].destination)
	}
}

func (j *judge) spacing() time.Duration { return time.Duration(float64(time.Second) / j.w.limits.Rate) }

// inOrder lets a transfer that moved again go in the turn of any of its moves.
func (j *judge) inOrder(r *row, c *claim) {
	for _, other := range j.w.table.rows {
		waits := other != r && other.user == c.user && other.asks() && !other.foreign && !other.paid() && !j.refused(other, other.moved)
		if waits && other.moved < r.firstMove && other.firstMove >= j.recoveredAt && !other.decided && !r.decided && other.movedAs == c.user {
			j.w.fail("%s overtakes transfer %s", c.key, other.id)
		}
	}
}

func (j *judge) sent(c *call) {
	w, all, same := j.w, 1, 1
	if w.now.Sub(c.madeAt) > gate.RateHorizon+attempt.SendWindow {
		w.fail("%s left %s after its claim", c.key, w.now.Sub(c.madeAt))
	}
	for _, other := range w.bank.running {
		inTime := w.clock < other.sentAt+timeout
		// An idempotent repeat can meet a call that runs past its deadline, and settle it.
		harmless := w.rules.Idempotent && (other.key == c.key || w.table.row(other.transfer).executed(other.key) != nil)
		if other.user == c.user && (inTime || !harmless && other.sentAt > j.restoredAt) {
			w.fail("%s overlaps %s of the same user", c.key, other.key)
		}
		if inTime {
			all++
			if other.destination == c.destination {
				same++
			}
		}
	}
	if all > w.limits.MaxInFlight || w.limits.PerDestination > 0 && same > w.limits.PerDestination {
		w.fail("with %s, %d calls are in flight, and %d to its destination", c.key, all, same)
	}
	if w.limits.Rate > 0 {
		if j.paced > w.clock+attempt.SendWindow {
			w.fail("%s exceeds the rate", c.key)
		}
		j.paced = max(j.paced, w.clock) + j.spacing()
	}
}

func (j *judge) executed(r *row, c *call) {
	w := j.w
	if c.outcome != transfer.OutcomeSucceeded {
		r.refusal = c
		return
	}
	remembered := c.sentAt > j.restoredAt
	switch {
	case slices.ContainsFunc(r.calls, func(other *call) bool { return other != c && other.outcome == transfer.OutcomeSucceeded }):
		w.fail("transfer %s was paid twice", r.id)
	case remembered && slices.Contains(j.excludedIDs, r.id):
		w.fail("transfer %s was paid though it is excluded", r.id)
	case remembered && w.rules.Mark != "" && r.status == statusCancelled && r.moved == c.seen.moved:
		w.fail("transfer %s was paid though it was cancelled before its mark", r.id)
	}
	w.reach(reachedRestart, r.refusal != nil)
}
