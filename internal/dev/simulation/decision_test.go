package simulation

import (
	"slices"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/transfer"
)

func (o *operator) resolve(r *row, as transfer.Outcome, number int) {
	w := o.w
	forgotten := suspect(w.ledger.histories[r.id])
	decided := o.decide(r, "resolve "+string(as), func(h attempt.History) (*attempt.Entry, error) {
		e, err := w.rules.Resolve(h, as, number, w.now)
		w.reach(reachedRefusal, err != nil)
		if err == nil {
			w.ledger.settle(e)
		}
		return e, err
	})
	if decided && forgotten && as == transfer.OutcomeRejected {
		w.judge.rejectedByOperator(r)
	}
}

// retry clears a suspicion, so the operator first asks the bank about a suspect. No id is reused here, so no row is new.
func (o *operator) retry(r *row) {
	w := o.w
	if r.status == statusAbsent || w.ledger.histories[r.id].Unconfirmed() || suspect(w.ledger.histories[r.id]) && (o.forgotten(r) || r.running()) {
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
	w.note("operator: %s %s: %v", name, r.id, err)
	if err != nil {
		return false
	}
	for _, e := range l.histories[r.id] {
		l.touch(e)
		l.promote(e.User)
	}
	l.writes++
	l.commit()
	if ours && decided.State == transfer.StateWaiting && !decided.Marked {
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
	l.begin()
	if pause {
		l.gates[name].Paused = true
	} else {
		*l.gates[name] = gate.Gate{}
	}
	l.writes++
	l.commit()
	w.judge.steered(name, pause)
	w.stir()
}
