package simulation

import (
	"slices"
	"strconv"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/machine"
	"github.com/binlane/binlane/transfer"
)

// relay publishes the binlog's moves on the topic, in order and at least once.
type relay struct {
	w         *world
	log       []machine.Arrival
	published int
	running   bool
	topic     [partitions][]machine.Arrival
}

func (r *relay) read(move machine.Arrival) {
	r.log = append(r.log, move)
	if r.running {
		return
	}
	lag := 20 * time.Millisecond
	r.running = true
	if r.w.strikes(faultSlowRelay, 20) {
		lag = 4 * time.Second
	}
	r.w.after(r.w.upTo(lag), func() {
		r.running = false
		r.catchUp()
	})
}

func (r *relay) catchUp() {
	if r.w.kafka.down() {
		r.w.after(r.w.kafka.downUntil-r.w.clock, r.catchUp)
		return
	}
	r.publish(r.w.ledger.hashed, r.log[r.published:]...)
	r.published = len(r.log)
}

func (r *relay) publish(hashed int, moves ...machine.Arrival) {
	for _, move := range moves {
		p := machine.Home(move.User, hashed)
		move.Partition, move.Offset = p, int64(len(r.topic[p]))
		r.topic[p] = append(r.topic[p], move)
	}
	r.w.stir()
}

// republish is a restart from a position that was saved earlier.
func (r *relay) republish() {
	r.published = r.w.random.IntN(r.published + 1)
	r.catchUp()
}

func (r *relay) replay() {
	moves := slices.Clone(r.log[r.w.random.IntN(r.published+1):r.published])
	for i := range moves {
		moves[i].Move.Kind = transfer.KindReplay
	}
	r.publish(r.w.ledger.hashed, moves...)
}

// sweep leaves no row out. The real one does only to spare records, from histories that may be stale.
func (r *relay) sweep() {
	var found []machine.Arrival
	for _, row := range r.w.table.rows {
		if row.status == statusTrigger {
			found = append(found, machine.Arrival{Transfer: row.id, User: row.user, Event: "sweep " + strconv.Itoa(r.w.random.Int())})
		}
	}
	r.w.after(r.w.upTo(time.Second), func() {
		r.catchUp()
		if r.w.kafka.down() {
			return
		}
		for i := range found {
			found[i].Move = attempt.Move{Kind: transfer.KindSweep, At: r.w.now, Scheduled: true}
		}
		r.publish(r.w.ledger.hashed, found...)
	})
}

// forget drops the moves from offset on, which a restored server does not have. Kafka keeps those that it got.
func (r *relay) forget(offset uint64) {
	r.log = slices.DeleteFunc(r.log, func(move machine.Arrival) bool { return move.Move.Start.Offset >= offset })
	r.published = min(r.published, len(r.log))
}
