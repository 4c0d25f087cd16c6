package simulation

import (
	"slices"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/machine"
	"github.com/binlane/binlane/transfer"
)

// accept takes a call, and finishes it later, perhaps past max_age.
func (b *bank) accept(r *row, c *call) {
	w := b.w
	if w.rules.Idempotent && (r.pending(c.key) || r.executed(c.key) != nil) {
		b.end(c)
		return
	}
	c.accepted = true
	w.after(w.upTo(pick(w, 10*time.Millisecond, 2*time.Second, 15*time.Second)), func() {
		b.execute(r, c)
		if w.finals && c.outcome != "" {
			w.after(w.upTo(time.Second), func() { w.change(r, func(r *row) { w.callBack(r, c) }) })
		}
	})
}

// pending reports whether the bank has yet to finish a call that it accepted with the key, or with "" any.
func (a *account) pending(key string) bool {
	return slices.ContainsFunc(a.calls, func(c *call) bool { return c.accepted && c.running && (key == "" || c.key == key) })
}

// callBack is the application, which hears from the bank and writes the outcome itself.
func (w *world) callBack(r *row, c *call) {
	switch {
	case !r.asks() || r.moved != c.seen.moved || r.lastClaim == nil || r.lastClaim.key != c.key:
	case c.outcome == transfer.OutcomeSucceeded:
		w.table.set(r, statusSucceeded)
	case c.outcome == transfer.OutcomeRejected && w.judge.refused(r, r.moved):
		w.table.set(r, statusRejected)
		w.mayRebook(r)
	}
}

// finalOf returns the outcome that a status stands for in source.final, or "".
func (w *world) finalOf(s status) transfer.Outcome {
	switch {
	case w.finals && s == statusSucceeded:
		return transfer.OutcomeSucceeded
	case w.finals && s == statusRejected:
		return transfer.OutcomeRejected
	}
	return ""
}

// watchFinal reads the row of an entry that has no outcome.
func (in *instance) watchFinal(e *attempt.Entry) {
	w := in.w
	final := attempt.Final{Call: e.Call, Outcome: w.finalOf(w.table.row(e.Transfer).status)}
	if _, out := in.out[e.Ref()]; out || final.Outcome == "" || !w.ledger.histories[e.Transfer].Heeds(e, final) {
		return
	}
	in.out[e.Ref()] = 0
	fact := machine.Final{About: machine.About{Ref: e.Ref(), User: e.User}, Final: final}
	in.after(w.upTo(pick(w, 10*time.Millisecond, 3*time.Second)), func() { in.tell(fact) })
}
