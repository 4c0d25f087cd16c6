package simulation

import (
	"maps"
	"slices"
	"time"

	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/transfer"
)

// orders are the operator's that stand. A restore takes them back to those of the backup.
type orders struct {
	paused      gate.Gates
	excludedIDs []string
	lifted      []*call
}

func (o orders) standing() orders {
	return orders{maps.Clone(o.paused), slices.Clone(o.excludedIDs), slices.Clone(o.lifted)}
}

func without(names []string, name string) []string {
	return slices.DeleteFunc(names, func(other string) bool { return other == name })
}

func (j *judge) steered(name string, to gate.Gate) {
	j.paused.Set(name, gate.Gate{Paused: to.Paused, Until: to.Until})
	if !to.Paused {
		j.disturbed(0)
	}
}

// pausedAt reports whether a gate is paused now.
func (j *judge) pausedAt(name string) bool {
	g := j.paused[name]
	ended := !g.Until.IsZero() && !g.Until.After(j.w.now)
	j.w.reach(reachedEndedPause, ended)
	return g.Paused && !ended
}

func (j *judge) excluded(r *row) { r.decided, j.excludedIDs = true, append(j.excludedIDs, r.id) }

// replaced notes that a new row has taken a paid one's id.
func (j *judge) replaced(r *row) {
	r.account = account{earlier: append(r.earlier, r.calls...), unconfirmed: true}
	j.excludedIDs = without(j.excludedIDs, r.id)
}

func (j *judge) retried(r *row) {
	r.unconfirmed = false
	r.decided, j.lifted, j.excludedIDs = true, append(j.lifted, r.refusal), without(j.excludedIDs, r.id)
}

// rejectedByOperator takes the operator's word on a suspect for every move so far.
func (j *judge) rejectedByOperator(r *row) {
	r.refusal = &call{claim: &claim{user: r.user, seen: r.values}, outcome: transfer.OutcomeRejected}
}

// restored notes that the ledger has lost the claims from a time on.
func (j *judge) restored(to orders, backedUpAt time.Duration) {
	j.orders, j.restoredAt, j.blind = to, j.w.clock, true
	noticed := false
	for _, c := range j.claims {
		if c.madeAt >= backedUpAt {
			c.forgotten = true
			j.restoredAt = max(j.restoredAt, c.deadline-timeout)
			noticed = noticed || c.permitted
		}
	}
	if noticed {
		j.lostAt = j.w.clock
	}
	j.unnoticed = j.unnoticed || !noticed
	j.recoveredAt = 1 << 62
	j.disturbed(0)
}

func (j *judge) recovering() { j.stopped, j.recoveredAt = true, 1<<62 }

func (j *judge) recovered() {
	j.stopped, j.blind = false, false
	j.lostAt, j.recoveredAt = 0, j.w.table.end.Offset
}
