package simulation

import (
	"slices"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/payout/machine"
)

// partition is the ledger's row for one. All of a holder's have the same fence.
type partition struct {
	holder gate.Holder
	fence  uint64
	offset int64
	claims uint64
	// witnessed means that Kafka has been given a count for it.
	witnessed bool
}

func (l *ledger) count(partition int) uint64 { return l.writes + l.partitions[partition].claims<<16 }

func (l *ledger) ownedBy(holder gate.Holder) (owned []int) {
	for i, p := range l.partitions {
		if p.holder == holder {
			owned = append(owned, i)
		}
	}
	return owned
}

// moveFence does not count up, since a restored ledger would then come to the same fence again.
func (l *ledger) moveFence(holder gate.Holder) {
	fence := l.w.random.Uint64() | 1
	for _, i := range l.ownedBy(holder) {
		l.partitions[i].fence = fence
	}
}

func (l *ledger) moveFences() {
	for _, p := range l.partitions {
		l.moveFence(p.holder)
	}
}

func (l *ledger) void(holder gate.Holder) {
	for _, i := range l.ownedBy(holder) {
		l.partitions[i].holder = 0
	}
}

func (l *ledger) take(taken []int) machine.Ownership {
	holder := gate.Holder(l.w.random.Uint32() | 1)
	for _, i := range taken {
		l.void(l.partitions[i].holder)
		l.partitions[i].holder = holder
	}
	l.moveFence(holder)
	return machine.Ownership{Holder: holder, Offsets: l.recall(holder).Offsets, Hashed: l.hashed, Origin: epoch}
}

func (l *ledger) recall(holder gate.Holder) *machine.Standing {
	s := &machine.Standing{Offsets: map[int]int64{}, Numbers: l.numbers, Gates: l.board.Clone().Gates, Stopped: l.stopped, RecoveredAt: l.recoveredAt}
	for _, i := range l.ownedBy(holder) {
		s.Fence, s.Offsets[i] = l.partitions[i].fence, l.partitions[i].offset
	}
	if s.Fence == 0 {
		return nil
	}
	for _, e := range l.chores[attempt.ChoreCall] {
		if e.Queued && !slices.Contains(s.Queues, e.Destination) {
			s.Queues = append(s.Queues, e.Destination)
		}
	}
	slices.Sort(s.Queues)
	return s
}

func (l *ledger) survey(r gate.Request) machine.Survey {
	w, s := l.w, machine.Survey{Numbers: l.numbers}
	var owners []gate.Holder
	for _, p := range l.partitions {
		if p.holder == r.Lease.Holder {
			s.Fence = p.fence
		}
		if p.holder != 0 {
			owners = append(owners, p.holder)
		}
	}
	running := gate.Running{}
	for _, e := range l.chores[attempt.ChoreAwait] {
		if e.DueAt.After(w.now) {
			running.Add(gate.HolderOf(e.Claim), e.Destination, 1)
		}
	}
	l.board.Deal(r, owners, running, w.now)
	s.Board = l.board.Clone()
	w.reach(reachedSharing, len(l.board.Leases) > 1)
	w.reach(reachedSpent, l.board.Gates[gate.Whole].Breaker.Spent())
	return s
}

// compare stops a ledger that lacks what was witnessed, or whose witness is gone. The flags
// are from before Kafka was asked, since another owner may have planted its count meanwhile.
func (l *ledger) compare(witnessed counts, before [partitions]partition) (whole bool) {
	for i, p := range before {
		count, known := witnessed[i]
		if count <= l.count(i) && (known || !p.witnessed) {
			continue
		}
		if !l.stopped {
			l.w.note("ledger: stopped")
			l.w.reach(reachedStop, known)
			l.w.reach(reachedNoWitness, !known)
			l.stopped = true
			l.moveFences()
		}
		return false
	}
	return true
}

// repartition waits until every record is taken in, as the command does.
func (l *ledger) repartition() {
	w := l.w
	if !l.caughtUp() || w.operator.restoring {
		return
	}
	// A former relay may still repeat some records, on the partitions that their users had.
	former, repeats := l.hashed, slices.Clone(w.relay.log[max(0, len(w.relay.log)-10):])
	w.after(w.upTo(time.Second), func() { w.relay.publish(former, repeats...) })
	l.hashed = 1 + l.hashed%partitions
	w.note("repartition to %d", l.hashed)
	for _, p := range l.partitions {
		l.void(p.holder)
	}
}
