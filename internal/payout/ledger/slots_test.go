package ledger_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/transfer"
)

// race has both partitions' owners ask for a claim in each of their lanes, all at
// once, in commits of their own. It returns the claims granted.
func race(t *testing.T, lanes int, instances ...*instance) []ledger.Claim {
	t.Helper()
	var turns [][]ledger.Turn
	for _, in := range instances {
		var arrivals []ledger.Arrival
		for i := range lanes {
			id := fmt.Sprint(in.owned.Partition, "-", i)
			arrivals = append(arrivals, arrival(id, id, "event"))
		}
		in.intake(arrivals...)
		turns = append(turns, in.turns(in.chores(attempt.ChoreCall)))
	}
	granted := make([][]ledger.Claim, lanes*len(instances))
	var callers errgroup.Group
	for i, in := range instances {
		for j, turn := range turns[i] {
			callers.Go(func() error {
				progress, err := in.try(ledger.Work{Turns: []ledger.Turn{turn}})
				granted[i*lanes+j] = progress.Claims
				return err
			})
		}
	}
	must(t, callers.Wait())
	return slices.Concat(granted...)
}

func TestMaxInFlightHoldsAcrossInstances(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		in := startOn(t, server)
		in.limits.MaxInFlight = 3
		equal(t, "claims", len(race(t, 10, in, in.join(1))), 3)
	})
}

func TestAnAnswerFreesItsSlotInTheSameCommit(t *testing.T) {
	in := start(t)
	in.limits.MaxInFlight = 2
	in.enter("a1", "b1", "c1", "d1")
	done := answerTo(in.claim("a1", "b1")[0], transfer.OutcomeSucceeded)
	progress := in.advance([]ledger.Answer{done, done}, in.turns(in.chores(attempt.ChoreCall)))
	equal(t, "claims", len(progress.Claims), 1)
	equal(t, "free slots", progress.Openings[gate.Whole].Free, 0)
}

func TestASlotFreesAtItsDeadline(t *testing.T) {
	dead := start(t)
	dead.limits.MaxInFlight = 2
	alive := dead.join(1)
	dead.enter("a1", "a2", "b1")
	claims := dead.claim("a1", "b1")
	dead.answer(claims[0], transfer.OutcomeUnknown) // the call may still be running
	alive.enter("c1", "d1", "e1")
	alive.elapse(50 * time.Minute)
	alive.claim()

	alive.elapse(11 * time.Minute)
	alive.claim("c1", "d1")

	// An answer after the deadline has no slot to give back, and a lane in doubt stays held.
	progress := alive.advance([]ledger.Answer{answerTo(claims[1], transfer.OutcomeSucceeded)}, alive.turns(alive.chores(attempt.ChoreCall)))
	equal(t, "claims", progress.Claims, nil)
	heir := dead.join(0)
	heir.limits.MaxInFlight = 10
	heir.claim()
	heir.claim()
	heir.want("a1", "in_doubt")
}

func TestASlowRateHoldsAcrossInstances(t *testing.T) {
	in := start(t)
	in.limits.Rate = 1.0 / 1000
	other := in.join(1)
	equal(t, "claims", len(race(t, 5, in, other)), 1)
	if wait := time.Until(other.advance(nil, nil).NextClaimAt); wait < 800*time.Second || wait > 1000*time.Second {
		t.Errorf("the next claim is in %v, want about 1000 s", wait)
	}

	// Idle time is not saved up for a burst.
	in.elapse(3000 * time.Second)
	equal(t, "claims after a rest", len(other.advance(nil, other.turns(other.chores(attempt.ChoreCall))).Claims), 1)
	in.claim()
}

func TestAFastRateSpacesTheCallsOfAllInstances(t *testing.T) {
	in := start(t)
	const gap = 20 * time.Millisecond
	in.limits.Rate = float64(time.Second / gap)
	in.enter("a1", "b1", "c1", "d1", "e1")
	claims := in.claim("a1", "b1", "c1") // those within the horizon
	equal(t, "the time between two calls", claims[1].SendAt.Sub(claims[0].SendAt), gap)

	// Each deadline is the same time after its call, and all are on the database's clock.
	var deadlines []time.Time
	for _, c := range append(claims, race(t, 5, in.join(1))...) {
		deadlines = append(deadlines, in.history(c.Transfer)[0].DueAt)
	}
	slices.SortFunc(deadlines, time.Time.Compare)
	for i := 1; i < len(deadlines); i++ {
		if apart := deadlines[i].Sub(deadlines[i-1]); apart < gap {
			t.Errorf("two calls are %v apart, want at least %v", apart, gap)
		}
	}
}
