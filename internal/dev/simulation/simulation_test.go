package simulation

import (
	"flag"
	"slices"
	"strings"
	"testing"

	"github.com/binlane/binlane/transfer"
)

const (
	usualSeeds = 3000
	traceEnd   = 60
)

var (
	seeds   = flag.Uint64("simulation.seeds", usualSeeds, "run the seeds from 1 to this")
	oneSeed = flag.Uint64("simulation.seed", 0, "run only this seed, and log its whole trace")
)

func TestEveryPromiseHoldsUnderFaults(t *testing.T) {
	if *oneSeed != 0 {
		w := run(*oneSeed, newCoverage(), true)
		t.Log("\n" + strings.Join(w.trace, "\n"))
		if w.failure != "" {
			t.Fatal(w.failure)
		}
		return
	}
	reached, failures := newCoverage(), 0
	for seed := uint64(1); seed <= *seeds; seed++ {
		if run(seed, reached, false).failure == "" {
			continue
		}
		w := run(seed, reached, true)
		t.Errorf("seed %d: %s\nreplay: go test ./internal/dev/simulation -v -run TestEveryPromise -simulation.seed %d\n%s\n...\n%s",
			seed, w.failure, seed, w.trace[0], strings.Join(w.trace[max(1, len(w.trace)-traceEnd):], "\n"))
		failures++
		if failures == 3 {
			t.FailNow()
		}
	}
	if *seeds >= usualSeeds {
		reached.require(t)
	}
}

func TestASeedGivesTheSameTraceTwice(t *testing.T) {
	var previous []string
	for seed := uint64(1); seed <= 40; seed++ {
		first, second := run(seed, newCoverage(), true), run(seed, newCoverage(), true)
		if !slices.Equal(first.trace, second.trace) {
			t.Errorf("seed %d gave two traces", seed)
		}
		if untraced := run(seed, newCoverage(), false); untraced.events != first.events || untraced.clock != first.clock {
			t.Errorf("seed %d runs differently when it is traced", seed)
		}
		if slices.Equal(first.trace, previous) {
			t.Errorf("seed %d gave the trace of the seed before", seed)
		}
		previous = first.trace
	}
}

// milestone is something that the runs must reach, or the judge's silence means little.
type milestone string

const (
	reachedRepeat       milestone = "a repeat"
	reachedLookup       milestone = "a doubt that a lookup settled"
	reachedLateAnswer   milestone = "an answer to a former claim"
	reachedStaleClaim   milestone = "a claim that was too old to send"
	reachedFence        milestone = "a step at a former fence"
	reachedRevision     milestone = "a step on a history that another owner had changed"
	reachedStaleMark    milestone = "a mark that was too old to write"
	reachedStrayFact    milestone = "an answer for another owner's lane"
	reachedStrayRecord  milestone = "a record for another owner's lane"
	reachedNoWitness    milestone = "a ledger whose witness was gone"
	reachedDeepLane     milestone = "a lane that was read in parts"
	reachedFullPage     milestone = "more heads than a page holds"
	reachedFullQueue    milestone = "more queued calls than a page holds"
	reachedQueue        milestone = "a queued call"
	reachedSharing      milestone = "two leases at once"
	reachedSpent        milestone = "a breaker without probes"
	reachedOutageBound  milestone = "an outage whose doubts were counted"
	reachedStop         milestone = "a ledger that was behind its witness"
	reachedSuspect      milestone = "a suspect that had been paid"
	reachedRefusal      milestone = "a refused resolution"
	reachedNewRow       milestone = "a payment for a new row with a paid id"
	reachedFinal        milestone = "a call that its row's final status ended"
	reachedOverdue      milestone = "an accepted call past max_age"
	reachedOvertaken    milestone = "a claim that a window overtook"
	reachedEndedPause   milestone = "a claim after a pause that ended by itself"
	reachedEndedBackoff milestone = "a backoff that a resume ended"
	reachedRestart      milestone = "a payment after a rejection"
)

// coverage counts over many runs.
type coverage struct {
	states     map[transfer.State]int
	faults     map[fault]int
	milestones map[milestone]int
}

func newCoverage() *coverage {
	return &coverage{map[transfer.State]int{}, map[fault]int{}, map[milestone]int{}}
}

func (c *coverage) require(t *testing.T) {
	requireEach(t, c.faults, slices.Concat(processFaults, otherFaults)...)
	requireEach(t, c.states, transfer.StateWaiting, transfer.StateSending, transfer.StateAccepted, transfer.StateInDoubt, transfer.StateHeld,
		transfer.StateSucceeded, transfer.StateRejected, transfer.StateDeferred, transfer.StateSkipped, transfer.StateExcluded)
	requireEach(t, c.milestones, reachedRepeat, reachedLookup, reachedLateAnswer, reachedStaleClaim, reachedFence, reachedQueue,
		reachedSharing, reachedSpent, reachedOutageBound, reachedStop, reachedSuspect, reachedRefusal, reachedRestart, reachedNewRow,
		reachedRevision, reachedStaleMark, reachedStrayFact, reachedStrayRecord, reachedNoWitness, reachedDeepLane, reachedFullPage, reachedFullQueue,
		reachedOvertaken, reachedEndedPause, reachedEndedBackoff,
		reachedFinal, reachedOverdue)
}

func requireEach[K ~string](t *testing.T, counts map[K]int, names ...K) {
	t.Log(counts)
	for _, name := range names {
		if counts[name] == 0 {
			t.Errorf("no seed reached %q", name)
		}
	}
}
