package simulation

import (
	"slices"
	"strconv"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/machine"
)

type backup struct {
	at     time.Time
	ledger stored
	orders orders
	// rows is nil if the table is on another server.
	rows   []values
	logEnd uint64

	topic     [partitions][]machine.Arrival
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
	w.judge.restored(b.orders, b.at.Sub(epoch))
	if b.rows != nil {
		w.table.end.Server = "restored " + strconv.Itoa(o.restores)
		w.relay.forget(b.logEnd)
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
	wait := w.judge.restoredAt - w.clock + 2*(attempt.SendWindow+timeout) + w.upTo(3*time.Second)
	w.after(wait, func() { o.recover(b.at) })
	switch w.random.IntN(3) {
	case 0:
		o.stopAll(b, wait+time.Second)
	case 1:
		o.restartAll(b)
	}
}

// restartAll leaves only Kafka to tell of the loss. Its offsets may be gone too, if the ledger knows that it had some.
func (o *operator) restartAll(b backup) {
	w := o.w
	for _, in := range w.instances {
		in.crash()
	}
	if slices.ContainsFunc(b.ledger.partitions[:], func(p partition) bool { return p.witnessed }) && w.strikes(faultNoOffsets, 50) {
		clear(w.kafka.committed)
	}
}

// stopAll keeps binlane down until after the recovery, as the docs advise.
func (o *operator) stopAll(b backup, length time.Duration) {
	w := o.w
	w.downUntil = w.clock + length
	for _, in := range w.instances {
		in.crash()
	}
	w.kafka.rebalanceAfter(length)
	if b.rows != nil && w.strikes(faultRestoreAll, 100) {
		w.relay.topic, w.relay.published = b.topic, b.published
		w.relay.catchUp()
		w.judge.topicLost = true
	}
}

// recover takes the steps of ledger.Recovery, each in its own commit.
func (o *operator) recover(since time.Time) {
	w, l := o.w, o.w.ledger
	o.restoring, o.blind = true, true
	steps := []func(){
		func() {
			l.stopped, l.recoveredAt = true, w.now
			l.writes += w.kafka.highest + 1<<32
			for i := range l.partitions {
				l.partitions[i].witnessed = false
			}
			w.judge.recovering()
		},
		func() {
			for _, e := range l.entries {
				l.edit([]string{e.Transfer}, func(b *machine.Book) { b.Recover(e.Ref(), since) })
			}
		},
		func() {
			event := "recovery " + strconv.Itoa(w.random.Int())
			for _, r := range w.table.rows {
				if r.asks() {
					l.edit([]string{r.id}, func(b *machine.Book) {
						b.RecoverRow(machine.Arrival{Transfer: r.id, User: r.user, Event: event}, w.now)
					})
				}
			}
		},
		func() {
			l.stopped, o.restoring, o.blind = false, false, false
			w.judge.recovered()
		},
	}
	for i, step := range steps {
		w.after(time.Duration(i)*50*time.Millisecond, func() {
			w.note("recover, step %d", i+1)
			step()
			l.moveFences()
		})
	}
}
