package simulation

import (
	"strconv"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/transfer"
)

// book has the application insert each row, either due at once or booked for later.
func (w *world) book() {
	spike := w.upTo(w.busy)
	for i, r := range w.table.rows {
		w.after(pick(w, spike, w.upTo(w.busy)), func() {
			w.table.give(r, userName(i%w.users))
			r.destination, r.amount = pick(w, w.destinations...), 100
			if !w.operator.restoring && w.strikes(faultExisting, 5) {
				w.operator.excludeExisting(r)
			}
			if w.chance(40) {
				w.bookFor(r, w.upTo(w.busy))
			} else {
				w.table.set(r, statusTrigger)
			}
		})
	}
}

func userName(i int) string { return "u" + strconv.Itoa(i) }

// change runs one of the application's transactions once the row is free.
func (w *world) change(r *row, do func(*row)) {
	switch {
	case w.table.locked(r):
		w.after(min(r.lockedUntil-w.clock, w.upTo(time.Second)), func() { w.change(r, do) })
	case r.status != statusAbsent:
		do(r)
	}
}

func (w *world) bookFor(r *row, wait time.Duration) {
	r.due = w.now.Add(wait)
	w.table.set(r, statusBooked)
	w.schedule(r)
}

// schedule moves the row when it falls due.
func (w *world) schedule(r *row) {
	w.after(r.due.Sub(w.now), func() {
		w.change(r, func(r *row) {
			if wait := w.downUntil - w.clock; wait > 0 {
				w.after(wait, func() { w.schedule(r) })
			} else if r.status == statusBooked && !r.due.After(w.now) {
				w.table.set(r, statusTrigger)
			}
		})
	})
}

// cancel keeps to the documented rule: never from the claimed status.
func (w *world) cancel(r *row) {
	if r.status == statusTrigger || r.status == statusBooked {
		w.table.set(r, statusCancelled)
		w.mayRebook(r)
	}
}

// mayRebook starts a cancelled or rejected transfer again. Without writeback, the application learns of a rejection from the bank.
func (w *world) mayRebook(r *row) {
	if !w.strikes(faultRebook, 70) {
		return
	}
	moved := r.moved
	w.after(w.upTo(pick(w, 50*time.Millisecond, 3*time.Second)), func() {
		w.change(r, func(r *row) {
			switch {
			case r.moved != moved || r.status == statusSucceeded || r.status == statusBooked:
			case r.asks() || w.chance(50):
				w.bookFor(r, w.upTo(time.Second))
			default:
				w.table.set(r, statusTrigger)
			}
		})
	})
}

// postpone books a deferred transfer for later, though not in the bank's transaction.
func (w *world) postpone(r *row, moved uint64) {
	w.after(w.upTo(pick(w, 5*time.Millisecond, 2*time.Second)), func() {
		w.change(r, func(r *row) {
			if r.asks() && r.moved == moved {
				w.bookFor(r, w.upTo(2*time.Second))
			}
		})
	})
}

func (w *world) changeUser(r *row) {
	user := userName(w.random.IntN(w.users + 1))
	if user == r.user {
		return
	}
	w.note("row %s: user %s -> %s", r.id, r.user, user)
	w.table.give(r, user)
	if r.status == statusTrigger {
		w.table.log(r, statusTrigger)
	}
}

func (w *world) edit(r *row) {
	r.amount, r.destination = r.amount+1, pick(w, w.destinations...)
	w.note("row %s: amount %d, destination %q", r.id, r.amount, r.destination)
}

// reuse deletes a row whose payment is all done, and inserts another with its id.
func (w *world) reuse(r *row) {
	h := w.ledger.histories[r.id]
	if !r.paid() || r.running() || !w.operator.knowsPaid(r) || !w.ledger.caughtUp() || h.Find(func(e *attempt.Entry) bool { return !e.Finished() }) != nil {
		return
	}
	w.note("row %s: deleted", r.id)
	w.ledger.removals[r.id] = attempt.Removals{Deleted: attempt.Move{Kind: transfer.KindBinlog, At: w.table.now(), Start: w.table.end}}
	w.table.end.Offset++
	w.judge.replaced(r)
	r.insertedAfter = h[len(h)-1].Seq
	r.values = values{status: statusAbsent, destination: r.destination, amount: pick(w, 100, 200)}
	w.table.give(r, userName(w.random.IntN(w.users)))
	w.table.set(r, statusTrigger)
}

// takeOver is another system that uses the claimed status. It does not race with binlane's own mark.
func (w *world) takeOver(r *row) {
	marked := w.ledger.histories[r.id].Find(func(e *attempt.Entry) bool { return e.Marked }) != nil
	if w.rules.Mark == "" || r.status != statusTrigger || marked || w.checking(r) || w.clock <= w.lateCommitAt {
		return
	}
	w.table.set(r, statusClaimed)
	r.foreign = true
	w.after(w.upTo(8*time.Second), func() { w.change(r, func(r *row) { w.table.set(r, statusCancelled) }) })
}

func (w *world) holdRow(r *row) { r.lockedUntil = w.clock + w.upTo(3*time.Second) }
