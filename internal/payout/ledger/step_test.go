package ledger_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/transfer"
)

// delivery is of the instance's next records, whose rows are all found in the trigger status.
func (in *instance) delivery(arrivals ...ledger.Arrival) ledger.Work {
	rows := map[ledger.Question]attempt.Row{}
	for _, a := range arrivals {
		rows[ledger.Question{Transfer: a.Transfer, User: a.User}] = attempt.Row{Finding: attempt.RowTriggered, User: a.User, Fields: []byte("{}"), Checked: logged(checkedAt)}
	}
	from := in.offset
	in.offset += int64(len(arrivals))
	return ledger.Work{
		Deliveries: []ledger.Delivery{{Owned: in.owned, Arrivals: arrivals, From: from, Next: in.offset}},
		Rows:       func(bool) map[ledger.Question]attempt.Row { return rows },
	}
}

// commit fails unless exactly the transfers claimed are, and the transfers heads are left to be called.
func (in *instance) commit(work ledger.Work, claimed, heads []string) ledger.Progress {
	in.t.Helper()
	progress, err := in.try(work)
	must(in.t, err)
	var got [2][]string
	for _, c := range progress.Claims {
		got[0] = append(got[0], c.Transfer)
	}
	for _, h := range progress.Heads {
		got[1] = append(got[1], h.Transfer)
	}
	equal(in.t, "the transfers claimed, and the heads", got, [2][]string{claimed, heads})
	return progress
}

func TestARecordIsClaimedInTheCommitThatEntersIt(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		in := startOn(t, server)
		in.limits.MaxInFlight = 2
		work := in.delivery(arrival("a1", "a", "e"), arrival("a2", "a", "e"), arrival("b1", "b", "e"), arrival("c1", "c", "e"))
		claims := in.commit(work, []string{"a1", "b1"}, []string{"c1"}).Claims
		in.want("a1", "sending")
		equal(t, "the stored body", in.history("a1")[0].Body, claims[0].Body)
		equal(t, "the offsets", in.stored("partitions", "next_offset ORDER BY part"), "4,0")

		in.commit(work, nil, nil) // again, as after a lost answer
		in.commit(ledger.Work{Answers: []ledger.Answer{answerTo(claims[0], transfer.OutcomeSucceeded)}}, nil, []string{"a2"})
	})
}

func TestARecordWaitsForANewRowCheckIfACallMayHaveChangedTheRow(t *testing.T) {
	in := start(t)
	in.enter("a1", "b1")
	claims := in.claim("a1", "b1")
	in.answer(claims[1], transfer.OutcomeRejected)

	again := arrival("b1", "b", "a later move")
	again.Move.Start = logged(checkedAt + 1)
	work := in.delivery(arrival("a2", "a", "e"), again)
	work.Answers = []ledger.Answer{answerTo(claims[0], transfer.OutcomeSucceeded)}
	in.commit(work, nil, []string{"a2", "b1"})
}

func TestATransferThatWasSentBeforeIsCheckedUnderTheLock(t *testing.T) {
	in := start(t)
	wantAnew := func(want bool) {
		t.Helper()
		var asked []bool
		_, err := in.try(ledger.Work{Turns: in.turns(in.chores(attempt.ChoreCall)), Rows: func(anew bool) map[ledger.Question]attempt.Row {
			asked = append(asked, anew)
			return nil
		}})
		must(t, err)
		equal(t, "whether the rows are asked for anew", asked, []bool{want})
	}
	in.enter("a1")
	wantAnew(false)
	in.claim("a1")
	in.commit(in.delivery(arrival("a1", "b", "a change of user")), nil, []string{"a1"})
	wantAnew(true)
}

func TestARowCheckCountsOnlyForTheUserThatItAskedAbout(t *testing.T) {
	in := start(t)
	work := in.delivery(arrival("1", "a", "e"))
	work.Deliveries[0].Arrivals[0].User = "b"
	in.commit(work, nil, []string{"1"})
}

func TestWithoutRowsAStepEntersItsRecordsAndKeepsItsHeads(t *testing.T) {
	in := start(t)
	in.enter("a1")
	work := in.delivery(arrival("b1", "b", "e"))
	work.Turns, work.Rows = in.turns(in.chores(attempt.ChoreCall)), func(bool) map[ledger.Question]attempt.Row { return nil }
	in.commit(work, nil, []string{"a1", "b1"})
	in.claim("a1", "b1")
}

func TestAFencedDeliveryIsNotEnteredAndHoldsUpNoOther(t *testing.T) {
	in := start(t)
	other := in.join(1)
	in.join(0)
	work := other.delivery(arrival("a1", "a", "e"), arrival("b1", "b", "e"))
	work.Deliveries = append(in.delivery(arrival("a1", "a", "e")).Deliveries, work.Deliveries...)
	work.Deliveries[1].Arrivals = work.Deliveries[1].Arrivals[1:]
	equal(t, "the lost partitions", in.commit(work, []string{"b1"}, nil).Lost, []ledger.Ownership{in.owned})
	in.want("a1")
	equal(t, "the offsets", in.stored("partitions", "next_offset ORDER BY part"), "0,2")
}

func TestACallIsNotDatedBeforeItsRowCheck(t *testing.T) {
	in := start(t)
	work := in.delivery(arrival("a1", "a", "e"))
	var checked time.Time
	rows := work.Rows
	work.Rows = func(bool) map[ledger.Question]attempt.Row {
		must(t, in.db.QueryRowContext(t.Context(), "SELECT UTC_TIMESTAMP(6)").Scan(&checked))
		return rows(false)
	}
	in.commit(work, []string{"a1"}, nil)
	if sent := in.history("a1")[0].SentAt; sent.Before(checked) {
		t.Errorf("the call is dated %s before its row check", checked.Sub(sent))
	}
}

func TestAnAnswerToAClaimThatWasNeverCommittedTouchesNoOtherTransfer(t *testing.T) {
	in := start(t)
	in.enter("a1")
	stray := in.claim("a1")[0]
	stray.Transfer = "b1"
	in.commit(ledger.Work{Answers: strays(stray)}, nil, nil)
	in.want("a1", "sending")
	equal(t, "the stored answers", in.stored("answers", "seq"), "")
}

// strays are many enough to be read without their histories.
func strays(c ledger.Claim) (answers []ledger.Answer) {
	for range 20 {
		answers = append(answers, answerTo(c, transfer.OutcomeSucceeded))
	}
	return answers
}

// Many answers are applied to entries that were read in part.
func TestManyAnswersInOneStepLeaveWhatTheyDoOneByOne(t *testing.T) {
	t.Parallel()
	outcomes := []transfer.Outcome{
		transfer.OutcomeSucceeded, transfer.OutcomeRejected, transfer.OutcomeDeferred, transfer.OutcomeNotExecuted, transfer.OutcomeUnknown,
	}
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		var left [2][]*attempt.Entry
		for way, size := range []int{1, 20} {
			t.Run(strconv.Itoa(size), func(t *testing.T) {
				in := startOn(t, server)
				in.rules.WritesSucceeded = true
				in.rules.Body = func(e *attempt.Entry, _ string, _ []byte) ([]byte, error) { return []byte(e.Transfer), nil }
				var arrivals []ledger.Arrival
				for i := range 20 {
					arrivals = append(arrivals, arrival(strconv.Itoa(i), strconv.Itoa(i), "e"))
				}
				progress, err := in.try(in.delivery(arrivals...))
				must(t, err)
				stacktest.Exec(t, in.db, `UPDATE entries SET doubted = seq % 2, tries = seq % 3, marked = seq % 4 = 0, suspect = seq % 7 = 0,
					reason = 'before', destination = IF(seq % 3, 'A', ''), spelling = 'spelled' WHERE`+ofPipeline, in.rules.Name)
				var answers []ledger.Answer
				for i, c := range progress.Claims {
					answers = append(answers, answerTo(c, outcomes[i%len(outcomes)]))
					if len(answers) == size {
						in.advance(answers, nil)
						answers = nil
					}
				}
				for _, a := range arrivals {
					left[way] = append(left[way], in.history(a.Transfer)...)
				}
			})
		}
		sameKind := cmp.Comparer(func(x, y time.Time) bool { return x.IsZero() == y.IsZero() })
		claimed := cmp.Comparer(func(x, y uint64) bool { return (x == 0) == (y == 0) })
		if diff := cmp.Diff(left[0], left[1], sameKind, claimed, cmpopts.EquateEmpty()); diff != "" || len(left[0]) != 20 {
			t.Errorf("%d entries (-one by one +together):\n%s", len(left[0]), diff)
		}
	})
}

func TestEachLaneGetsItsOldestEntryAsHeadBesideALongLane(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		in := startOn(t, server)
		ids := []string{"z0", "z1", "z2"}
		for i := range 100 {
			ids = append(ids, "a"+strconv.Itoa(i))
		}
		in.enter(ids...)
		in.enter("a100", "z3")
		claims := in.claim("z0", "a0")
		answers := []ledger.Answer{answerTo(claims[0], transfer.OutcomeSucceeded), answerTo(claims[1], transfer.OutcomeSucceeded)}
		in.commit(ledger.Work{Answers: answers}, nil, []string{"z1", "a1"})
	})
}
