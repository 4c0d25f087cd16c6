package simulation

import (
	"slices"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/gate"
)

type answer struct {
	ref
	attempt.Answer
	// refused means that the service itself answered.
	refused bool
}

type turn struct {
	ref
	partition int
	fence     uint64
	row       attempt.Row
	// seen is the row at its check, for the judge. It is zero without a check.
	seen values
}

// claim is the permission to make one call.
type claim struct {
	ref
	id                           uint64
	key, body, user, destination string
	madeAt, sendAt, sendBy       time.Time
	seen                         values
}

type progress struct {
	claims []*claim
	marks  []turn
	heads  []head
	lost   []turn
}

// advance is Ledger.Advance, up to its commit.
func (l *ledger) advance(caller gate.Caller, answers []answer, turns []turn) (p progress) {
	w, rules := l.w, l.w.rules
	rules.RecoveredAt = l.recoveredAt
	passage := gate.Passage{
		Rules: &rules, Limits: w.limits, Caller: caller, Now: w.now, Stopped: l.stopped, NextCallAt: l.nextCallAt,
		Gates: l.gatesOf(answers, turns), Taken: l.taken(),
	}
	var users []string
	apply := func(e *attempt.Entry, rule func()) {
		l.apply(e, rule)
		if e.Chore != attempt.ChoreAwait && !slices.Contains(users, e.User) {
			users = append(users, e.User)
		}
	}
	for _, a := range answers {
		if e := l.find(a.ref); e != nil {
			w.reach(reachedLateAnswer, e.Claim != 0 && e.Claim != a.Claim)
			apply(e, func() { passage.Answer(e, a.Answer, a.refused) })
		}
	}
	for _, t := range turns {
		e, action := l.find(t.ref), attempt.ActionNone
		if l.fences[t.partition] != t.fence {
			p.lost = append(p.lost, t)
		} else if e != nil && e.Partition == t.partition {
			if e.Chore == attempt.ChoreRepeat {
				t.seen = values{} // it has become a repeat since the check
			}
			apply(e, func() { action = passage.Turn(e, l.histories[e.Transfer], t.row, 1+w.random.Uint64N(1<<62)) })
		}
		switch action {
		case attempt.ActionMark:
			p.marks = append(p.marks, t)
		case attempt.ActionSend:
			p.claims = append(p.claims, &claim{
				ref: t.ref, id: e.Claim, key: rules.Key(e.Transfer, e.Attempt), body: string(e.Body), user: e.RowUser(), destination: e.Destination,
				madeAt: w.now, sendAt: rules.SendBy(e).Add(-attempt.SendWindow), sendBy: rules.SendBy(e), seen: t.seen,
			})
		}
	}
	due := 0
	for _, user := range users {
		if e := l.promote(user); e != nil {
			p.heads = append(p.heads, headOf(e))
			if !e.Queued && !e.DueAt.After(w.now) {
				due++
			}
		}
	}
	passage.Close(due)
	l.nextCallAt, l.writes = passage.NextCallAt, l.writes+len(p.claims)+len(p.marks)
	w.reach(reachedFence, len(p.lost) > 0)
	w.reach(reachedSharing, len(l.gates[gate.Whole].Demands) > 1)
	w.reach(reachedSpent, l.gates[gate.Whole].Breaker.Spent())
	return p
}

// apply keeps only a change that the real step would notice.
func (l *ledger) apply(e *attempt.Entry, rule func()) {
	before := *e
	rule()
	if e.State != before.State || e.Chore != before.Chore || e.Claim != before.Claim || e.Marked != before.Marked || e.MarkedAs != before.MarkedAs ||
		e.Queued != before.Queued || e.Destination != before.Destination || e.Suspect != before.Suspect ||
		e.Reason != before.Reason || e.Checked != before.Checked || !e.DueAt.Equal(before.DueAt) {
		l.touch(e)
		l.w.reach(reachedQueue, e.Queued)
	} else if !slices.Contains(l.touched, l.entries[e.Seq-1]) {
		*e = before
	}
}

// gatesOf returns only the gates that the real step would load.
func (l *ledger) gatesOf(answers []answer, turns []turn) map[string]*gate.Gate {
	if len(l.gates) == 1 {
		return l.gates
	}
	gates := map[string]*gate.Gate{gate.Whole: l.gates[gate.Whole]}
	load := func(transferID string) {
		for _, e := range l.histories[transferID] {
			gates[e.Destination] = l.gates[e.Destination]
		}
	}
	for _, a := range answers {
		load(a.transfer)
	}
	for _, t := range turns {
		load(t.transfer)
		gates[t.row.Destination] = l.gates[t.row.Destination]
	}
	return gates
}

func (l *ledger) taken() map[string]int {
	taken := map[string]int{}
	for _, e := range l.entries {
		if e.Chore == attempt.ChoreAwait && e.DueAt.After(l.w.now) {
			for _, name := range gate.Of(e.Destination) {
				taken[name]++
			}
		}
	}
	return taken
}

func (l *ledger) lookedUp(r ref, found attempt.Lookup) {
	l.begin()
	defer l.commit()
	e := l.find(r)
	if e == nil {
		return
	}
	from := e.State
	l.w.rules.LookedUp(e, found, l.w.now)
	l.touch(e)
	if e.State != from {
		l.w.reach(reachedLookup, true)
		l.settle(e)
		l.promote(e.User)
	}
}

func (l *ledger) settle(e *attempt.Entry) {
	gate.Settle(l.gates, e, l.w.now)
	l.w.judge.settled()
}

func (l *ledger) wrote(h head, done bool) {
	l.begin()
	defer l.commit()
	e := l.find(h.ref)
	if e == nil || e.Chore != h.chore {
		return
	}
	l.touch(e)
	if done {
		e.Wrote()
	} else {
		e.WriteLater(l.w.now)
	}
}
