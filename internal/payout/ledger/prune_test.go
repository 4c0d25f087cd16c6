package ledger_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/transfer"
)

const day = 24 * time.Hour

// age moves the times that pruning goes by back.
func (in *instance) age(d time.Duration) {
	in.t.Helper()
	for table, set := range map[string]string{
		"entries": "entered_at = entered_at - INTERVAL %[1]d SECOND, changed_at = changed_at - INTERVAL %[1]d SECOND", "spared": "in_use_at = in_use_at - INTERVAL %d SECOND",
	} {
		stacktest.Exec(in.t, in.db, "UPDATE "+table+" SET "+fmt.Sprintf(set, int(d.Seconds()))+" WHERE"+ofPipeline, in.rules.Name)
	}
}

// prune has a retention of ten days. It returns how many transactions that took.
func (in *instance) prune(want int) (batches int) {
	in.t.Helper()
	for total := 0; ; batches++ {
		pruned, more, err := in.Prune(in.t.Context(), 10*day)
		must(in.t, err)
		total += pruned
		if !more {
			equal(in.t, "the entries pruned", total, want)
			return batches
		}
	}
}

func TestPruningTakesOnlyBodiesAndAnswersOfWhatIsLongOver(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		in := startOn(t, server)
		in.rules.WritesRejected = true
		in.enter("a1", "b1", "c1", "d1", "e1", "f1")
		claims := in.claim("a1", "b1", "c1", "d1", "e1", "f1") // a1's call still runs
		in.advance([]ledger.Answer{
			answerTo(claims[1], transfer.OutcomeRejected), // whose writeback stays due
			answerTo(claims[2], transfer.OutcomeNotExecuted),
			answerTo(claims[3], transfer.OutcomeSucceeded),
			answerTo(claims[4], transfer.OutcomeDeferred),
		}, nil)
		var refusals []ledger.Answer
		for i := range 600 {
			refusals = append(refusals, answerTo(claims[3], transfer.OutcomeNotExecuted))
			refusals[i].Claim = uint64(i + 1)
		}
		in.advance(refusals, nil)
		in.age(9 * day)
		in.answer(claims[5], transfer.OutcomeSucceeded)
		equal(t, "the transactions for a young ledger", in.prune(0), 0)

		in.age(2 * day)
		want := map[string]attempt.History{}
		for _, c := range claims {
			want[c.Transfer] = in.history(c.Transfer)
		}
		for _, id := range []string{"d1", "e1"} {
			want[id][0].Body, want[id][0].Fields = nil, []byte(attempt.PrunedFields)
		}
		changed := in.stored("entries", "changed_at ORDER BY seq")
		equal(t, "the transactions for 602 answers", in.prune(2), 2)
		for id, h := range want {
			equal(t, "the entries of "+id, in.history(id), h)
			equal(t, "whether "+id+" is pruned", in.history(id)[0].Pruned(), id == "d1" || id == "e1")
		}
		equal(t, "the times of change", in.stored("entries", "changed_at ORDER BY seq"), changed)
		equal(t, "the entries with answers", in.stored("answers", "seq ORDER BY seq"), "2,3,6")
		equal(t, "the transactions with nothing new", in.prune(0), 0)

		in.age(9 * day)
		in.prune(1) // f1
		in.answer(claims[0], transfer.OutcomeSucceeded)
		in.age(2 * day)
		in.prune(0)
		in.age(9 * day)
		in.prune(1) // a1
		equal(t, "the spared entries", in.stored("spared", "seq ORDER BY seq"), "2,3")

		in.answer(claims[4], transfer.OutcomeSucceeded) // a late answer still counts
		in.want("e1", "succeeded")
	})
}

func TestAPeriodsEntriesComeInPagesOnceEach(t *testing.T) {
	in := start(t)
	in.enter("a1", "b1", "c1")
	in.age(2 * day)
	in.enter("a2", "a3")
	in.advance(nil, in.turns(in.chores(attempt.ChoreCall)[:1]))
	sent := in.chores(attempt.ChoreAwait)[0].Seq
	stacktest.Exec(t, in.db, "UPDATE entries SET seq = seq + 120000 WHERE seq = 5 AND"+ofPipeline, in.rules.Name)
	stacktest.Exec(t, in.db, "UPDATE pipelines SET last_seq = 120005 WHERE name = ?", in.rules.Name)
	each := func(since, until time.Time) (seqs []uint64) {
		must(t, in.EachDated(t.Context(), since, until, 2, func(refs []ledger.Ref) error {
			for _, ref := range refs {
				seqs = append(seqs, ref.Seq)
			}
			return nil
		}))
		return seqs
	}
	yesterday := time.Now().Add(-day)
	equal(t, "all", each(time.Time{}, time.Time{}), []uint64{1, 2, 3, 4, 120005})
	equal(t, "since yesterday", each(yesterday, time.Time{}), []uint64{sent, 4, 120005})
	equal(t, "how many until yesterday", len(each(time.Time{}, yesterday)), 2)
}
