package simulation

import (
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/transfer"
)

// operator answers what binlane lists as held or in doubt, from the bank's history.
type operator struct {
	w *world
	// restoring lasts from a backup to the end of the recovery, and blind from the restore on.
	restoring, blind bool
	restores         int
}

// watch goes on for as long as anything else happens or waits for the operator.
func (o *operator) watch() {
	w := o.w
	wait := w.upTo(pick(w, 3*time.Second, 15*time.Second))
	if w.backlog && !w.stormy() {
		wait /= 10 // a lane of suspects takes a round for each
	}
	if w.siege && w.stormy() && !w.faults[faultHasty] {
		wait = w.storm - w.clock
	}
	w.after(wait, func() {
		if wanted := o.blind || o.round(); wanted || !w.atRest() {
			o.watch()
		} else {
			w.over = true
		}
	})
}

func (o *operator) round() (wanted bool) {
	w := o.w
	if w.ledger.stopped && !o.restoring { // for lack of a witness
		o.recover(w.now)
		return true
	}
	for _, e := range w.ledger.entries {
		r := w.table.row(e.Transfer)
		switch {
		case e.Chore == attempt.ChoreAwait && e.State.Open() && e.DueAt.After(w.now) && w.strikes(faultHasty, 100):
			o.resolve(r, o.finding(r, e), 0) // the rules must refuse all but a success
		case e.Chore == attempt.ChoreDecide, (e.State == transfer.StateInDoubt || e.State == transfer.StateHeld) && w.stormy() && w.chance(30):
			wanted = true
			o.answer(r, e)
		case e.State == transfer.StateAccepted && (!w.rules.Lookups.Enabled && !w.stormy() || w.strikes(faultHasty, 30)): // its row may never be final
			wanted = true
			o.answer(r, e)
		case e.Suspect && e.State.Ended() && r.paid() && !o.knowsPaid(r): // it holds no lane, but is among what the bank has paid since the backup
			wanted = true
			o.resolve(r, transfer.OutcomeSucceeded, 0)
		}
	}
	for _, name := range w.gateNames() {
		if g := w.ledger.board.Gates[name]; g.Paused && g.Until.IsZero() && (!w.stormy() || w.chance(50)) {
			o.steer(name, false)
		}
	}
	return wanted
}

func (o *operator) answer(r *row, e *attempt.Entry) {
	w, h := o.w, o.w.ledger.histories[r.id]
	open := h.Find(func(e *attempt.Entry) bool { return e.State.Open() })
	switch {
	case r.running() || open != nil && open != e:
	case open == nil && (r.status == statusAbsent && !r.paid() || o.knowsPaid(r) || h.Unconfirmed() && !r.unconfirmed):
		o.exclude(r)
	case open == nil && !suspect(h):
		o.retry(r)
	case e.Call != 0 && w.strikes(faultStale, 50):
		as, number := o.finding(r, e), e.Call
		restores, earlier := o.restores, len(r.earlier)
		w.after(w.upTo(8*time.Second), func() {
			if o.restores == restores && len(r.earlier) == earlier {
				o.resolve(r, as, number)
			}
		})
	default:
		o.resolve(r, o.finding(r, e), 0)
	}
}

// finding is what the history says of e's key or, for a suspect, of the transfer.
func (o *operator) finding(r *row, e *attempt.Entry) transfer.Outcome {
	suspected := suspect(o.w.ledger.histories[r.id])
	switch {
	case r.paid():
		o.w.reach(reachedSuspect, suspected)
		return transfer.OutcomeSucceeded
	case suspected && o.forgotten(r), !suspected && r.executed(o.w.rules.Key(e.Transfer, e.Attempt)) != nil:
		return transfer.OutcomeRejected
	}
	return transfer.OutcomeNotExecuted
}

// forgotten reports whether the history has an outcome that the ledger lacks.
func (o *operator) forgotten(r *row) bool {
	last := r.executed("")
	return last != nil && o.w.ledger.histories[r.id].Find(func(e *attempt.Entry) bool {
		return e.State.Ended() && string(e.State) == string(last.outcome) && o.w.rules.Key(e.Transfer, e.Attempt) == last.key
	}) == nil
}

// knowsPaid reports whether the ledger has a success for the present row.
func (o *operator) knowsPaid(r *row) bool {
	return o.w.ledger.histories[r.id].Find(func(e *attempt.Entry) bool { return e.State == transfer.StateSucceeded && e.Seq > r.insertedAfter }) != nil
}

func suspect(h attempt.History) bool {
	return h.Find(func(e *attempt.Entry) bool { return e.Suspect }) != nil
}
