package ledger

import (
	"context"
	"math"
	"math/rand/v2"
	"time"

	"github.com/binlane/binlane/internal/attempt"
)

// RateHorizon is how far ahead a rate's calls are claimed, so that many share a commit.
const RateHorizon = 50 * time.Millisecond

// Limits hold across all of a pipeline's instances.
type Limits struct {
	MaxInFlight int
	// Rate is in calls a second; 0 is no limit.
	Rate float64
}

// slots hands out what the limits leave, within one batch.
type slots struct {
	limits Limits
	now    time.Time
	// taken counts the calls that may be running.
	taken      int
	nextCallAt time.Time
}

// slots counts the stored calls whose deadline has not passed, so a slot comes
// free at its deadline even if its instance is dead.
func (b *batch) slots(ctx context.Context, limits Limits) (*slots, error) {
	s := &slots{limits: limits, now: b.now, nextCallAt: b.now}
	if limits.Rate > 0 && b.nextCallAt.After(b.now) {
		s.nextCallAt = b.nextCallAt
	}
	err := b.tx.QueryRowContext(ctx, "SELECT COUNT(*) FROM entries FORCE INDEX (chores) WHERE pipeline = ? AND chore = 'await' AND due_at > ?",
		b.pipeline, b.now).Scan(&s.taken)
	return s, err
}

func (s *slots) holds(e *attempt.Entry) bool {
	return e.Chore == attempt.ChoreAwait && e.DueAt.After(s.now)
}

// offer returns the next slot, or none. A claim is random, so that no restore of
// the ledger can hand one out twice.
func (s *slots) offer() attempt.Slot {
	if s.taken >= s.limits.MaxInFlight || s.nextCallAt.Sub(s.now) > RateHorizon {
		return attempt.Slot{}
	}
	return attempt.Slot{Claim: 1 + rand.Uint64N(math.MaxInt64), SendAt: s.nextCallAt}
}

// take uses up the slot that was offered.
func (s *slots) take() {
	s.taken++
	if s.limits.Rate > 0 {
		s.nextCallAt = s.nextCallAt.Add(time.Duration(math.Ceil(1e6/s.limits.Rate)) * time.Microsecond)
	}
}
