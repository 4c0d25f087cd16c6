package simulation

import (
	"slices"
	"strconv"
	"time"

	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/payout/machine"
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
	// earlier are the calls for the rows that had its id before. Such a row is unconfirmed until a retry.
	earlier     []*call
	unconfirmed bool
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
	// blind lasts from a restore to the end of its recovery. lostAt, unless 0, is since when the ledger has lacked a claim whose call may have left.
	blind  bool
	lostAt time.Duration
	// unnoticed means that a restore lost no such claim, so that no witness could tell.
	unnoticed bool
	topicLost bool

	claims map[uint64]*claim
	// sendAts are in order.
	sendAts []time.Time
	outageCount
}

// claim is the ledger's record of a call about to be made.
type claim struct {
	id                                     uint64
	transfer, key, body, user, destination string
	madeAt, deadline                       time.Duration
	// seen is the row at its check. It is zero without one.
	seen values
	// permitted means that the step has let its call go, and forgotten that a restore has lost it.
	permitted, forgotten bool
	// allowed is the max_in_flight of its instance.
	allowed int
}

func newJudge(w *world) *judge { return &judge{w: w, claims: map[uint64]*claim{}} }

// committed sees a step of an instance that last read the ledger's standing at recalledAt.
func (j *judge) committed(s machine.Step, seen map[string]values, recalledAt time.Duration) {
	w := j.w
	for _, change := range s.Changes {
		e := change.Entry
		if e.Claim == 0 || change.Was != nil && change.Was.Claim == e.Claim {
			continue
		}
		c := &claim{
			id: e.Claim, transfer: e.Transfer, key: w.rules.Key(e.Transfer, e.Attempt), body: string(e.Body),
			user: e.RowUser(), destination: e.Destination, madeAt: w.clock, deadline: e.Deadline.Sub(epoch),
		}
		if change.Was != nil && change.Was.Accepted {
			w.fail("%s was claimed though the ledger knew that the bank had accepted it", c.key)
		}
		if !e.Doubted {
			c.seen = seen[e.Transfer]
		}
		// An owner that has lost nothing of its own, and has had no cause to look, goes on until another stops the ledger.
		if j.lostAt != 0 && recalledAt > j.lostAt {
			w.fail("%s was claimed in a ledger that lacks a call", c.key)
		}
		if j.claims[c.id] != nil {
			w.fail("%s has the claim of another call", c.key)
		}
		j.claims[c.id] = c
		j.claimed(c)
	}
}

// permitted returns the claim of a call that a step has let go.
func (j *judge) permitted(call machine.Call) *claim {
	w, c := j.w, j.claims[call.Claim]
	switch {
	case c == nil || c.permitted:
		w.fail("a call for transfer %s has no claim of its own", call.Transfer)
		return nil
	case c.body != string(call.Body) || c.key != w.rules.Key(call.Transfer, call.Attempt):
		w.fail("%s is not the call that was claimed", c.key)
	case call.SendBy.Add(timeout).Sub(epoch) > c.deadline:
		w.fail("%s may run past its deadline", c.key)
	case c.forgotten && j.blind && j.lostAt == 0:
		j.lostAt = w.clock
	}
	c.permitted = true
	j.paced(c, call.SendAt)
	return c
}

func (j *judge) claimed(c *claim) {
	w, r := j.w, j.w.table.row(c.transfer)
	repeat := c.seen == values{}
	switch last := r.lastClaim; {
	case j.stopped || j.pausedAt(gate.Whole) || j.pausedAt(c.destination):
		w.fail("%s was claimed while calls were paused or stopped", c.key)
	case slices.Contains(j.excludedIDs, r.id):
		w.fail("%s was claimed though it is excluded", c.key)
	case r.unconfirmed:
		w.fail("%s was claimed for a new row with a paid id, without a retry", c.key)
	case slices.ContainsFunc(r.earlier, func(other *call) bool { return other.key == c.key }):
		w.fail("%s is the key of an earlier row's call", c.key)
	case r.acknowledged != nil && r.acknowledged.sentAt > j.restoredAt:
		w.fail("%s was claimed though the ledger was told of its transfer's success", c.key)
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
	r.lastClaim = c
}

func (j *judge) recorded(a machine.Kept) {
	r := j.w.table.row(a.Transfer)
	i := slices.IndexFunc(r.calls, func(c *call) bool { return c.id == a.Claim })
	if i >= 0 && a.Outcome == transfer.OutcomeSucceeded {
		r.acknowledged = r.calls[i]
	}
	if a.Outcome != transfer.OutcomeUnknown && a.Outcome != transfer.OutcomeNotExecuted {
		j.answered(j.claims[a.Claim].destination)
	}
}

// inOrder lets a transfer that moved again go in the turn of any of its moves.
func (j *judge) inOrder(r *row, c *claim) {
	for _, other := range j.w.table.byUser[c.user] {
		if other.status == statusClaimed && other.markedFor != c.user {
			continue // its mark is to be taken back, and that move gives it its place
		}
		waits := other != r && other.user == c.user && other.asks() && !other.foreign && !other.paid() && !j.refused(other, other.moved)
		if waits && other.moved < r.firstMove && other.firstMove >= j.recoveredAt && !other.decided && !r.decided && other.movedAs == c.user {
			j.w.fail("%s overtakes transfer %s", c.key, other.id)
		}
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
	w.reach(reachedNewRow, len(r.earlier) > 0)
}
