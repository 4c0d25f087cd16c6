package ledger_test

import (
	"testing"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/payout/machine"
	"github.com/binlane/binlane/transfer"
)

func TestBackoffsEndInBatchesAndARunningCallKeepsItsDeadline(t *testing.T) {
	const refused = 600 // more than two batches, and most are due at the same moment
	onEach(t, func(t *testing.T, in *instance) {
		in.enter("a1")
		in.claim("a1")
		deadline := in.history("a1")[0].DueAt
		arrivals := many(refused, "b", "")
		for i := range arrivals {
			arrivals[i].User = arrivals[i].Transfer
		}
		in.rows[arrivals[0].Transfer] = attempt.Row{Destination: oddBank}
		in.intake(arrivals...)
		var answers []machine.Fact
		for _, c := range in.run() {
			a := answerTo(c, transfer.OutcomeNotExecuted)
			a.RetryAfter, a.Status = time.Hour, 0 // which trips no breaker
			answers = append(answers, a)
		}
		in.hear(answers...)
		in.claim()

		equal(t, "in a dry run", got(in.EndBackoffs(in.ctx(), gate.Whole, true)), refused)
		equal(t, "at one destination", got(in.EndBackoffs(in.ctx(), oddBank, false)), 1)
		equal(t, "at the others", got(in.EndBackoffs(in.ctx(), gate.Whole, false)), refused-1)
		equal(t, "the calls", len(in.run()), refused)
		equal(t, "the deadline", in.history("a1")[0].DueAt, deadline)
	})
}

func TestTheFrontsHaveTheHeadsOfEachQueue(t *testing.T) {
	onEach(t, func(t *testing.T, in *instance) {
		in.pause(oddBank)
		in.pause("A")
		for _, id := range []string{"a1", "b1", "c1"} {
			in.enterFor(oddBank, id)
		}
		in.enterFor("A", "d1")
		in.enterFor("B", "e1")
		in.claim("e1")
		equal(t, "the fronts", idsOf(got(in.Fronts(in.ctx(), 2))), "e1 d1 a1 b1")
	})
}
