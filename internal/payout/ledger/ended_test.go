package ledger_test

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/transfer"
)

func (in *instance) cutoff() ledger.Cutoff {
	cut, err := in.Cutoff(in.t.Context())
	must(in.t, err)
	return cut
}

func (in *instance) ended(cut ledger.Cutoff, since, until time.Time) string {
	var ids []string
	must(in.t, in.EachEnded(in.t.Context(), cut, []transfer.State{transfer.StateSucceeded, transfer.StateRejected}, since, until, func(e *ledger.Ended) error {
		ids = append(ids, e.Transfer)
		return nil
	}))
	return strings.Join(ids, " ")
}

func TestAnEntryIsInThePeriodOfItsOutcomeForGood(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		in, never := startOn(t, server), time.Time{}
		in.enter("a1", "b1", "c1", "d1")
		claims := in.claim("a1", "b1", "c1", "d1")
		in.answer(claims[1], transfer.OutcomeRejected)
		in.answer(claims[0], transfer.OutcomeSucceeded)
		in.answer(claims[3], transfer.OutcomeDeferred)
		midnight := in.cutoff()
		in.answer(claims[2], transfer.OutcomeSucceeded)
		stacktest.Exec(t, in.db, "UPDATE entries SET changed_at = UTC_TIMESTAMP(6), due_at = UTC_TIMESTAMP(6) WHERE"+ofPipeline, in.rules.Name) // as a writeback does

		now := in.cutoff()
		equal(t, "what had ended at the cutoff", in.ended(midnight, never, now.At), "a1 b1")
		equal(t, "the first period", in.ended(now, never, midnight.At), "a1 b1")
		equal(t, "the second period", in.ended(now, midnight.At, never), "c1")

		stacktest.Exec(t, in.db, "UPDATE entries SET state_at = NULL WHERE"+ofPipeline, in.rules.Name)
		equal(t, "entries that were made in their state", in.ended(now, never, midnight.At), "a1 b1 c1")

		stacktest.Exec(t, in.db, "UPDATE entries SET entered_at = entered_at - INTERVAL 1 DAY WHERE"+ofPipeline, in.rules.Name)
		equal(t, "entries from before that column, by their calls", in.ended(now, midnight.At.Add(-time.Hour), midnight.At), "a1 b1 c1")
	})
}

func TestEndedEntriesOfAnySizeAreEachVisitedOnce(t *testing.T) {
	in := start(t)
	var ids []string
	for i := range 70 {
		ids = append(ids, "a"+strconv.Itoa(i))
	}
	in.enter(ids...)
	stacktest.Exec(t, in.db, "UPDATE entries SET state = 'succeeded', fields = REPEAT('x', IF(seq BETWEEN 30 AND 50, ?, 2)) WHERE"+ofPipeline, transfer.MaxFieldsBytes, in.rules.Name)
	equal(t, "the entries", in.ended(in.cutoff(), time.Time{}, time.Time{}), strings.Join(ids, " "))
}

func TestALedgerThatLostWritesHasNoCutoff(t *testing.T) {
	in := start(t)
	in.Witness(1 << 40)
	_, err := in.Cutoff(t.Context())
	wantError(t, err, "binlane recover")
}
