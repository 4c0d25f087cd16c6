package consumer

import (
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/executor"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/payout/machine"
)

const (
	lookupPoll   = 250 * time.Millisecond
	leftoverPoll = 5 * time.Second
	// An instance has at most so many lookups out, and begins them so far apart.
	mostLookups   = 8
	lookupSpacing = 20 * time.Millisecond
)

// lookupLoop asks the executor about calls in doubt. A lookup moves no money, so it
// needs no claim and takes no slot, and goes on while calls are paused.
type lookupLoop struct {
	*Consumer

	mu  sync.Mutex
	out map[uint64]string // the destination of each entry that is being looked up, by its Seq
}

func (l *lookupLoop) limit() int { return min(mostLookups, l.Limits.MaxInFlight) }

// busy returns the destinations that have half of the lookups. One that hangs must leave the rest to the others.
func (l *lookupLoop) busy() (destinations []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	counts := map[string]int{}
	for _, destination := range l.out {
		counts[destination]++
		if destination != gate.Whole && counts[destination] == (l.limit()+1)/2 {
			destinations = append(destinations, destination)
		}
	}
	return destinations
}

// begin reports whether e was not being looked up already.
func (l *lookupLoop) begin(e *attempt.Entry) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, out := l.out[e.Seq]
	l.out[e.Seq] = e.Destination
	return !out
}

func (l *lookupLoop) end(e *attempt.Entry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.out, e.Seq)
}

func (l *lookupLoop) run(ctx context.Context) {
	l.out = map[uint64]string{}
	var lookups errgroup.Group
	lookups.SetLimit(l.limit())
	defer func() { _ = lookups.Wait() }()
	spacing := lookupSpacing
	if l.Limits.Rate > 0 {
		spacing = max(spacing, time.Duration(float64(time.Second)/l.Limits.Rate))
	}
	// Without lookups, only a repeat that another configuration left can be waiting for one.
	period := leftoverPoll
	if l.Rules.Lookups.Enabled {
		period = lookupPoll
	}
	for poll(ctx, period, nil) {
		owner := l.owner.Load()
		if owner == nil {
			continue
		}
		now := owner.Now()
		query, cancel := context.WithTimeout(ctx, queryTimeout)
		// The lanes check reports a ledger that fails.
		doubts, _ := owner.Doubts(query, l.Rules.Lookups.Enabled, l.busy(), 4*mostLookups)
		cancel()
		for _, e := range doubts {
			if slices.Contains(l.busy(), e.Destination) || !l.begin(e) {
				continue
			}
			lookups.Go(func() error {
				defer l.end(e)
				l.lookUp(ctx, e, now)
				return nil
			})
			if !pause(ctx, spacing) {
				return
			}
		}
	}
}

func (l *lookupLoop) ask(ctx context.Context, e *attempt.Entry) executor.Answer {
	ctx, cancel := context.WithTimeout(ctx, l.Rules.Timeout)
	defer cancel()
	return l.Executor.LookUp(ctx, executor.Values{ID: e.Transfer, User: e.RowUser(), Key: l.Rules.Key(e.Transfer, e.Attempt), Fields: e.Fields})
}

func (l *lookupLoop) lookUp(ctx context.Context, e *attempt.Entry, askedAt time.Time) {
	lookupOf := func(a executor.Answer) machine.Lookup {
		return machine.Lookup{
			About:    machine.About{Ref: e.Ref(), User: e.User},
			Deadline: e.Deadline,
			Reply:    machine.Reply{Attempt: e.Attempt, Status: a.Status, Body: a.Body},
			Lookup:   attempt.Lookup{Call: e.Call, AskedAt: askedAt, Outcome: a.Outcome, Cause: a.Cause, RetryAfter: a.RetryAfter, Proven: statesRefusal(a)},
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
