package simulation

import (
	"slices"
	"time"

	"github.com/binlane/binlane/internal/attempt"
	"github.com/binlane/binlane/internal/gate"
	"github.com/binlane/binlane/transfer"
)

// operator answers what binlane lists as held or in doubt, from the bank's books.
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
	if w.siege && w.stormy() && !w.faults[faultHasty] {
		wait = w.storm - w.clock
	}
	w.after(wait, func() {
		if wanted := o.blind || o.round(); wanted || len(w.queue) > 0 {
			o.watch()
		}
	})
}

func (o *operator) round() (wanted bool) {
	w := o.w
	for _, e := range w.ledger.entries {
		r := w.table.row(e.Transfer)
		switch {
		case e.Chore == attempt.ChoreAwait && e.State.Open() && e.DueAt.After(w.now) && w.strikes(faultHasty, 100):
			o.resolve(r, o.finding(r, &e.Entry), 0) // the rules must refuse all but a success
		case e.Chore == attempt.ChoreDecide, (e.State == transfer.StateInDoubt || e.State == transfer.StateHeld) && w.stormy() && w.chance(30):
			wanted = true
			o.answer(r, &e.Entry)
		}
	}
	for _, name := range w.gateNames() {
		if w.ledger.gates[name].Paused && (!w.stormy() || w.chance(50)) {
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
	case open == nil && (r.status == statusAbsent && !r.paid() || h.Find(func(e *attempt.Entry) bool { return e.State == transfer.StateSucceeded }) != nil):
		o.exclude(r)
	case open == nil && !suspect(h):
		o.retry(r)
	case e.Call != 0 && w.strikes(faultStale, 50):
		as, number, restores := o.finding(r, e), e.Call, o.restores
		w.after(w.upTo(8*time.Second), func() {
			if o.restores == restores {
				o.resolve(r, as, number)
			}
		})
	default:
		o.resolve(r, o.finding(r, e), 0)
	}
}

// finding is what the books say of e's key or, for a suspect, of the transfer.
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

// forgotten reports whether the books have an outcome that the ledger lacks.
func (o *operator) forgotten(r *row) bool {
	last := r.executed("")
	return last != nil && o.w.ledger.histories[r.id].Find(func(e *attempt.Entry) bool {
		return e.State.Ended() && string(e.State) == string(last.outcome) && o.w.rules.Key(e.Transfer, e.Attempt) == last.key
	}) == nil
}

func suspect(h attempt.History) bool {
	return h.Find(func(e *attempt.Entry) bool { return e.Suspect }) != nil
}

func (o *operator) resolve(r *row, as transfer.Outcome, number int) {
	w := o.w
	forgotten := suspect(w.ledger.histories[r.id])
	decided := o.decide(r, "resolve "+string(as), func(h attempt.History) (*attempt.Entry, error) {
		e, err := w.rules.Resolve(h, as, number, w.now)
		if w.reach(reachedRefusal, err != nil); err == nil {
			w.ledger.settle(e)
		}
		return e, err
	})
	if decided && forgotten && as == transfer.OutcomeRejected {
		w.judge.rejectedByOperator(r)
	}
}

// retry clears a suspicion, so the operator first asks the bank about a suspect.
func (o *operator) retry(r *row) {
	w := o.w
	if r.status == statusAbsent || suspect(w.ledger.histories[r.id]) && (o.forgotten(r) || r.running()) {
		return
	}
	o.decide(r, "retry", func(h attempt.History) (*attempt.Entry, error) {
		e, err := h.Retry(r.user, w.now)
		if e == nil && err == nil {
			e = o.enter(r, transfer.StateWaiting)
			e.Approved = true
		}
		if err == nil {
			w.judge.retried(r)
		}
		return e, err
	})
}

func (o *operator) exclude(r *row) {
	w := o.w
	if r.status == statusAbsent && len(w.ledger.histories[r.id]) == 0 {
		return
	}
	decided := o.decide(r, "exclude", func(h attempt.History) (*attempt.Entry, error) {
		e, err := w.rules.Exclude(h, w.now)
		if e == nil && err == nil {
			e = o.enter(r, transfer.StateExcluded)
		}
		return e, err
	})
	if decided {
		w.judge.excluded(r)
	}
}

func (o *operator) enter(r *row, state transfer.State) *attempt.Entry {
	e := attempt.Entry{Transfer: r.id, User: r.user, Move: attempt.Move{Kind: attempt.KindOperator, At: o.w.now}, State: state}
	if r.user != "" {
		e.Partition = partitionOf(r.user)
	}
	return o.w.ledger.add(e)
}

// decide is a round of package operator, with Ledger.Decide.
func (o *operator) decide(r *row, name string, rule func(attempt.History) (*attempt.Entry, error)) bool {
	w, l := o.w, o.w.ledger
	if o.blind || w.table.locked(r) {
		return false
	}
	l.begin()
	ours := hasOurStatus(l.histories[r.id], r.status)
	decided, err := rule(l.histories[r.id])
	if w.note("operator: %s %s: %v", name, r.id, err); err != nil {
		return false
	}
	for _, e := range l.histories[r.id] {
		l.touch(e)
		l.promote(e.User)
	}
	l.writes++
	if l.commit(); ours && decided.State == transfer.StateWaiting && !decided.Marked {
		w.table.set(r, statusTrigger)
	}
	return true
}

func hasOurStatus(h attempt.History, s status) bool {
	latest := &attempt.Entry{}
	for _, e := range h {
		if e.Attempt > latest.Attempt {
			latest = e
		}
	}
	return s == statusRejected && latest.State == transfer.StateRejected || s == statusClaimed &&
		(latest.State == transfer.StateDeferred && latest.Marked || h.Find(func(e *attempt.Entry) bool { return e.Suspect && !e.Lifted }) != nil)
}

func (w *world) gateNames() []string {
	return slices.Compact(append([]string{gate.Whole}, w.destinations...))
}

func (o *operator) pause() {
	if !o.blind {
		o.steer(pick(o.w, o.w.gateNames()...), true)
	}
}

func (o *operator) steer(name string, pause bool) {
	w, l := o.w, o.w.ledger
	w.note("operator: paused=%t at %q", pause, name)
	if l.begin(); pause {
		l.gates[name].Paused = true
	} else {
		*l.gates[name] = gate.Gate{}
	}
	l.writes++
	l.commit()
	w.judge.steered(name, pause)
	w.stir()
}
