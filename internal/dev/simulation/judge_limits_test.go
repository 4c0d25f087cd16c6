package simulation

import (
	"slices"
	"time"
)

const (
	// mostIdleSteps allows for a step that only reads, or finds that a head has no turn.
	mostIdleSteps = 10
	// mostRemembered has the book, the three pages and two destinations' queues.
	mostRemembered = 32<<10 + 3*4096 + 2*256
)

func (j *judge) stepped(in *instance) {
	if in.idleSteps > mostIdleSteps {
		j.w.fail("instance %d spins: each step is due at once, and does nothing", in.id)
	}
	if count := in.machine.Remembered(); count > mostRemembered+4*j.w.limits.MaxInFlight {
		j.w.fail("instance %d has %d things in memory", in.id, count)
	}
}

// paced holds the calls of all instances to the rate. A restore takes the leases back too, so that two may share a tick until the recovery.
func (j *judge) paced(c *claim, sendAt time.Time) {
	if j.w.limits.Rate == 0 || j.blind {
		return
	}
	spacing := time.Duration(float64(time.Second) / j.w.limits.Rate)
	at, _ := slices.BinarySearchFunc(j.sendAts, sendAt, time.Time.Compare)
	if at > 0 && sendAt.Sub(j.sendAts[at-1]) < spacing || at < len(j.sendAts) && j.sendAts[at].Sub(sendAt) < spacing {
		j.w.fail("%s may leave closer to another call than the rate allows", c.key)
	}
	j.sendAts = slices.Insert(j.sendAts, at, sendAt)
}

func (j *judge) sent(c *call) {
	w, all, same, allowed := j.w, 1, 1, c.allowed
	if w.closed(c.destination) {
		w.fail("%s begins in a window", c.key)
	}
	for _, other := range w.bank.running {
		inTime := w.clock < other.sentAt+timeout
		if other.user == c.user && (inTime || other.sentAt > j.restoredAt && !j.harmless(other, c)) {
			w.fail("%s overlaps %s of the same user", c.key, other.key)
		}
		inTime = inTime && (!other.accepted || w.clock < other.acceptedAt)
		if inTime {
			all++
			allowed = max(allowed, other.allowed)
		}
		if inTime && other.destination == c.destination {
			same++
		}
	}
	if all > allowed || w.limits.PerDestination > 0 && same > w.limits.PerDestination {
		w.fail("with %s, %d calls are in flight, and %d to its destination", c.key, all, same)
	}
}

// harmless reports whether an idempotent repeat meets, or has settled, a call that runs past its deadline.
func (j *judge) harmless(overdue, c *call) bool {
	return j.w.rules.Idempotent && (overdue.key == c.key || j.w.table.row(overdue.transfer).executed(overdue.key) != nil)
}
