package simulation

import (
	"strconv"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/transfer"
)

type backup struct {
	at     time.Time
	ledger stored
	orders orders
	// rows is nil if the table is on another server.
	rows   []values
	logEnd uint64

	topic     [partitions][]record
	published int
}

// backUp takes a backup, which is restored a little later.
func (o *operator) backUp(withTable bool) {
	w := o.w
	if o.restoring {
		return
	}
	o.restoring = true
	b := backup{at: w.now, ledger: w.ledger.clone(), orders: w.judge.standing(), logEnd: w.table.end.Offset}
	b.topic, b.published = w.relay.topic, w.relay.published
	for i := 0; withTable && i < len(w.table.rows); i++ {
		b.rows = append(b.rows, w.table.rows[i].values)
	}
	w.after(w.upTo(pick(w, time.Second, 6*time.Second)), func() { o.restore(b) })
}

func (o *operator) restore(b backup) {
	w := o.w
	w.note("restore of the backup of %s, with the table: %t", b.at.Sub(epoch), b.rows != nil)
	o.blind = true
	o.restores++
	w.ledger.stored = b.ledger
	w.judge.restored(b.orders, b.ledger.writes < w.ledger.witnessed)
	if b.rows != nil {
		w.table.end.Server = "restored " + strconv.Itoa(o.restores)
		w.relay.forget(b.logEnd)
		for _, in := range w.instances {
			if in.lock != nil {
				in.lock.until = 0
			}
		}
	}
	for i, v := range b.rows {
		r := w.table.rows[i]
		r.lostMove = max(r.lostMove, r.moved)
		if r.status != v.status {
			r.lostStatus = r.status
		}
		r.values = v
		if v.status == statusBooked {
			w.schedule(r)
		}
	}
	w.stir()
	// A person comes later than the forgotten calls' deadlines.
	wait := 2*(attempt.SendWindow+timeout) + w.upTo(3*time.Second)
	w.after(wait, func() { o.recover(b.at) })
	if w.chance(50) {
		o.stopAll(b, wait+time.Second)
	}
}

// stopAll keeps binlane down until after the recovery, as the docs advise.
func (o *operator) stopAll(b backup, length time.Duration) {
	w := o.w
	w.downUntil = w.clock + length
	for _, in := range w.instances {
		if !in.dead {
			in.crash()
		}
	}
	w.after(length, func() { w.rebalance(nil) })
	if b.rows != nil && w.strikes(faultRestoreAll, 100) {
		w.relay.topic, w.relay.published = b.topic, b.published
		w.relay.catchUp()
		w.judge.topicLost = true
	}
}

// recover takes the steps of ledger.Recovery, each in its own commit.
func (o *operator) recover(since time.Time) {
	w, l := o.w, o.w.ledger
	steps := []func(){
		func() {
			l.stopped, l.recoveredAt = true, w.now
			w.judge.stopped = true
		},
		func() {
			for _, e := range l.entries {
				if l.histories[e.Transfer].Recover(&e.Entry, e.changedAt, since) {
					l.touch(&e.Entry)
				}
			}
		},
		func() {
			for _, r := range w.table.rows {
				if r.asks() && l.histories[r.id].Unaccounted() {
					l.add(attempt.Entry{Transfer: r.id, User: r.user, Move: attempt.Move{Kind: attempt.KindRecovery, At: w.now}, State: transfer.StateSkipped, Suspect: true})
				}
			}
		},
		func() {
			l.stopped, o.restoring, o.blind = false, false, false
			l.writes++
			w.judge.recovered()
			w.stir()
		},
	}
	for i, step := range steps {
		w.after(time.Duration(i)*50*time.Millisecond, func() {
			w.note("recover, step %d", i+1)
			l.begin()
			step()
			l.commit()
		})
	}
}
