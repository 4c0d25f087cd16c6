package consumer

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/binlane/binlane/internal/attempt"
	"github.com/binlane/binlane/internal/executor"
	"github.com/binlane/binlane/internal/ledger"
)

const (
	lookupCheck = "lookups"
	// An instance has at most so many lookups out, and begins them so far apart.
	mostLookups   = 8
	lookupSpacing = 20 * time.Millisecond
)

// looker asks the executor about calls in doubt. A lookup moves no money, so it
// needs no claim and takes no slot, and goes on while calls are paused.
type looker struct {
	*herald
	owned *ownership
	out   sync.Map // of the Seq of each entry that is being looked up
}

func (l *looker) run(ctx context.Context) {
	var lookups errgroup.Group
	lookups.SetLimit(min(mostLookups, l.Limits.MaxInFlight))
	defer func() { _ = lookups.Wait() }()
	spacing := lookupSpacing
	if l.Limits.Rate > 0 {
		spacing = max(spacing, time.Duration(float64(time.Second)/l.Limits.Rate))
	}
	for pause(ctx, pageLife) {
		query, cancel := context.WithTimeout(ctx, queryTimeout)
		// The lanes check reports a ledger that fails.
		doubts, now, _ := l.Ledger.Doubts(query, l.Rules.Lookups.Enabled, l.owned.list(), 4*mostLookups)
		cancel()
		for _, e := range doubts {
			if _, out := l.out.LoadOrStore(e.Seq, true); out {
				continue
			}
			lookups.Go(func() error {
				defer l.out.Delete(e.Seq)
				l.lookUp(ctx, e, now)
				return nil
			})
			if !pause(ctx, spacing) {
				return
			}
		}
	}
}

func (l *looker) lookUp(ctx context.Context, e *attempt.Entry, askedAt time.Time) {
	asking, cancel := context.WithTimeout(ctx, l.Rules.Timeout)
	defer cancel()
	a := l.Executor.LookUp(asking, executor.Values{ID: e.Transfer, User: e.RowUser(), Key: l.Rules.Key(e.Transfer, e.Attempt), Fields: e.Fields})

	query, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	change, err := l.Ledger.LookedUp(query, &l.Rules, ledger.Lookup{
		Ref: ledger.Ref{Seq: e.Seq, Transfer: e.Transfer}, Attempt: e.Attempt, Status: a.Status, Body: a.Body,
		Lookup: attempt.Lookup{Call: e.Call, AskedAt: askedAt, Outcome: a.Outcome, Cause: a.Cause, RetryAfter: a.RetryAfter},
	})
	if ctx.Err() != nil {
		return // it stays due
	}
	if l.Health.Warn(lookupCheck, err); change != nil {
		l.Log.Info().Uint64("entry", e.Seq).Str("state", string(change.Entry.State)).Msg("a lookup has settled a call in doubt")
		l.announce(*change)
		l.owned.changed.send()
	}
}
