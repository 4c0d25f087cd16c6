package simulation

import (
	"slices"
	"strconv"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/transfer"
)

type record struct {
	transfer, user, event string
	move                  attempt.Move
	stayed                bool
}

// relay publishes the binlog's moves on the topic, in order and at least once.
type relay struct {
	w         *world
	log       []record
	published int
	running   bool
	topic     [partitions][]record
}

func partitionOf(user string) int { return int(user[0]) % partitions }

func (r *relay) read(move record) {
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
	for ; r.published < len(r.log); r.published++ {
		r.publish(r.log[r.published])
	}
}

func (r *relay) publish(move record) {
	p := partitionOf(move.user)
	r.topic[p] = append(r.topic[p], move)
	r.w.stir()
}

// republish is a restart from a position that was saved earlier.
func (r *relay) republish() {
	r.published = r.w.random.IntN(r.published + 1)
	r.catchUp()
}

func (r *relay) replay() {
	for _, move := range r.log[r.w.random.IntN(r.published+1):r.published] {
		move.move.Kind = transfer.KindReplay
		r.publish(move)
	}
}

// sweep leaves no row out. The real one does only to spare records, from histories that may be stale.
func (r *relay) sweep() {
	var found []record
	for _, row := range r.w.table.rows {
		if row.status == statusTrigger {
			found = append(found, record{transfer: row.id, user: row.user, event: "sweep " + strconv.Itoa(r.w.random.Int())})
		}
	}
	r.w.after(r.w.upTo(time.Second), func() {
		r.catchUp()
		for _, swept := range found {
			swept.move = attempt.Move{Kind: transfer.KindSweep, At: r.w.now, Scheduled: true}
			r.publish(swept)
		}
	})
}

// forget drops the moves from offset on, which a restored server does not have. Kafka keeps those that it got.
func (r *relay) forget(offset uint64) {
	r.log = slices.DeleteFunc(r.log, func(move record) bool { return move.move.Start.Offset >= offset })
	r.published = min(r.published, len(r.log))
}
