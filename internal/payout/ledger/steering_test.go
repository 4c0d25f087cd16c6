package ledger_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/payout/machine"
	"github.com/binlane/binlane/transfer"
)

// oddBank needs escapes, and is no valid text in some character sets.
const oddBank = "b'\\?%é"

func (in *instance) enterFor(destination string, ids ...string) {
	in.t.Helper()
	for _, id := range ids {
		in.rows[id] = attempt.Row{Destination: destination}
	}
	in.enter(ids...)
}

func (in *instance) queue(destination string) machine.Front {
	q := machine.Queue{Chore: attempt.ChoreCall, Destination: destination}
	return got(in.owner.Read(in.ctx(), machine.Wants{Queues: []machine.Queue{q}})).Queues[q]
}

func (in *instance) pause(destination string) {
	got(in.Pause(in.ctx(), destination, ledger.Signature{By: "kim", Note: "of " + destination}))
}

func (in *instance) resume(destination string) {
	in.t.Helper()
	equal(in.t, "paused before", got(in.Resume(in.ctx(), destination, ledger.Signature{By: "kim"})).Paused, true)
}

func TestADestinationsTransfersWaitAsideWhileItIsPausedOrFull(t *testing.T) {
	onEach(t, func(t *testing.T, in *instance) {
		in.limits.PerDestination = 1
		in.restart()
		in.pause(oddBank)
		in.enterFor(oddBank, "a1", "b1", "c1")
		in.enterFor("A", "d1", "e1")
		in.claim("d1")
		equal(t, "the heads in the others' way", in.chores(attempt.ChoreCall), nil)
		equal(t, "the queue", headIDs(in.queue(oddBank).Heads), "a1 b1 c1")
		for destination, want := range map[string]int{gate.Whole: 1, "A": 1, "a": 0, oddBank: 0} {
			equal(t, "in flight at "+destination, got(in.InFlight(in.ctx(), destination)), want)
		}
		equal(t, "the recent destinations", got(in.RecentDestinations(in.ctx())), []string{oddBank, "A"})

		in.pause(gate.Whole)
		equal(t, "the standing", in.standing(), ledger.Standing{Whole: gate.Gate{Paused: true}, Destinations: gate.Gates{oddBank: {Paused: true}}})
		var way []string
		for _, p := range got(in.Way(in.ctx(), oddBank, "A")).Gates {
			way = append(way, fmt.Sprintf("%s/%t/%s/%d", p.Name, p.Gate.Paused, p.Pause.Note, p.InFlight))
		}
		equal(t, "the way", way, []string{"/true/of /1", "A/false//1", oddBank + "/true/of " + oddBank + "/0"})

		in.resume(oddBank)
		in.claim()
		in.resume(gate.Whole)
		heir := in.join(0)
		heir.claim("a1") // and not e1, since the former owner's call still has its slot
		equal(t, "the queue", headIDs(heir.queue(oddBank).Heads), "b1 c1")
	})
}

// A commit that was not confirmed may have begun a queue of which the owner knows nothing.
func TestAnOwnerRecallsTheDestinationsThatHaveAQueue(t *testing.T) {
	onEach(t, func(t *testing.T, in *instance) {
		for _, destination := range []string{oddBank, "A"} {
			in.pause(destination)
			in.enterFor(destination, destination+"1")
		}
		in.claim()
		equal(t, "the queues", got(in.owner.Recall(in.ctx())).Queues, []string{"A", oddBank})
	})
}

func TestARetryHasAQueuedRowCheckedAgain(t *testing.T) {
	in := start(t)
	in.pause("DOWN")
	in.enterFor("DOWN", "a1", "b1")
	in.claim()
	in.rows["b1"] = attempt.Row{Destination: "UP"}
	must(t, in.retry(about("b1")))
	in.claim("b1")
}

func ofDoubts(lookups bool, busy []string) ledger.LookupChoice {
	c := ledger.LookupChoice{Chores: []attempt.Chore{attempt.ChoreLookUp}, Busy: busy, Limit: 10, Bytes: 1 << 20}
	if lookups {
		c.Chores = append(c.Chores, attempt.ChoreDecide)
	}
	return c
}

func TestALookupIsDueAtTheDeadlineAndFreesItsLane(t *testing.T) {
	onEach(t, func(t *testing.T, in *instance) {
		doubts := func(lookups bool, busy ...string) []*attempt.Entry {
			return got(in.owner.DueLookups(in.ctx(), ofDoubts(lookups, busy)))
		}
		in.rules.Lookups = attempt.Lookups{Enabled: true, NamesKey: true}
		in.restart()
		in.enterFor(oddBank, "a1", "a2")
		in.enterFor("A", "b1")
		call := in.claim("a1", "b1")[0]
		equal(t, "the lookups before the deadline", idsOf(doubts(true)), "")

		in.elapse(2 * time.Hour)
		in.claim()
		equal(t, "the lookups that a repeat waits for", idsOf(doubts(false)), "")
		equal(t, "all lookups", idsOf(doubts(true)), "a1 b1")
		equal(t, "those beside a busy destination", idsOf(doubts(true, oddBank)), "b1")
		equal(t, "the fields to ask with", string(doubts(true, "A")[0].Fields), usualFields)

		lookUp := func(outcome transfer.Outcome) {
			in.hear(machine.Lookup{About: call.About, Lookup: attempt.Lookup{Call: 1, AskedAt: now(), Outcome: outcome, RetryAfter: time.Hour, Proven: true}})
		}
		lookUp(transfer.OutcomeNotExecuted) // which does not count without settle_after
		equal(t, "the lookups after one was put off", idsOf(doubts(true)), "b1")
		in.claim()
		lookUp(transfer.OutcomeSucceeded)
		in.want("a1", "succeeded")
		if answers := got(in.Story(in.ctx(), "a1")).Answers; len(answers) != 1 || !answers[0].Lookup || answers[0].Outcome != transfer.OutcomeSucceeded {
			t.Errorf("the answers are %+v, want the lookup that settled it", answers)
		}
		in.claim("a2")
	})
}

func TestALookupIsProvenByOtherPaymentsAtItsDestination(t *testing.T) {
	onEach(t, func(t *testing.T, in *instance) {
		in.enterFor(oddBank, "a1", "b1", "c1", "d1")
		in.enterFor("A", "e1")
		calls := in.claim("a1", "b1", "c1", "d1", "e1")
		in.answer(transfer.OutcomeSucceeded, calls[0], calls[1], calls[4])
		in.answer(transfer.OutcomeRejected, calls[2])
		paid := got(in.PaidBeside(in.ctx(), in.history("d1")[0], 9))
		equal(t, "the payments", idsOf(paid), "b1 a1")
		equal(t, "their fields", string(paid[0].Fields), usualFields)
		equal(t, "those beside a payment", idsOf(got(in.PaidBeside(in.ctx(), paid[0], 9))), "a1")
	})
}
