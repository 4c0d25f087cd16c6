package simulation

import (
	"context"
	"iter"
	"slices"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/machine"
	"github.com/binlane/binlane/internal/payout/step"
)

// instance is one process. Its steps run in a coroutine, which may crash or freeze at each round trip. All else is chains of events.
type instance struct {
	w       *world
	id      int
	machine *machine.Machine

	resume func() (struct{}, bool)
	yield  func(struct{}) bool
	// mail is what has come for the machine, which is told between two steps.
	mail []func()
	// alarm is when an instance that is asleep next wakes, or 0.
	asleep bool
	alarm  time.Duration

	// draining lasts until the calls in flight have returned, and the ledger has their answers.
	draining    bool
	inFlight    int
	dead        bool
	frozenUntil time.Duration

	// assigned is the group's word, until the instance has acted on it and is a member.
	assigned *assignment
	member   assignment
	fetched  map[int]int64
	// witnessed is what the process remembers of Kafka's counts.
	witnessed counts

	surveying  bool
	surveyedAt time.Time
	// slots is its max_in_flight. allowed is that too, or an earlier and higher one until the leases have followed.
	slots, allowed, surveysSinceReload int
	// out has the entries that are being looked up or written back, each with the number of its fact once it has one.
	out map[attempt.Ref]uint64

	// seen has the rows as the open step has checked them.
	seen       map[string]values
	recalledAt time.Duration
	// idleSteps counts the steps in a row that were due at once, and did nothing.
	idleSteps int
}

func (w *world) startInstance() {
	in := &instance{
		w: w, id: len(w.stops), machine: machine.New(w.rules, w.inFile, w.random.Uint64()), slots: w.inFile.MaxInFlight, allowed: w.inFile.MaxInFlight,
		frozenUntil: w.downUntil, asleep: true, witnessed: counts{}, out: map[attempt.Ref]uint64{},
	}
	resume, stop := iter.Pull(in.run)
	in.resume = resume
	w.instances, w.stops = append(w.instances, in), append(w.stops, stop)
	w.kafka.rebalance(nil)
}

func (in *instance) run(yield func(struct{}) bool) {
	w, m := in.w, in.machine
	in.yield = yield
	for !w.over {
		in.join()
		for _, deliver := range in.mail {
			deliver()
		}
		in.mail = in.mail[:0]
		if in.draining && in.inFlight+m.Unrecorded() == 0 {
			in.crash()
			return
		}
		in.fetch()
		in.doChores()
		surveyAt := in.survey()
		if next := m.Next(w.now); next.After(w.now) {
			in.sleep(min(next.Sub(w.now), surveyAt.Sub(w.now)))
			continue
		}
		in.seen = nil
		in.idleSteps++
		_, _ = step.Take(context.Background(), m, in) // the errors are the faults that were injected
		w.judge.stepped(in)
	}
}

// join takes the partitions that the group has given, and rejoins if they are lost.
func (in *instance) join() {
	w := in.w
	for in.assigned != nil && !w.over {
		in.member, in.assigned = *in.assigned, nil
		in.machine.Own(machine.Ownership{})
		if len(in.member.partitions) == 0 || in.roundTrip(faultFailedCommit) != nil {
			continue
		}
		owned := w.ledger.take(in.member.partitions)
		w.note("instance %d takes %v as %x", in.id, owned.Offsets, owned.Holder)
		w.judge.disturbed(0)
		in.fetched = w.ledger.recall(owned.Holder).Offsets
		if in.roundTrip(faultLostCommit) == nil {
			in.machine.Own(owned)
			in.surveyedAt = time.Time{}
		}
	}
	if in.machine.Holder() == 0 && len(in.member.partitions) > 0 {
		generation := in.member.generation
		in.member = assignment{}
		in.after(w.upTo(time.Second), func() {
			if w.kafka.generation == generation {
				w.kafka.rebalance(nil)
			}
		})
	}
}

func (in *instance) fetch() {
	w, m := in.w, in.machine
	for _, p := range in.member.partitions {
		for m.Holder() != 0 && m.Hungry() && !w.kafka.down() && in.fetched[p] < int64(len(w.relay.topic[p])) {
			records := w.relay.topic[p][in.fetched[p]:]
			records = records[:min(len(records), pick(w, 1, 3, 500))]
			in.fetched[p] += int64(len(records))
			m.Deliver(machine.Delivery{Holder: m.Holder(), Partition: p, Arrivals: slices.Clone(records), Next: in.fetched[p]})
		}
	}
}

// survey begins one if that is due, and returns when to ask again.
func (in *instance) survey() time.Time {
	w, m := in.w, in.machine
	if in.surveying || m.Holder() == 0 {
		return w.now.Add(time.Hour)
	}
	if at := in.surveyedAt.Add(m.SurveyPeriod(w.now)); at.After(w.now) {
		return at
	}
	in.surveying, in.surveyedAt = true, w.now
	inquiry, lag := m.Inquire(w.now), 2*time.Millisecond
	if w.strikes(faultSlowSurvey, 3) {
		lag = 2 * time.Second
		w.judge.disturbed(2 * lag)
	}
	in.idly(w.upTo(lag), func() {
		found, lost := w.ledger.survey(inquiry.Request), w.strikes(faultLostCommit, 2)
		in.idly(w.upTo(lag), func() {
			in.post(func() {
				in.surveying = false
				if !lost {
					m.Surveyed(inquiry, found, w.now)
					in.surveyed()
				}
			})
		})
	})
	return w.now.Add(time.Hour)
}

func (in *instance) post(deliver func()) {
	in.mail = append(in.mail, deliver)
	in.wake()
}

func (in *instance) wake() {
	if in.asleep {
		in.asleep = false
		in.resume()
	}
}

func (in *instance) sleep(length time.Duration) {
	in.asleep, in.idleSteps = true, 0
	if at := in.w.clock + length; in.alarm == 0 || at < in.alarm {
		in.alarm = at
		in.idly(length, func() {
			if in.alarm == at {
				in.alarm = 0
				in.wake()
			}
		})
	}
	in.yield(struct{}{})
}

// wait lets time pass in the coroutine. It is false once the run is over.
func (in *instance) wait(length time.Duration) bool {
	in.idly(length, func() { in.resume() })
	return in.yield(struct{}{})
}

// after is for what the run has to wait for, and idly for what goes on for ever.
func (in *instance) after(wait time.Duration, do func()) {
	in.w.after(wait, in.whenAble(in.after, do))
}

func (in *instance) idly(wait time.Duration, do func()) {
	in.w.idly(wait, in.whenAble(in.idly, do))
}

func (in *instance) whenAble(again func(time.Duration, func()), do func()) func() {
	return func() {
		switch {
		case in.dead:
		case in.frozenUntil > in.w.clock:
			again(in.frozenUntil-in.w.clock+in.w.upTo(5*time.Millisecond), do)
		default:
			do()
		}
	}
}

// then takes a chain's next step, unless a fault comes between.
func (in *instance) then(do func()) {
	in.stumble()
	in.after(in.w.upTo(5*time.Millisecond), do)
}

func (in *instance) stumble() {
	w := in.w
	switch {
	case in.dead || in.frozenUntil > w.clock:
	case w.chance(50) && w.strikes(faultCrash, 1):
		in.crash()
	case w.strikes(faultFreeze, 1):
		in.freeze(w.upTo(pick(w, 2*time.Second, 12*time.Second)))
	}
}

func (in *instance) crash() {
	w := in.w
	w.note("instance %d is gone", in.id)
	in.dead = true
	w.instances = slices.DeleteFunc(slices.Clone(w.instances), func(other *instance) bool { return other == in })
	w.judge.disturbed(0)
	w.kafka.rebalanceAfter(w.upTo(sessionTimeout))
	w.after(w.upTo(2*sessionTimeout), w.startInstance)
}

func (w *world) stopOne() {
	if len(w.instances) == 0 {
		return
	}
	in := pick(w, w.instances...)
	in.after(0, func() {
		in.post(func() {
			w.note("instance %d drains", in.id)
			in.draining = true
			in.machine.Drain()
		})
	})
}

func (in *instance) freeze(length time.Duration) {
	w := in.w
	w.note("instance %d freezes for %s", in.id, length)
	in.frozenUntil = w.clock + length
	w.judge.disturbed(length)
	if length > sessionTimeout {
		w.kafka.rebalanceAfter(sessionTimeout)
	}
	generation := w.kafka.generation
	w.after(length+w.upTo(sessionTimeout), func() {
		if w.kafka.generation != generation {
			w.kafka.rebalance(nil)
		}
	})
}

// stir has each instance soon look for records.
func (w *world) stir() {
	for _, in := range w.instances {
		in.after(w.upTo(20*time.Millisecond), in.wake)
	}
}
