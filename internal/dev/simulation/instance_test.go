package simulation

import (
	"slices"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/platform/lane"
)

const sessionTimeout = 2 * time.Second

// instance is one process. Each of its loops is a chain of events, between any two of which it may crash or freeze.
type instance struct {
	w  *world
	id uint64

	dead        bool
	frozenUntil time.Duration
	// alarm is when it next looks for work, or 0.
	alarm time.Duration

	generation int
	owned      [partitions]grant
	fetching   [partitions]bool
	// out has the entries that are being looked up or written back.
	out []ref

	engine
}

// grant is a partition that an instance believes it owns. Its fence is 0 otherwise.
type grant struct {
	fence  uint64
	offset int
}

func (w *world) startInstance() {
	in := &instance{w: w, id: w.random.Uint64N(1 << 32)}
	in.page, in.running = lane.NewPage[string, head](w.pageSize), map[string]int{}
	in.frozenUntil, w.instances = w.downUntil, append(w.instances, in)
	w.rebalance(nil)
}

// rebalance deals the partitions out. A member that is frozen or cut off goes on with those that it had.
func (w *world) rebalance(cutOff *instance) {
	members := slices.DeleteFunc(slices.Clone(w.instances), func(in *instance) bool { return in.dead || in == cutOff || in.frozenUntil > w.clock })
	first := w.random.IntN(partitions)
	for i, in := range members {
		in.generation++
		generation := in.generation
		in.then(func() {
			if in.generation != generation {
				return
			}
			for p := range in.owned {
				in.owned[p] = (grant{})
				if (first+p)%len(members) == i {
					in.owned[p].fence, in.owned[p].offset = w.ledger.take(p)
				}
			}
			w.note("instance %x owns %v", in.id, in.owned)
			w.stir()
		})
	}
}

func (in *instance) lose(partition int, fence uint64) {
	if in.owned[partition].fence == fence {
		in.owned[partition] = grant{}
		in.w.rebalance(nil)
	}
}

func (in *instance) after(wait time.Duration, do func()) {
	in.w.after(wait, func() {
		switch {
		case in.dead:
		case in.frozenUntil > in.w.clock:
			in.after(in.frozenUntil-in.w.clock+in.w.upTo(5*time.Millisecond), do)
		default:
			do()
		}
	})
}

// then takes a loop's next step, unless a fault comes between.
func (in *instance) then(do func()) {
	w := in.w
	switch {
	case in.dead || in.frozenUntil > w.clock:
	case w.strikes(faultCrash, 2):
		in.crash()
	case w.strikes(faultFreeze, 3):
		in.freeze(w.upTo(pick(w, 2*time.Second, 12*time.Second)))
	}
	in.after(w.upTo(5*time.Millisecond), do)
}

func (in *instance) crash() {
	w := in.w
	w.note("instance %x crashes", in.id)
	in.dead = true
	in.unlock()
	w.judge.disturbed(0)
	w.after(w.upTo(sessionTimeout), func() { w.rebalance(nil) })
	w.after(w.upTo(2*sessionTimeout), func() {
		w.startInstance()
		w.instances = slices.DeleteFunc(w.instances, func(other *instance) bool { return other == in })
	})
}

func (in *instance) freeze(length time.Duration) {
	w := in.w
	w.note("instance %x freezes for %s", in.id, length)
	in.frozenUntil = w.clock + length
	w.judge.disturbed(length)
	if length > sessionTimeout {
		w.after(sessionTimeout, func() { w.rebalance(nil) })
		w.after(length+w.upTo(sessionTimeout), func() { w.rebalance(nil) })
	}
}

// stir stands in for polling: after a change, each instance soon looks for work.
func (w *world) stir() {
	for _, in := range w.instances {
		in.idle, in.notBefore = 0, 0
		in.wake(w.upTo(40 * time.Millisecond))
	}
}

func (in *instance) wake(wait time.Duration) {
	at := in.w.clock + max(wait, time.Microsecond)
	if in.alarm != 0 && in.alarm <= at {
		return
	}
	in.alarm = at
	in.after(at-in.w.clock, func() {
		if in.alarm == at {
			in.alarm = 0
			in.work()
		}
	})
}

// work starts each loop that has something to do.
func (in *instance) work() {
	w := in.w
	for p := range in.owned {
		in.fetch(p)
	}
	var due []head
	for _, e := range w.ledger.entries {
		lookUp := e.WantsLookup() && (w.rules.Lookups.Enabled || e.Chore == attempt.ChoreLookUp)
		if e.Chore == attempt.ChoreNone || e.Chore == attempt.ChoreDecide && !lookUp || in.owned[e.Partition].fence == 0 {
			continue
		}
		switch wait := e.DueAt.Sub(w.now); {
		case wait > time.Hour:
		case wait > 0:
			in.wake(wait)
		case lookUp:
			in.lookUp(&e.Entry)
		case e.Chore == attempt.ChoreWriteSuccess || e.Chore == attempt.ChoreWriteRefusal:
			in.writeBack(headOf(&e.Entry))
		default:
			due = append(due, headOf(&e.Entry))
		}
	}
	in.step(due)
}

func (in *instance) fetch(p int) {
	w, g := in.w, in.owned[p]
	records := w.relay.topic[p][g.offset:]
	if g.fence == 0 || in.fetching[p] || len(records) == 0 && w.ledger.owns(p, g) {
		return
	}
	in.fetching[p] = true
	enter := func() {
		in.fetching[p] = false
		switch in.wake(0); {
		case in.owned[p] != g:
		case !w.ledger.owns(p, g):
			in.lose(p, g.fence)
		default:
			w.ledger.intake(p, records, g.offset+len(records))
			if !w.strikes(faultLostCommit, 5) {
				in.owned[p].offset += len(records)
			}
		}
	}
	if len(records) == 0 {
		in.after(w.upTo(2*time.Second), enter) // an empty fetch waits, and the engine goes on meanwhile
	} else {
		in.then(enter)
	}
}

// begin reports whether the entry is in no loop's hands yet, and takes it.
func (in *instance) begin(r ref) bool {
	if slices.Contains(in.out, r) {
		return false
	}
	in.out = append(in.out, r)
	return true
}

func (in *instance) end(r ref) {
	in.out = slices.DeleteFunc(in.out, func(other ref) bool { return other == r })
	in.wake(in.w.upTo(40 * time.Millisecond))
}
