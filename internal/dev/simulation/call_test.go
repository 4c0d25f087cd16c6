package simulation

import (
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/transfer"
)

func (in *instance) call(c *claim) {
	w := in.w
	count := func(change int) {
		for _, name := range gate.Of(c.destination) {
			in.running[name] += change
		}
	}
	receive := func(a answer) {
		count(-1)
		in.answers = append(in.answers, a)
		in.wake(0)
	}
	send := func() {
		if w.now.After(c.sendBy) {
			w.reach(reachedStaleClaim, true)
			receive(unsent(c))
			return
		}
		w.bank.receive(c, func(a answer) {
			hear := func() {
				w.note("instance %x hears %s for %s", in.id, a.Outcome, c.key)
				receive(a)
			}
			if w.strikes(faultLateAnswer, 15) {
				lag := w.upTo(6 * time.Second)
				w.judge.disturbed(lag)
				in.after(lag, hear)
			} else {
				in.then(hear)
			}
		})
	}
	count(1)
	if c.sendAt.After(w.now) {
		in.after(c.sendAt.Sub(w.now), func() { in.then(send) })
	} else {
		in.then(send)
	}
}

func (in *instance) lookUp(e *attempt.Entry) {
	w, r := in.w, refOf(e)
	if !in.begin(r) {
		return
	}
	key, found := w.rules.Key(e.Transfer, e.Attempt), attempt.Lookup{Call: e.Call, AskedAt: w.now, Proven: true}
	in.then(func() {
		found.Outcome = w.bank.lookUp(w.table.row(r.transfer), key)
		found.Cause = string(found.Outcome)
		w.note("instance %x looks up %s, call %d: %s", in.id, key, found.Call, found.Outcome)
		lag := 10 * time.Millisecond
		if w.strikes(faultSlowLookup, 40) {
			lag = 6 * time.Second // with the wait for the ledger
		}
		in.after(w.upTo(lag), func() {
			in.then(func() {
				w.ledger.lookedUp(r, found)
				in.end(r)
			})
		})
	})
}

func (in *instance) writeBack(h head) {
	if !in.begin(h.ref) {
		return
	}
	in.then(func() {
		done := in.write(h) && !in.w.strikes(faultLostCommit, 10)
		in.then(func() {
			in.w.ledger.wrote(h, done)
			in.end(h.ref)
		})
	})
}

// write is the writer's transaction on the table. It reports whether the chore is done.
func (in *instance) write(h head) bool {
	w, l, r := in.w, in.w.ledger, in.w.table.row(h.transfer)
	if w.table.locked(r) {
		return false
	}
	if h.chore == attempt.ChoreWriteSuccess {
		if r.asks() {
			w.table.set(r, statusSucceeded)
		}
		return true
	}
	l.begin()
	l.commit()
	e, p := l.find(h.ref), partitionOf(h.user)
	behind := w.relay.published < len(w.relay.log) || l.offsets[p] < len(w.relay.topic[p])
	if l.stopped || e != nil && !e.Marked && behind {
		return false
	}
	if e == nil || e.Chore != h.chore || l.histories[h.transfer].Superseded(e) {
		return true
	}
	from, to := statusClaimed, statusTrigger
	if e.State == transfer.StateRejected {
		to = statusRejected
		if !e.Marked {
			from = statusTrigger
		}
	}
	if r.status == from && (to == statusTrigger || e.Marked || r.user == e.RowUser()) {
		w.table.set(r, to)
		if to == statusRejected {
			w.mayRebook(r)
		}
	}
	return true
}
