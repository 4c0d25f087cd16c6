package simulation

import (
	"slices"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/payout/machine"
	"github.com/binlane/binlane/internal/payout/step"
)

// commit takes an owner's step.
func (l *ledger) commit(holder gate.Holder, s machine.Step) (machine.Receipt, error) {
	owned := l.ownedBy(holder)
	if len(owned) == 0 || l.partitions[owned[0]].fence != s.Fence {
		l.w.reach(reachedFence, true)
		return machine.Receipt{}, step.ErrOutdated
	}
	if i := slices.IndexFunc(s.Changes, l.outdated); i >= 0 {
		l.w.note("  entry %d of transfer %s is outdated", s.Changes[i].Entry.Seq, s.Changes[i].Entry.Transfer)
		l.w.reach(reachedRevision, true)
		return machine.Receipt{}, step.ErrOutdated
	}
	l.store(s)
	for i, offset := range s.Offsets {
		l.partitions[i].offset = offset
	}
	lowest := &l.partitions[owned[0]]
	if s.Claims {
		lowest.claims++
	}
	l.moveFence(holder)
	return machine.Receipt{Fence: lowest.fence, At: l.w.now, Count: l.count(owned[0])}, nil
}

func (l *ledger) outdated(c machine.Change) bool {
	h := l.histories[c.Entry.Transfer]
	if c.Was == nil {
		return c.Entry.Ordinal < len(h)
	}
	return c.Entry.Ordinal >= len(h) || h[c.Entry.Ordinal].Revision != c.Was.Revision
}

// edit changes some transfers in one transaction, whoever has their lanes.
func (l *ledger) edit(transfers []string, change func(*machine.Book)) {
	book, wants := machine.NewBook(l.w.rules, l.recoveredAt, l.numbers, l.hashed), machine.Wants{Transfers: transfers}
	book.Learn(wants, l.read(0, wants))
	change(book)
	for wants := range book.Lead() {
		book.Learn(wants, l.read(0, wants))
	}
	s := book.Close()
	l.store(s)
	for _, c := range s.Changes {
		l.moveFence(l.home(c.Entry.User).holder)
	}
	for _, destination := range s.Settled {
		l.board.Gates.Apply(gate.Event{Kind: gate.Settled, Destination: destination, At: l.w.now})
	}
}

func (l *ledger) forward(s machine.Strays) {
	var transfers []string
	for _, f := range s.Facts {
		transfers = append(transfers, f.Subject().Transfer)
	}
	for _, a := range s.Arrivals {
		transfers = append(transfers, a.Transfer)
	}
	l.w.reach(reachedStrayFact, len(s.Facts) > 0)
	l.w.reach(reachedStrayRecord, len(s.Arrivals) > 0)
	l.edit(transfers, func(b *machine.Book) {
		for _, f := range s.Facts {
			b.Apply(f, l.w.now)
		}
		for _, a := range s.Arrivals {
			b.Enter(a, l.w.now)
		}
	})
}

func (l *ledger) store(s machine.Step) {
	w := l.w
	for _, c := range s.Changes {
		e := detached(c.Entry)
		(&machine.Step{Changes: []machine.Change{{Entry: &e}}}).Date(w.now)
		if other := l.bySeq[e.Seq]; other != nil && (c.Was == nil || other.Transfer != e.Transfer) {
			w.fail("two entries have the number %d", e.Seq)
		}
		if e.PayloadStep == s.Numbers.Step {
			l.payloads[payloadKey{e.PayloadStep, e.Seq}] = payload{c.Entry.Body, c.Entry.Fields}
		}
		l.put(e)
		w.reached.states[e.State]++
		w.reach(reachedQueue, e.Queued)
		w.reach(reachedFinal, e.Reason.Code == attempt.CodeFinal)
		w.reach(reachedOverdue, e.Reason.Code == attempt.CodeAcceptedTooOld)
		l.note(&e)
	}
	l.numbers.Entry = max(l.numbers.Entry, s.Numbers.Entry)
	l.numbers.Step = max(l.numbers.Step, s.Numbers.Step)
	for _, c := range s.Changes {
		l.checkShape(l.bySeq[c.Entry.Seq])
	}
	for _, a := range s.Answers {
		w.reach(reachedLookup, a.Lookup)
		if !a.Lookup {
			claim := l.bySeq[a.Seq].Claim
			w.reach(reachedLateAnswer, claim != 0 && claim != a.Claim)
			w.judge.recorded(a)
		}
	}
	w.judge.allowance += len(s.Settled)
}

// checkShape holds an entry's lane and history to the invariants of package machine.
func (l *ledger) checkShape(e *attempt.Entry) {
	lane := l.lanes[e.User]
	switch {
	case len(lane) > 0 && lane[0].Chore == attempt.ChoreNone:
		l.w.fail("the lane of user %s has no head", e.User)
	case len(lane) > 1 && lane[1].Chore != attempt.ChoreNone, e.InLane() && e.Chore != attempt.ChoreNone && e != lane[0]:
		l.w.fail("the lane of user %s has two heads", e.User)
	case e.State.Open() && l.histories[e.Transfer].Find(func(other *attempt.Entry) bool { return other != e && other.State.Open() }) != nil:
		l.w.fail("transfer %s has two open attempts", e.Transfer)
	}
}
