package ledger_test

import (
	"testing"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/transfer"
)

const day = 24 * time.Hour

// age moves the steps back in time, and with them the changes that each has made.
func (in *instance) age(d time.Duration) {
	in.t.Helper()
	in.update("journal", "stepped_at = stepped_at - INTERVAL ? SECOND, in_use_at = in_use_at - INTERVAL ? SECOND", "TRUE", int(d.Seconds()), int(d.Seconds()))
	in.retake()
}

// prune has a retention of ten days. It returns how many transactions that took.
func (in *instance) prune(want int) (batches int) {
	in.t.Helper()
	for total := 0; ; batches++ {
		pruned, more, err := in.Prune(in.ctx(), 10*day)
		must(in.t, err)
		total += pruned
		if !more {
			equal(in.t, "the payloads pruned", total, want)
			return batches
		}
	}
}

func TestPruningTakesOnlyBodiesAndAnswersOfWhatIsLongOver(t *testing.T) {
	onEach(t, func(t *testing.T, in *instance) {
		in.rules.WritesRejected = true
		in.restart()
		ids := []string{"a1", "b1", "c1", "d1", "e1", "f1"}
		in.enter(ids...)
		in.enter("a2")
		calls := in.claim(ids...) // a1's call still runs
		in.hear(
			answerTo(calls[1], transfer.OutcomeRejected), // whose writeback stays due
			answerTo(calls[2], transfer.OutcomeNotExecuted),
			answerTo(calls[3], transfer.OutcomeSucceeded),
			answerTo(calls[4], transfer.OutcomeDeferred),
		)
		in.age(9 * day)
		in.answer(transfer.OutcomeSucceeded, calls[5])
		equal(t, "the transactions for a young ledger", in.prune(0), 0)

		in.age(2 * day)
		want := map[string]ledger.Story{}
		for _, id := range append(ids, "a2") {
			story := got(in.Story(in.ctx(), id))
			if id == "d1" || id == "e1" {
				story.Entries[0].Fields, story.Answers = []byte(attempt.PrunedFields), nil
			}
			want[id] = story
		}
		in.prune(2)
		for id, story := range want {
			pruned := got(in.Story(in.ctx(), id))
			pruned.Now = story.Now
			equal(t, "the story of "+id, pruned, story)
		}
		equal(t, "the transactions with nothing new", in.prune(0), 0)

		in.age(9 * day)
		in.prune(1) // f1
		in.answer(transfer.OutcomeSucceeded, calls[0])
		in.claim("a2")
		in.age(2 * day)
		in.prune(0)
		in.age(9 * day)
		in.prune(1) // a1

		in.answer(transfer.OutcomeSucceeded, calls[4]) // a late answer still counts
		in.want("e1", "succeeded")
		in.intake(arrival("d1", "d", "a replay"))
		in.elapse(time.Hour)
		equal(t, "the attempt of a call whose body was kept", in.claim("c1")[0].Attempt, 1)
		in.want("d1", "succeeded", "skipped")
	})
}

func TestPruningLeavesOneRecordOfEachEntry(t *testing.T) {
	onEach(t, func(t *testing.T, in *instance) {
		in.enter("a1")
		in.answer(transfer.OutcomeSucceeded, in.claim("a1")...)
		equal(t, "the steps", in.stored("journal", "step ORDER BY step"), "1,2,3")
		in.age(11 * day)
		in.prune(1)
		equal(t, "the steps, their details, and whether they are done with", in.stored("journal", "step, ' ', LENGTH(details), ' ', in_use_at IS NULL"), "3 0 1")
		in.want("a1", "succeeded")
	})
}

func TestPruningGoesInBatches(t *testing.T) {
	in := start(t)
	const count = 70 // of two steps each
	for _, a := range many(count, "", "a") {
		in.pay(a)
	}
	in.age(11 * day)
	equal(t, "the transactions", in.prune(count), 2)
}
