package simulation

import (
	"slices"
	"strconv"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/payout/machine"
	"github.com/binlane/binlane/transfer"
)

func (o *operator) resolve(r *row, as transfer.Outcome, number int) {
	w := o.w
	forgotten := suspect(w.ledger.histories[r.id])
	decided := o.decide(r, machine.Order{Verb: machine.VerbResolve, As: as, Call: number})
	if decided && forgotten && as == transfer.OutcomeRejected {
		w.judge.rejectedByOperator(r)
	}
}

// retry clears a suspicion, so the operator first asks the bank about a suspect. A new row is confirmed only if it is one.
func (o *operator) retry(r *row) {
	h := o.w.ledger.histories[r.id]
	if r.status == statusAbsent || h.Unconfirmed() && !r.unconfirmed || suspect(h) && (o.forgotten(r) || r.running()) {
		return
	}
	if o.decide(r, machine.Order{Verb: machine.VerbRetry}) {
		o.w.judge.retried(r)
	}
}

func (o *operator) exclude(r *row) {
	if r.status == statusAbsent && len(o.w.ledger.histories[r.id]) == 0 {
		return
	}
	if o.decide(r, machine.Order{Verb: machine.VerbExclude}) {
		o.w.judge.excluded(r)
	}
}

func (o *operator) excludeExisting(r *row) {
	w := o.w
	w.ledger.edit([]string{r.id}, func(b *machine.Book) {
		b.EnterExisting(machine.Arrival{Transfer: r.id, User: r.user, Event: "existing", Offset: -1, Move: attempt.Move{Kind: attempt.KindExisting, At: w.now}}, w.now)
	})
	w.judge.excluded(r)
}

// decide is a round of package operator.
func (o *operator) decide(r *row, order machine.Order) bool {
	w, l := o.w, o.w.ledger
	if o.blind || w.table.locked(r) {
		return false
	}
	ours := hasOurStatus(l.histories[r.id], r.status)
	var decided *attempt.Entry
	var refusal error
	l.edit([]string{r.id}, func(b *machine.Book) {
		decided, refusal = b.Decide(order, machine.Subject{Transfer: r.id, User: r.user, RowUser: r.user, Row: w.table.check(machine.Question{Transfer: r.id}).Finding}, "decision "+strconv.Itoa(w.random.Int()), w.now)
		w.note("operator: %+v for %s: %v", order, r.id, refusal)
	})
	if refusal != nil {
		w.reach(reachedRefusal, order.Verb == machine.VerbResolve)
		return false
	}
	l.writes++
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
	var to gate.Gate
	if pause {
		to = l.board.Gates[name]
		to.Paused, to.Until = true, time.Time{}
		if w.chance(50) {
			to.Until = w.now.Add(w.upTo(10 * time.Second))
		}
	}
	l.board.Gates.Set(name, to)
	l.moveFences()
	w.judge.steered(name, to)
	if !pause {
		o.endBackoffs(name)
	}
}
