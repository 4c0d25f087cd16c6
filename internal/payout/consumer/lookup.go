package consumer

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/executor"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/payout/machine"
)

const (
	lookupPoll   = 250 * time.Millisecond
	leftoverPoll = 5 * time.Second
	// Doubts come with an executor in trouble. So an instance has at most so many of their lookups out, and begins them so far apart.
	mostDoubtLookups = 8
	doubtSpacing     = 20 * time.Millisecond
	// mostFollowed bounds the lookups of accepted calls that it has out.
	mostFollowed = 256
	// lookupBytes bounds the fields that are read for lookups at once, and that those which are out may keep.
	lookupBytes = 4 << 20
)

// lookupLoop asks the executor about calls that have no outcome. A lookup moves no money, so it
// needs no claim and takes no slot, and goes on while calls are paused. It waits for a window, in which the executor would not answer.
type lookupLoop struct {
	*Consumer
	chores []attempt.Chore
	// most and spacing bound the lookups, as the limits on calls do too.
	most    int
	spacing time.Duration
	period  time.Duration

	mu sync.Mutex
	// out has the entries that are being looked up, by their Seq.
	out map[uint64]*attempt.Entry
	// ended wakes the loop while more is due than it has room for.
	ended signal
}

// lookupLoops returns one for doubts and one for accepted calls, so that neither kind waits for the other.
func (c *Consumer) lookupLoops() []*lookupLoop {
	// Without lookups, only a repeat that another configuration left can be waiting for one, and an accepted call only grows old.
	doubts := &lookupLoop{Consumer: c, chores: []attempt.Chore{attempt.ChoreLookUp}, most: mostDoubtLookups, spacing: doubtSpacing, period: leftoverPoll}
	accepted := &lookupLoop{Consumer: c, chores: []attempt.Chore{attempt.ChoreFollow}, most: mostFollowed, period: leftoverPoll}
	if c.Rules.Lookups.Enabled {
		doubts.chores, doubts.period = append(doubts.chores, attempt.ChoreDecide), lookupPoll
		accepted.period = lookupPoll
	}
	return []*lookupLoop{doubts, accepted}
}

func (l *lookupLoop) limit() int { return min(l.most, l.CurrentLimits().MaxInFlight) }

// choice leaves out the destinations that have half of the lookups. One that hangs must leave the rest to the others.
func (l *lookupLoop) choice() (c ledger.LookupChoice, full bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	c = ledger.LookupChoice{Chores: l.chores, Limit: max(l.limit(), 4*mostDoubtLookups), Bytes: lookupBytes}
	counts, bytes := map[string]int{}, 0
	for seq, e := range l.out {
		c.Out = append(c.Out, seq)
		bytes += len(e.Fields)
		counts[e.Destination]++
		if e.Destination != gate.Whole && counts[e.Destination] == (l.limit()+1)/2 {
			c.Busy = append(c.Busy, e.Destination)
		}
	}
	return c, len(l.out) >= l.limit() || bytes > lookupBytes
}

// begin waits for room, and reports whether e's destination has any.
func (l *lookupLoop) begin(ctx context.Context, e *attempt.Entry) bool {
	c, full := l.choice()
	for ; full && poll(ctx, lookupPoll, l.ended); c, full = l.choice() {
		continue
	}
	if full || slices.Contains(c.Busy, e.Destination) {
		return false
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.out[e.Seq] = e
	return true
}

func (l *lookupLoop) end(e *attempt.Entry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.out, e.Seq)
	l.ended.send()
}

func (l *lookupLoop) run(ctx context.Context) {
	l.out, l.ended = map[uint64]*attempt.Entry{}, make(signal, 1)
	var lookups sync.WaitGroup
	defer lookups.Wait()
	// While more may be due, the end of a lookup is a reason to read again.
	var wake signal
	for poll(ctx, l.period, wake) {
		wake = nil
		if l.round(ctx, &lookups) {
			wake = l.ended
		}
	}
}

// round begins the lookups that are due, and reports whether it may have left any.
func (l *lookupLoop) round(ctx context.Context, lookups *sync.WaitGroup) (more bool) {
	owner := l.owner.Load()
	if owner == nil {
		return false
	}
	spacing := l.spacing
	if rate := l.CurrentLimits().Rate; rate > 0 && l.Rules.Lookups.Enabled {
		spacing = max(spacing, time.Duration(float64(time.Second)/rate))
	}
	now := owner.Now()
	choice, _ := l.choice()
	for _, closed := range l.CurrentLimits().Closed.InForce(now) {
		if closed.Destination == gate.Whole {
			return false
		}
		choice.Busy = append(choice.Busy, closed.Destination)
	}
	query, cancel := context.WithTimeout(ctx, queryTimeout)
	due, _ := owner.DueLookups(query, choice) // the lanes check reports a ledger that fails
	cancel()
	for _, e := range due {
		if !l.begin(ctx, e) {
			continue
		}
		if _, closed := l.CurrentLimits().Closed.For(e.Destination).ClosedUntil(owner.Now()); closed { // since the round began
			l.end(e)
			continue
		}
		lookups.Go(func() {
			defer l.end(e)
			l.lookUp(ctx, e, now)
		})
		if !pause(ctx, spacing) {
			break
		}
	}
	return 2*len(due) >= l.limit() || len(choice.Busy) > 0
}

func (l *lookupLoop) ask(ctx context.Context, e *attempt.Entry) executor.Answer {
	ctx, cancel := context.WithTimeout(ctx, l.Rules.Timeout)
	defer cancel()
	return l.Executor.LookUp(ctx, executor.Values{ID: e.Transfer, User: e.RowUser(), Key: l.Rules.Key(e.Transfer, e.Attempt), Fields: e.Fields, Answer: e.Result})
}

func (l *lookupLoop) lookUp(ctx context.Context, e *attempt.Entry, askedAt time.Time) {
	lookupOf := func(a executor.Answer) machine.Lookup {
		return machine.Lookup{
			About:    machine.About{Ref: e.Ref(), User: e.User},
			Deadline: e.Deadline,
			Reply:    machine.Reply{Attempt: e.Attempt, Status: a.Status, Body: a.Body},
			Lookup:   attempt.Lookup{Call: e.Call, AskedAt: askedAt, Outcome: a.Outcome, Cause: a.Cause, RetryAfter: a.RetryAfter, Result: a.Result, Proven: statesRefusal(a)},
		}
	}
	found := lookupOf(l.ask(ctx, e))
	// The same answer must come on both sides of the proof, since a service can break or mend in between.
	if l.Rules.NeedsProof(e, found.Lookup) && l.knowsPayments(ctx, e) {
		first := found.Outcome
		found = lookupOf(l.ask(ctx, e))
		found.Proven = found.Proven || found.Outcome == first
	}

	if ctx.Err() == nil { // or it stays due
		_ = l.record(ctx, found)
	}
}
