package simulation

import (
	"slices"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/platform/lane"
	"github.com/binlane/binlane/transfer"
)

const (
	pageLife  = 250 * time.Millisecond
	checkLife = 5 * time.Second
	lockLife  = 8 * time.Second
	slotPoll  = 50 * time.Millisecond
)

// engine is that of package consumer. Where that guesses how much room there is, this one guesses at random.
type engine struct {
	page     *lane.Page[string, head]
	loadedAt time.Duration
	running  map[string]int
	waiting  map[string]int
	answers  []answer
	lock     *lock

	stepping bool
	// After a step that changed nothing it pauses, for twice as long each time.
	idle, notBefore time.Duration
}

func (in *instance) step(due []head) {
	w := in.w
	switch {
	case in.stepping || len(due) == 0 && len(in.answers) == 0:
		return
	case len(in.answers) == 0 && in.notBefore > w.clock:
		in.wake(in.notBefore - w.clock)
		return
	}
	in.stepping, in.idle = true, min(max(2*in.idle, slotPoll), 8*time.Second)
	in.notBefore = w.clock + in.idle
	heads := in.choose(due)
	in.then(func() {
		checkedAt, turns := w.now, in.check(heads)
		in.then(func() {
			marks := in.advance(turns, checkedAt)
			if len(marks) == 0 {
				in.finish()
				return
			}
			in.then(func() {
				if !in.mark(marks) {
					in.finish()
					return
				}
				in.then(func() {
					in.advance(marks, checkedAt)
					in.finish()
				})
			})
		})
	})
}

func (in *instance) finish() {
	in.unlock()
	in.stepping = false
	in.wake(0)
}

func (in *instance) unlock() {
	if in.lock != nil {
		in.lock.until, in.lock = 0, nil
	}
}

// choose is the agenda's. The page is kept from step to step, so its heads may be stale.
func (in *instance) choose(due []head) (chosen []head) {
	w := in.w
	slices.SortFunc(due, byDue)
	reload := w.clock-in.loadedAt >= pageLife || in.page.Due(w.now) == 0
	if reload {
		in.page.Clear()
		in.loadedAt = w.clock
	}
	free, counts := 1+w.random.IntN(w.limits.MaxInFlight+1), map[string]int{}
	in.waiting = map[string]int{}
	for _, h := range due {
		switch {
		case h.chore == attempt.ChoreAwait:
			chosen = append(chosen, h)
		case h.chore == attempt.ChoreCall && !h.queued:
			if reload {
				in.page.Put(h.user, h.due, h)
			}
		case counts[string(h.chore)+h.destination] < free:
			counts[string(h.chore)+h.destination]++
			chosen = append(chosen, h)
		case h.queued:
			in.waiting[h.destination] = w.pageSize
		}
	}
	var fresh []head
	if due := in.page.Due(w.now); due > 0 && w.ledger.gates[gate.Whole].Breaker.Tripped() && w.chance(50) {
		fresh = append(fresh, in.page.TakeAt(w.random.IntN(due)))
	} else {
		fresh = in.page.Take(w.now, free)
	}
	in.waiting[gate.Whole] = in.page.Due(w.now)
	if w.chance(50) {
		return append(fresh, chosen...)
	}
	return append(chosen, fresh...)
}

// check leaves the rows locked if they may be marked.
func (in *instance) check(heads []head) (turns []turn) {
	w := in.w
	var rows []*row
	for _, h := range heads {
		t := turn{ref: h.ref, partition: h.partition, fence: in.owned[h.partition].fence}
		if t.fence == 0 {
			continue
		}
		if r := w.table.row(h.transfer); h.chore == attempt.ChoreCall {
			t.row = w.table.check(r, h.user)
			if !w.table.locked(r) {
				t.seen, rows = r.values, append(rows, r)
			}
		}
		turns = append(turns, t)
	}
	if w.rules.Mark != "" {
		in.lock = &lock{until: w.clock + lockLife}
		for _, r := range rows {
			r.lock = in.lock
		}
	}
	return turns
}

// mark reports whether its transaction is known to have committed.
func (in *instance) mark(turns []turn) bool {
	w := in.w
	defer in.unlock()
	if in.lock.until <= w.clock || w.strikes(faultFailedCommit, 5) {
		return false
	}
	blocked := false
	for i, t := range turns {
		switch found := &turns[i].row; {
		case blocked:
			found.Finding = attempt.RowPassedOver
		case w.strikes(faultBlockedMark, 5):
			found.Finding, blocked = attempt.RowBlocked, true
		default:
			found.Finding, turns[i].seen.status = attempt.RowClaimed, statusClaimed
			w.table.set(w.table.row(t.transfer), statusClaimed)
		}
	}
	return !w.strikes(faultLostCommit, 5)
}

// advance commits the answers in hand and the turns, starts the calls, and returns the turns that need a mark.
func (in *instance) advance(turns []turn, checkedAt time.Time) []turn {
	w, l := in.w, in.w.ledger
	if len(in.answers) == 0 && len(turns) == 0 {
		return nil
	}
	failed, before := w.strikes(faultFailedCommit, 3), stored{}
	if failed {
		before = l.clone()
	}
	l.begin()
	p := l.advance(gate.Caller{Instance: in.id, Running: in.running, Waiting: in.waiting}, in.answers, turns)
	if failed {
		l.stored, l.touched = before, nil
	} else {
		l.commit()
		for _, a := range in.answers {
			w.judge.recorded(a)
		}
		for _, c := range p.claims {
			w.judge.claimed(c)
		}
	}
	if failed || w.strikes(faultLostCommit, 3) {
		w.judge.disturbed(timeout)
		for _, c := range p.claims {
			in.answers = append(in.answers, unsent(c))
		}
		return nil
	}
	in.answers = nil
	for _, t := range p.lost {
		in.lose(t.partition, t.fence)
	}
	for _, h := range p.heads {
		if !h.queued {
			in.page.Put(h.user, h.due, h)
		}
	}
	for _, c := range p.claims {
		if stale := checkedAt.Add(checkLife); stale.Before(c.sendBy) {
			c.sendBy = stale
		}
		in.call(c)
	}
	return p.marks
}

func unsent(c *claim) answer {
	return answer{ref: c.ref, Answer: attempt.Answer{Claim: c.id, Outcome: transfer.OutcomeNotExecuted, Cause: "not sent"}}
}
