package simulation

import (
	"slices"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/machine"
	"github.com/binlane/binlane/transfer"
)

func (in *instance) Call(c machine.Call) {
	w, claimed := in.w, in.w.judge.permitted(c)
	if claimed == nil {
		return
	}
	hear := func(a machine.Answer) {
		w.note("instance %d hears %s for %s: %s", in.id, a.Outcome, claimed.key, a.Cause)
		in.post(func() {
			in.inFlight--
			in.machine.Hear(a)
		})
	}
	in.inFlight++
	claimed.allowed = in.allowed
	send := func() {
		if w.now.After(c.SendBy) {
			w.reach(reachedStaleClaim, true)
			w.reach(reachedOvertaken, w.closed(claimed.destination))
			unsent := c.Unsent("too late")
			unsent.Expired = true
			hear(unsent)
			return
		}
		w.bank.receive(claimed, func(a machine.Answer) {
			a.About = c.About
			if w.strikes(faultLateAnswer, 15) {
				lag := w.upTo(6 * time.Second)
				w.judge.disturbed(lag)
				in.after(lag, func() { hear(a) })
			} else {
				in.then(func() { hear(a) })
			}
		})
	}
	in.after(c.SendAt.Sub(w.now), func() { in.then(send) })
}

// doChores begins the lookups and writebacks that are due.
func (in *instance) doChores() {
	w, m := in.w, in.machine
	for ref, fact := range in.out {
		if fact != 0 && fact <= m.Recorded() {
			delete(in.out, ref)
		}
	}
	for _, chore := range []attempt.Chore{attempt.ChoreFollow, attempt.ChoreLookUp, attempt.ChoreRepeat, attempt.ChoreDecide} {
		if w.finals && m.Holder() != 0 && !in.draining {
			for _, e := range w.ledger.withChore(m.Holder(), chore) {
				in.watchFinal(e)
			}
		}
	}
	for _, chore := range []attempt.Chore{attempt.ChoreFollow, attempt.ChoreLookUp, attempt.ChoreDecide, attempt.ChoreWriteSuccess, attempt.ChoreWriteRefusal} {
		if m.Holder() == 0 || in.draining || chore == attempt.ChoreDecide && !w.rules.Lookups.Enabled {
			continue
		}
		for _, e := range w.ledger.withChore(m.Holder(), chore) {
			_, out := in.out[e.Ref()]
			switch {
			case out || e.DueAt.After(w.now):
			case e.WantsLookup() && w.closed(e.Destination):
			case e.WantsLookup():
				in.lookUp(*e)
			case chore == attempt.ChoreWriteSuccess || chore == attempt.ChoreWriteRefusal:
				in.writeBack(*e)
			}
		}
	}
}

func (in *instance) tell(f machine.Fact) {
	in.post(func() { in.out[f.Subject().Ref] = in.machine.Hear(f) })
}

func (in *instance) lookUp(e attempt.Entry) {
	w := in.w
	in.out[e.Ref()] = 0
	key, found := w.rules.Key(e.Transfer, e.Attempt), attempt.Lookup{Call: e.Call, AskedAt: w.now, Proven: true}
	in.then(func() {
		found.Outcome = transfer.OutcomeUnknown
		if w.rules.Lookups.Enabled {
			found.Outcome = w.bank.lookUp(w.table.row(e.Transfer), key)
		}
		found.Cause = string(found.Outcome)
		w.note("instance %d looks up %s, call %d: %s", in.id, key, found.Call, found.Outcome)
		lag := 10 * time.Millisecond
		if w.strikes(faultSlowLookup, 40) {
			lag = 6 * time.Second
		}
		in.after(w.upTo(lag), func() { in.tell(machine.Lookup{About: machine.About{Ref: e.Ref(), User: e.User}, Lookup: found}) })
	})
}

func (in *instance) writeBack(e attempt.Entry) {
	in.out[e.Ref()] = 0
	in.then(func() {
		done := in.write(&e) && !in.w.strikes(faultLostCommit, 10)
		in.then(func() {
			in.tell(machine.Writeback{About: machine.About{Ref: e.Ref(), User: e.User}, Chore: e.Chore, Done: done})
		})
	})
}

// write is the writer's transaction on the table. It reports whether the chore is done.
func (in *instance) write(due *attempt.Entry) bool {
	w, l, r := in.w, in.w.ledger, in.w.table.row(due.Transfer)
	if w.table.locked(r) {
		return false
	}
	if due.Chore == attempt.ChoreWriteSuccess {
		if r.asks() {
			w.table.set(r, statusSucceeded)
		}
		return true
	}
	e := l.histories[due.Transfer].Entry(due.Seq)
	if !in.machine.Trusted() || e != nil && !e.Marked && !in.takenIn(e.User) {
		return false
	}
	if e == nil || e.Chore != due.Chore || l.histories[e.Transfer].Superseded(e) {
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

// takenIn reports whether the ledger has all of a user's moves.
func (in *instance) takenIn(user string) bool {
	w := in.w
	p := machine.Home(user, w.ledger.hashed)
	return w.relay.published == len(w.relay.log) && w.ledger.partitions[p].offset >= int64(len(w.relay.topic[p]))
}

// checking reports whether an open step has seen the row.
func (w *world) checking(r *row) bool {
	return slices.ContainsFunc(w.instances, func(in *instance) bool {
		_, seen := in.seen[r.id]
		return seen
	})
}
