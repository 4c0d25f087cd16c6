package simulation

import (
	"context"
	"errors"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/machine"
)

// This file makes an instance a step.World.

var errFault = errors.New("a fault")

// roundTrip is one way of one, on which the process may stumble and the fault may strike.
func (in *instance) roundTrip(f fault) error {
	in.stumble()
	if !in.wait(in.w.upTo(2*time.Millisecond)) || in.w.strikes(f, 2) {
		in.w.judge.disturbed(timeout)
		return errFault
	}
	return nil
}

// exchange does something on a server. After an error it may or may not have been done.
func (in *instance) exchange(failed, lost fault, do func()) error {
	if err := in.roundTrip(failed); err != nil {
		return err
	}
	do()
	return in.roundTrip(lost)
}

func (in *instance) Now() time.Time { return in.w.now }

func (in *instance) Recall(context.Context) (s *machine.Standing, err error) {
	in.idleSteps = 0
	err = in.exchange(faultFailedRead, faultFailedRead, func() {
		s = in.w.ledger.recall(in.machine.Holder())
		in.recalledAt = in.w.clock
		in.w.note("instance %d recalls: owner=%t", in.id, s != nil)
	})
	return s, err
}

func (in *instance) Verify(context.Context) bool {
	w, l := in.w, in.w.ledger
	if in.roundTrip(faultFailedWitness) != nil || w.kafka.down() {
		return false
	}
	in.witnessed.raise(w.kafka.committed)
	before := l.partitions
	if in.roundTrip(faultFailedRead) != nil || !l.compare(in.witnessed, before) {
		return false
	}
	own := counts{}
	for _, p := range in.member.partitions {
		own[p] = l.count(p)
	}
	return in.witness(own) && in.exchange(faultFailedCommit, faultLostCommit, func() {
		for p := range own {
			l.partitions[p].witnessed = true
		}
	}) == nil
}

func (in *instance) Witness(_ context.Context, count uint64) bool {
	return in.witness(counts{in.member.partitions[0]: count})
}

func (in *instance) witness(c counts) (taken bool) {
	in.witnessed.raise(c)
	err := in.exchange(faultFailedWitness, faultFailedWitness, func() { taken = in.w.kafka.commit(in.member.generation, c) })
	in.w.note("instance %d has %v witnessed: %t, %v", in.id, c, taken, err)
	return taken && err == nil
}

func (in *instance) Forward(_ context.Context, s machine.Strays) error {
	in.idleSteps = 0
	return in.exchange(faultFailedCommit, faultLostCommit, func() {
		in.w.note("instance %d forwards", in.id)
		in.w.ledger.forward(s)
	})
}

func (in *instance) Read(_ context.Context, wants machine.Wants) (found machine.Found, err error) {
	err = in.exchange(faultFailedRead, faultFailedRead, func() { found = in.w.ledger.read(in.machine.Holder(), wants) })
	return found, err
}

func (in *instance) Check(_ context.Context, c machine.Check) (machine.Rows, error) {
	w, rows := in.w, machine.Rows{Found: map[machine.Question]attempt.Row{}}
	in.seen = map[string]values{}
	if len(c.Marks) > 0 && w.strikes(faultLateMark, 15) {
		w.race(c.Marks)
		w.after(w.upTo(pick(w, time.Second, 5*time.Second)), func() { w.table.mark(c) })
		return rows, errFault
	}
	if len(c.Marks) > 0 {
		in.dawdle(c.Marks)
		var marked map[machine.Question]attempt.Row
		err := in.exchange(faultFailedCheck, faultFailedCheck, func() {
			marked, rows.At = w.table.mark(c), w.table.now()
			in.see(c.Marks)
		})
		if err != nil {
			return rows, err
		}
		rows.Found = marked
	}
	if len(c.Reads) == 0 {
		return rows, nil
	}
	if w.strikes(faultLargeRows, 5) {
		c.Reads = c.Reads[:1+w.random.IntN(len(c.Reads))]
	}
	var found []attempt.Row
	err := in.exchange(faultFailedCheck, faultFailedCheck, func() {
		rows.At = w.table.now()
		in.see(c.Reads)
		for _, q := range c.Reads {
			found = append(found, w.table.check(q))
		}
	})
	if err != nil {
		return rows, err
	}
	for i, q := range c.Reads {
		rows.Found[q] = found[i]
	}
	in.dawdle(c.Reads)
	return rows, nil
}

// dawdle gives others the time to act on a row, between two parts of a step.
func (in *instance) dawdle(rows []machine.Question) {
	if in.w.strikes(faultRace, 15) {
		in.w.race(rows)
		in.w.judge.disturbed(timeout)
		in.wait(in.w.upTo(timeout))
	}
}

func (in *instance) see(questions []machine.Question) {
	for _, q := range questions {
		in.seen[q.Transfer] = in.w.table.row(q.Transfer).values
	}
}

func (in *instance) Commit(_ context.Context, s machine.Step) (receipt machine.Receipt, refusal error) {
	w, holder, seen, recalledAt := in.w, in.machine.Holder(), in.seen, in.recalledAt
	in.idleSteps = 0
	commit := func() {
		w.note("instance %d commits", in.id)
		receipt, refusal = w.ledger.commit(holder, s)
		if refusal != nil {
			w.note("  refused")
			return
		}
		w.judge.committed(s, seen, recalledAt)
	}
	if w.strikes(faultLateCommit, 2) {
		lag := w.upTo(2 * time.Second)
		w.judge.disturbed(lag)
		w.lateCommitAt = max(w.lateCommitAt, w.clock+lag)
		restores := w.operator.restores
		w.after(lag, func() {
			if w.operator.restores == restores { // no transaction outlives a restore
				commit()
			}
		})
		return machine.Receipt{}, errFault
	}
	if w.commitLag > 0 && !in.wait(w.commitLag) {
		return machine.Receipt{}, errFault
	}
	if err := in.exchange(faultFailedCommit, faultLostCommit, commit); err != nil {
		return machine.Receipt{}, err
	}
	return receipt, refusal
}
