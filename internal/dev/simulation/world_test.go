package simulation

import (
	"container/heap"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"time"
)

// longestCalm ends a run that never comes to rest after its storm.
const longestCalm = 20 * time.Minute

var epoch = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)

// world is one run. Faults strike during its storm, and then it runs until nothing is left to do.
type world struct {
	settings
	random  *rand.Rand
	reached *coverage

	clock  time.Duration
	now    time.Time
	queue  eventQueue
	events int
	// pending counts the events that the run has to wait for.
	pending int
	over    bool
	// downUntil is when binlane, with its scheduler, may start again.
	downUntil time.Duration
	// lateCommitAt is when the last commit arrives that has failed for its sender.
	lateCommitAt time.Duration

	table     *table
	relay     *relay
	kafka     *kafka
	ledger    *ledger
	instances []*instance
	bank      *bank
	operator  *operator
	judge     *judge

	// stops end the instances' coroutines.
	stops []func()

	tracing bool
	trace   []string
	failure string
}

func run(seed uint64, reached *coverage, tracing bool) *world {
	w := &world{random: rand.New(rand.NewPCG(seed, 0)), reached: reached, now: epoch, tracing: tracing}
	w.chooseSettings(seed)
	w.table, w.relay, w.ledger = newTable(w), &relay{w: w}, newLedger(w)
	w.bank, w.operator, w.judge = &bank{w: w}, &operator{w: w}, newJudge(w)
	w.kafka = &kafka{w: w, committed: counts{}}
	for range w.instanceCount {
		w.startInstance()
	}
	w.book()
	w.planFaults()
	w.operator.watch()
	w.play()
	w.judge.close()
	return w
}

func (w *world) play() {
	defer func() {
		if cause := recover(); cause != nil {
			w.fail("panic: %v\n%s", cause, debug.Stack())
		}
		w.over = true
		for _, stop := range w.stops {
			stop()
		}
	}()
	for !w.over {
		next := w.queue[0]
		heap.Pop(&w.queue)
		w.clock, w.now = next.at, epoch.Add(next.at)
		next.do()
		if w.clock > w.storm+longestCalm {
			w.ledger.noteUnfinished()
			w.fail("the run does not come to rest")
		}
	}
}

// atRest reports whether nothing is left but the instances' surveys.
func (w *world) atRest() bool {
	unrecorded := func(in *instance) bool { return in.machine.Unrecorded() > 0 }
	return w.pending == 0 && w.ledger.finished() && !slices.ContainsFunc(w.instances, unrecorded)
}

func (w *world) after(wait time.Duration, do func()) {
	w.pending++
	w.idly(wait, func() {
		w.pending--
		do()
	})
}

// idly plans an event that the run does not wait for.
func (w *world) idly(wait time.Duration, do func()) {
	w.events++
	heap.Push(&w.queue, &event{w.clock + max(wait, 0), w.events, do})
}

func (w *world) stormy() bool { return w.clock < w.storm }

func (w *world) chance(percent int) bool { return w.random.IntN(100) < percent }

// upTo returns a time above 0 and below limit.
func (w *world) upTo(limit time.Duration) time.Duration {
	return time.Microsecond * time.Duration(1+w.random.Int64N(limit.Microseconds()-1))
}

func pick[T comparable](w *world, among ...T) T { return among[w.random.IntN(len(among))] }

func (w *world) note(format string, args ...any) {
	if w.tracing && !w.over {
		w.trace = append(w.trace, fmt.Sprintf("%10.6f ", w.clock.Seconds())+fmt.Sprintf(format, args...))
	}
}

func (w *world) fail(format string, args ...any) {
	if w.failure == "" {
		w.failure, w.over = fmt.Sprintf(format, args...), true
	}
}

func (w *world) reach(m milestone, reached bool) {
	if reached {
		w.reached.milestones[m]++
	}
}

type event struct {
	at     time.Duration
	number int
	do     func()
}

type eventQueue []*event

func (q eventQueue) Len() int      { return len(q) }
func (q eventQueue) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q eventQueue) Less(i, j int) bool {
	return q[i].at < q[j].at || q[i].at == q[j].at && q[i].number < q[j].number
}
func (q *eventQueue) Push(e any) { *q = append(*q, e.(*event)) }
func (q *eventQueue) Pop() any {
	*q = (*q)[:len(*q)-1]
	return nil
}
